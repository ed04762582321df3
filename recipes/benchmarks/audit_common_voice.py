"""Lays out Common Voice's validated and rejected clips as one data directory, for audit_real.py and audit_kaldi.sh.

Writes WORK/data, WORK/lexicon.txt and WORK/rejected.txt. Nothing in the data directory says which clips were rejected.
"""

import argparse
import csv
import re
from collections import defaultdict
from pathlib import Path

from kaldi_stab import api
from kaldi_stab.formats.kaldi.data_dir_writer import write_data_dir
from kaldi_stab.formats.text import write_lines


def read_cmudict(path: Path) -> dict[str, set[str]]:
    pronunciations = defaultdict(set)
    for line in path.read_text().splitlines():
        word, phones = line.partition("#")[0].strip().split(maxsplit=1)
        pronunciations[word.partition("(")[0].upper()].add(re.sub(r"\d", "", phones))
    return pronunciations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("release", type=Path, help="the folder with clips/, validated.tsv and invalidated.tsv")
    parser.add_argument("cmudict", type=Path, help="cmudict.dict")
    parser.add_argument("work", type=Path)
    args = parser.parse_args()

    tables: dict[str, dict[str, str]] = {"wav.scp": {}, "utt2spk": {}, "text": {}}
    rejected = []
    for name in "validated", "invalidated":
        with (args.release / f"{name}.tsv").open(encoding="utf-8", newline="") as stream:
            for row in csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE):
                speaker, clip = row["client_id"][:10], (args.release / "clips" / row["path"]).absolute()
                if not clip.is_file():
                    continue
                utt = f"{speaker}-{clip.stem.rpartition('_')[2]}"
                words = re.findall(r"[A-Z]+(?:'[A-Z]+)*", row["sentence"].upper().replace("’", "'"))
                tables["wav.scp"][utt], tables["utt2spk"][utt] = str(clip), speaker
                tables["text"][utt] = " ".join(words)
                if name == "invalidated":
                    rejected.append(utt)

    (args.work / "audio").mkdir(parents=True)
    write_data_dir(args.work / "audio", tables, 0.01)
    write_lines(args.work / "rejected.txt", sorted(rejected))
    write_lines(args.work / "mfcc.conf", ["--use-energy=false", "--sample-frequency=16000", "--dither=1"])
    api.import_audio(args.work / "audio", args.work / "data", mfcc_config=args.work / "mfcc.conf")
    known = read_cmudict(args.cmudict)
    used = sorted({word for text in tables["text"].values() for word in text.split()})
    write_lines(args.work / "lexicon.txt", (f"{word} {phones}" for word in used for phones in sorted(known[word])))


if __name__ == "__main__":
    main()
