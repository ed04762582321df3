"""How far a test set's error falls from that of the whole: the last table of docs/splitting.md.

REF and HYP are Kaldi text files, of phones or words, from a system that was trained on none of DATA's speakers.
"""

import argparse
from pathlib import Path

import numpy as np

from kaldi_stab.acoustic.phone_loop import edit_distances
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.formats.kaldi.table import read_table
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.splitting.balance import draw_speakers
from kaldi_stab.splitting.profiles import profile_speakers

RANDOM_DRAWS = 5000


def count_errors(reference: str, hypothesis: str) -> tuple[int, int]:
    said = reference.split()
    _, codes = np.unique(said + hypothesis.split(), return_inverse=True)
    [errors] = edit_distances(codes, np.array([0, len(said)]), codes, np.array([len(said), len(codes)]))
    return errors, len(said)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "data", "ali", "ref", "hyp":
        parser.add_argument(name, type=Path, metavar=name.upper())
    parser.add_argument("--share", type=float, default=0.1)
    parser.add_argument("--draws", type=int, default=200)
    args = parser.parse_args()

    corpus = load_corpus(args.data, args.ali)
    ref, hyp = (read_table(path, allow_empty=True) for path in (args.ref, args.hyp))
    counts = np.array([count_errors(ref[utt], hyp.get(utt, "")) for utt in corpus.utts])
    errors, tokens = (np.bincount(corpus.speaker_of, column) for column in counts.T)
    whole = errors.sum() / tokens.sum()

    def rms_miss(draws: list[np.ndarray]) -> float:
        return 100 * np.sqrt(np.mean([(errors[draw].sum() / tokens[draw].sum() - whole) ** 2 for draw in draws]))

    measures, sizes = profile_speakers(corpus, Runner()).measures, np.bincount(corpus.speaker_of, corpus.seconds)
    wanted, everyone, rng = args.share * sizes.sum(), np.arange(len(sizes)), np.random.default_rng(0)
    ours = [draw_speakers(measures, sizes, wanted, everyone, rng) for _ in range(args.draws)]
    orders = (rng.permutation(len(sizes)) for _ in range(RANDOM_DRAWS))
    plain = [order[: np.abs(sizes[order].cumsum() - wanted).argmin() + 1] for order in orders]
    print(
        f"{len(sizes)} speakers, error {whole:.1%}. RMS miss in points: random {rms_miss(plain):.2f}, "
        f"split {rms_miss(ours):.2f}, ratio {rms_miss(ours) / rms_miss(plain):.2f}. "
        f"{len({draw.tobytes() for draw in ours})} of {args.draws} test sets differ."
    )


if __name__ == "__main__":
    main()
