"""How many faults `audit` flags when they are planted before aligning: the first table of docs/auditing.md.

A copy counts as found if either it or its original is flagged as a copy. That original is not counted as untouched.
"""

import argparse
import shutil
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from audit_faults import Planted, plant, read_corpus

from kaldi_stab import api
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.speakers.traits import speaker_traits


def groups_of(data: Path) -> dict[str, list[str]]:
    """For each utterance, its speaker's value in each table."""
    corpus = load_corpus(data)
    traits = speaker_traits(corpus)
    return {
        utt: [f"{trait.name} {trait.levels[trait.codes[speaker]]}" for trait in traits]
        for utt, speaker in zip(corpus.utts, corpus.speaker_of, strict=True)
    }


def tally(reasons: dict[str, str], planted: Planted, groups: dict[str, list[str]], results: dict[str, list]) -> None:
    for utt, fault in planted.fault_of.items():
        results[fault].append(utt in reasons or "copy" in reasons.get(planted.original_of.get(utt, ""), ""))
        if utt in planted.wrong_word and utt in reasons:
            results["wrong word named, of those flagged"].append(f"word {planted.wrong_word[utt]} at" in reasons[utt])
    for utt in groups.keys() - planted.fault_of.keys() - {*planted.original_of.values(), *planted.renamed}:
        for group in "", *groups[utt]:
            results[f"untouched {group}"].append(utt in reasons)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--lexicon", type=Path)
    parser.add_argument("--each", type=int, default=25, help="utterances with each fault")
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102])
    parser.add_argument("--no-audio", action="store_true", help="give audit only the features")
    parser.add_argument("--nj", type=int)
    args = parser.parse_args()

    corpus, groups, results, false_alarms = read_corpus(args.data), groups_of(args.data), defaultdict(list), Counter()
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "data"), Path(folder, "out")
        for seed in args.seeds:
            planted = plant(corpus, args.each, seed, data)
            if args.no_audio:
                (data / "wav.scp").unlink(missing_ok=True)
            reasons = api.audit(data, None, out, lexicon=args.lexicon, nj=args.nj).reasons
            tally(reasons, planted, groups, results)
            false_alarms.update(
                " ".join(why.split()[:2]) for utt, why in reasons.items() if utt not in planted.fault_of
            )
            shutil.rmtree(data)
    for name, flags in sorted(results.items()):
        print(f"{name}: {sum(flags)} of {len(flags)}, {np.mean(flags):.2%}")
    print("Reasons given to utterances with no planted fault begin:", false_alarms.most_common())


if __name__ == "__main__":
    main()
