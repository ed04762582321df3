"""How far a test set's error falls from that of the whole: the table of docs/splitting.md.

REF and HYP are Kaldi text files, of phones or words, from a system that was trained on none of DATA's speakers.
"""

import argparse
from pathlib import Path

import numpy as np

from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.formats.kaldi.table import read_table
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.splitting.difficulty import edit_distance
from kaldi_stab.splitting.split import draw_parts, profile_speakers, size_targets

RANDOM_DRAWS = 5000


def count_errors(reference: str, hypothesis: str) -> tuple[int, int]:
    said = reference.split()
    _, codes = np.unique(said + hypothesis.split(), return_inverse=True)
    return edit_distance(codes[: len(said)], codes[len(said) :]), len(said)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "data", "ali", "ref", "hyp":
        parser.add_argument(name, type=Path, metavar=name.upper())
    parser.add_argument("--test", default="10%")
    parser.add_argument("--draws", type=int, default=200)
    args = parser.parse_args()

    corpus = load_corpus(args.data, args.ali)
    ref, hyp = (read_table(path, allow_empty=True) for path in (args.ref, args.hyp))
    counts = np.array([count_errors(ref[utt], hyp.get(utt, "")) for utt in corpus.utts])
    errors, tokens = (np.bincount(corpus.speaker_of, column) for column in counts.T)
    whole = errors.sum() / tokens.sum()

    def rms_miss(draws: list[np.ndarray]) -> float:
        return 100 * np.sqrt(np.mean([(errors[draw].sum() / tokens[draw].sum() - whole) ** 2 for draw in draws]))

    targets, measures = size_targets(corpus, {"test": args.test}), profile_speakers(corpus, Runner()).measures
    ours = [np.flatnonzero(draw_parts(measures, targets, seed) == "test") for seed in range(args.draws)]
    (sizes, wanted), rng = targets["test"], np.random.default_rng(0)
    orders = (rng.permutation(len(sizes)) for _ in range(RANDOM_DRAWS))
    plain = [order[: np.abs(sizes[order].cumsum() - wanted).argmin() + 1] for order in orders]
    print(
        f"{len(sizes)} speakers, error {whole:.1%}. RMS miss in points: random {rms_miss(plain):.2f}, "
        f"split {rms_miss(ours):.2f}, ratio {rms_miss(ours) / rms_miss(plain):.2f}. "
        f"{len({draw.tobytes() for draw in ours})} of {args.draws} test sets differ."
    )


if __name__ == "__main__":
    main()
