from kaldi_stab import api
from kaldi_stab.cli.shared import Nj, Out, Seed, print_summary


def demo(out: Out, seed: Seed = 0, nj: Nj = None) -> None:
    """Run every analysis on a simulated corpus. Needs no Kaldi and no download.

    \b
    Example:
      kaldi-stab demo exp/demo
    """
    print_summary(api.demo(out, seed=seed, nj=nj).summary)
