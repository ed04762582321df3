"""What select's subsets are worth: the tables of docs/method-selection.md.

CORPORA holds the corpora, each with data/{train,dev}, train.ctm, lexicon.txt and random.tsv. YARDSTICKS holds
phone-error and neural-error, the scripts that train and score a system. Scores are kept in WORK, so a stopped run
goes on where it was. A cell is CORPUS:SYSTEM:PERCENT, such as speechocean:neural:10; a system is mono, tri, neural or
whisper. Where random.tsv has no curve for it, random draws of the same size and of twice the size stand for one.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from kaldi_stab import api
from kaldi_stab.formats.kaldi.data_dir import DataDir, read_data_dir
from kaldi_stab.formats.text import write_lines

METHODS = "match", "pca", "random", "even", "apricot", "untranscribed", "partly-transcribed", "own-alignment"
TRANSCRIBED_SHARE = 0.025
MOST_WORTH = 4  # the yardsticks stop there too


@dataclass
class Bench:
    corpus: Path
    yardsticks: Path
    work: Path
    torch_python: str

    @cached_property
    def train(self) -> DataDir:
        return read_data_dir(self.corpus / "data/train")

    def seconds(self, utts: Iterable[str]) -> float:
        return sum(self.train.durations[utt] for utt in utts)

    def nine_tenths(self, replicate: int) -> list[str]:
        """In a random order."""
        order = np.random.default_rng(replicate).permutation(sorted(self.train.utt2spk))
        return order[: len(order) * 9 // 10].tolist()

    def subset(self, data: DataDir, utts: Iterable[str], name: str) -> Path:
        write_lines(self.work / "list", utts)
        shutil.rmtree(self.work / name, ignore_errors=True)
        api.subset(data.path, self.work / name, utt_list=self.work / "list")
        return self.work / name

    def choose(self, method: str, pool: list[str], percent: float, seed: int, **options: Any) -> Any:
        """A percentage is of the whole training set."""
        data, ali = self.subset(self.train, pool, "pool"), self.corpus / "train.ctm"
        if method in ("untranscribed", "partly-transcribed"):
            (data / "text").unlink()
        if method == "partly-transcribed":
            transcribed = set(pool[: round(TRANSCRIBED_SHARE * len(self.train.utt2spk))])
            lines = ali.read_text().splitlines()
            write_lines(ali := self.work / "part.ctm", (line for line in lines if line.split()[0] in transcribed))
        if method == "own-alignment":
            options["lexicon"] = self.corpus / "lexicon.txt"
        return api.select(
            data,
            None if method in ("untranscribed", "own-alignment") else ali,
            self.work / "chosen",
            budget=f"{self.seconds(self.train.utt2spk) * percent / 100:.3f}s",
            method=method if method in ("pca", "random") else "match",
            seed=seed,
            nj=1,
            **options,
        )

    def score(self, utts: Collection[str], system: str, test: Path | None = None) -> dict[str, Any]:
        listed = "".join(f"{utt}\n" for utt in sorted(utts))
        key = " ".join([self.corpus.name, system, listed, (test / "utt2spk").read_text() if test else ""])
        scores = self.work / f"{hashlib.sha1(key.encode()).hexdigest()}.json"
        if not scores.exists():
            (self.work / "list").write_text(listed)
            programs = {
                "mono": [sys.executable, self.yardsticks / "phone-error"],
                "tri": [sys.executable, self.yardsticks / "phone-error", "--tri"],
                "neural": [self.torch_python, self.yardsticks / "neural-error"],
                "whisper": [self.torch_python, Path(__file__).with_name("selection_whisper.py")],
            }
            command = [*programs[system], self.corpus, self.work / "list", *([f"--test={test}"] if test else [])]
            scores.write_bytes(subprocess.check_output(command))
        return json.loads(scores.read_text())


def measure(bench: Bench, method: str, system: str, percent: float, replicate: int, check: bool) -> float:
    pool, checked = bench.nine_tenths(replicate), ""
    seconds = bench.seconds(bench.train.utt2spk) * percent / 100
    if method == "even":
        write_lines(bench.work / "list", (f"{utt} x" for utt in sorted(pool)))
        count = round(seconds * len(pool) / bench.seconds(pool))
        script = Path(os.environ["KALDI_ROOT"], "egs/wsj/s5/utils/subset_scp.pl")  # as subset_data_dir.sh does
        utts = subprocess.check_output(["perl", script, str(count), bench.work / "list"], text=True).split()[::2]
    elif method == "apricot":
        from selection_apricot import select_by_apricot

        durations = {utt: bench.train.durations[utt] for utt in sorted(pool)}
        utts = select_by_apricot(durations, bench.corpus / "train.ctm", seconds)
    else:
        selection = bench.choose(method, pool, percent, replicate, check=check)
        utts = selection.utts
        checked = f", --check {selection.worths[0] and np.round(selection.worths[0], 2)}" if check else ""
    found = bench.score(utts, system)
    if found["worth"] is None:
        draws = (bench.choose("random", pool, times * percent, replicate).utts for times in (1, 2))
        random, doubled = (bench.score(draw, system)["phone_error"] for draw in draws)
        doublings = (random - found["phone_error"]) / (random - doubled)
        found["worth"] = round(min(MOST_WORTH, 2**doublings), 2)
        checked += f" (random {random}, twice as much {doubled})"
    cell = f"{method} {bench.corpus.name} {system} {percent}% replicate {replicate}"
    print(f"{cell}: error {found['phone_error']}, worth {found['worth']}{checked}", flush=True)
    return found["worth"]


def measure_target(bench: Bench, system: str, percent: float, replicate: int, group: str) -> float:
    """`group` is TABLE=LOW-HIGH or TABLE=VALUE. It is thinned to a fifth of the pool's speakers.

    Half of its dev speakers are the target, and the other half the test.
    """
    name, wanted = group.split("=")
    low, _, high = wanted.partition("-")
    rng = np.random.default_rng(replicate)

    def members(data: DataDir) -> list[str]:
        table = data.require(name, ())
        found = [s for s, value in table.items() if (int(low) <= int(value) <= int(high) if high else value == low)]
        return rng.permutation(sorted(found)).tolist()

    def spoken_by(data: DataDir, speakers: Collection[str]) -> list[str]:
        return [utt for utt, speaker in data.utt2spk.items() if speaker in speakers]

    inside, dev = members(bench.train), read_data_dir(bench.corpus / "data/dev")
    outside = set(bench.train.utt2spk.values()) - set(inside)
    pool, users = spoken_by(bench.train, outside | set(inside[: len(outside) // 4])), members(dev)
    sample = bench.subset(dev, spoken_by(dev, users[::2]), "target")
    test = bench.subset(dev, spoken_by(dev, users[1::2]), "test")
    subsets = {
        "target": bench.choose("match", pool, percent, replicate, target=sample).utts,
        "match": bench.choose("match", pool, percent, replicate).utts,
        "random": bench.choose("random", pool, percent, replicate).utts,
        "three times the random": bench.choose("random", pool, 3 * percent, replicate).utts,
    }
    errors = {}
    for label, utts in subsets.items():
        errors[label] = bench.score(utts, system, test)["phone_error"]
        share = bench.seconds(utt for utt in utts if bench.train.utt2spk[utt] in inside) / bench.seconds(utts)
        print(f"{group} {bench.corpus.name} {system} {percent}%, {label}: error {errors[label]}, {share:.0%} of it")
    triplings = (errors["random"] - errors["target"]) / (errors["random"] - errors["three times the random"])
    return min(MOST_WORTH, 3**triplings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "yardsticks", "corpora", "work":
        parser.add_argument(name, type=lambda path: Path(path).resolve(), metavar=name.upper())
    parser.add_argument("cells", nargs="+", metavar="CELL")
    parser.add_argument("--method", choices=METHODS, default="match")
    parser.add_argument("--replicates", type=int, nargs="+", default=[0, 1], metavar="SEED")
    parser.add_argument("--target", metavar="TABLE=VALUES", help="such as spk2gender=f or spk2age=0-12")
    parser.add_argument("--check", action="store_true", help="also print what select --check measures")
    parser.add_argument("--torch-python", default=sys.executable, help="an interpreter that has torch")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    worths = []
    for replicate in args.replicates:
        for corpus, system, percent in (cell.split(":") for cell in args.cells):
            bench = Bench(args.corpora / corpus, args.yardsticks, args.work, args.torch_python)
            if args.target:
                worths.append(measure_target(bench, system, float(percent), replicate, args.target))
            else:
                worths.append(measure(bench, args.method, system, float(percent), replicate, args.check))
    print(f"geometric mean of {len(worths)} worths: {stats.gmean(worths):.2f}", flush=True)


if __name__ == "__main__":
    main()
