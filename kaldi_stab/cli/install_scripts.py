from kaldi_stab import api
from kaldi_stab.cli.shared import Out, print_summary


def install_scripts(out: Out) -> None:
    """Copy the scripts for run.sh into a recipe's local/.

    \b
    Example:
      kaldi-stab install-scripts local
    """
    print_summary(api.install_scripts(out).summary)
