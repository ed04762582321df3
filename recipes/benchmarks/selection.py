"""What select's subsets are worth: the tables of docs/method-selection.md.

CORPORA holds an4, librispeech and speechocean, each with data/{train,dev}, train.ctm and random.tsv. PHONE_ERROR is
the script that trains and scores a Kaldi system. Scores are kept in WORK, so a stopped run goes on where it was.
"""

import argparse
import hashlib
import json
import os
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from selection_apricot import select_by_apricot

from kaldi_stab import api
from kaldi_stab.formats.kaldi.data_dir import DataDir, read_data_dir
from kaldi_stab.formats.text import write_lines

CORPORA = "librispeech", "speechocean"
PERCENTS = {"mono": (2.5, 5), "tri": (10,)}
OPTIONS: dict[str, dict[str, Any]] = {
    "match": {},
    "sharded": {"shard_hours": 1},
    "unaligned": {"ali": None},
    "pca": {"method": "pca"},
    "random": {"method": "random", "ali": None},
}
METHODS = [*OPTIONS, "even", "apricot"]


class Bench:
    def __init__(self, corpus: Path, yardstick: Path, work: Path) -> None:
        self.corpus, self.yardstick, self.work = corpus, yardstick, work
        self.train = read_data_dir(corpus / "data/train")
        self.scratch = work / f"run{os.getpid()}"
        for folder in self.scratch, work / "cache":
            folder.mkdir(parents=True, exist_ok=True)

    def nine_tenths(self, replicate: int, utts: Iterable[str] | None = None) -> list[str]:
        order = np.random.default_rng(replicate).permutation(sorted(utts or self.train.utt2spk))
        return sorted(order[: len(order) * 9 // 10].tolist())

    def subset(self, data: DataDir, utts: Iterable[str], name: str) -> Path:
        write_lines(self.scratch / "list", utts)
        api.subset(data.path, self.scratch / name, utt_list=self.scratch / "list")
        return self.scratch / name

    def choose(self, method: str, pool: list[str], percent: float, seed: int, **options: Any) -> list[str]:
        """A percentage is of the whole training set."""
        durations, ctm = self.train.durations, self.corpus / "train.ctm"
        seconds = sum(durations.values()) * percent / 100
        if method == "apricot":
            return select_by_apricot({utt: durations[utt] for utt in pool}, ctm, seconds)
        if method == "even":
            write_lines(self.scratch / "list", (f"{utt} x" for utt in pool))
            count = round(seconds / np.mean([durations[utt] for utt in pool]))
            script = Path(os.environ["KALDI_ROOT"], "egs/wsj/s5/utils/subset_scp.pl")  # as subset_data_dir.sh does
            return subprocess.check_output(["perl", script, str(count), self.scratch / "list"], text=True).split()[::2]
        write_lines(self.scratch / "list", sorted(durations.keys() - set(pool)))
        options |= {"ali": ctm, "out": self.scratch / "chosen", "exclude": self.scratch / "list", **OPTIONS[method]}
        options |= {"seed": seed, "nj": 1, "cache_dir": self.work / "parts"}
        return api.select(self.train.path, budget=f"{seconds:.3f}s", **options).utts

    def run(self, utts: Collection[str], system: str, test: Path | None = None) -> Path:
        """The file of scores. With `test`, the hypotheses are in a folder of the same name."""
        flags, listed = ["--tri"] * (system == "tri"), "".join(f"{utt}\n" for utt in sorted(utts))
        key = " ".join([self.corpus.name, *flags, listed]) + ((test / "utt2spk").read_text() if test else "")
        scores = self.work / "cache" / f"{hashlib.sha1(key.encode()).hexdigest()}.json"
        if not scores.exists():
            (self.scratch / "list").write_text(listed)
            flags += [f"--test={test}", f"--keep={scores.with_suffix('')}"] if test else []
            scores.write_bytes(subprocess.check_output([self.yardstick, self.corpus, self.scratch / "list", *flags]))
        return scores

    def error(self, utts: Collection[str], system: str, test: Path, part: Collection[str] | None = None) -> float:
        """The phone error on `test`, or on `part` of it."""
        kept = self.run(utts, system, test).with_suffix("")
        lines = [line for line in (kept / "ref").read_text().splitlines() if not part or line.split()[0] in part]
        write_lines(self.scratch / "ref", lines)
        command = ["compute-wer", "--print-args=false", "--mode=all", f"ark:{self.scratch}/ref", f"ark:{kept}/hyp"]
        return float(subprocess.check_output(command, text=True).split()[1])


def mean_worth(cells: Sequence[Sequence[float]]) -> str:
    """The geometric mean of equally large cells, with a 95% interval from the spread of the replicates in each."""
    logs = np.log(cells)
    freedom = logs.size - len(logs)
    half = stats.t.ppf(0.975, freedom) * np.sqrt(logs.var(axis=1, ddof=1).mean() / logs.size)
    return "{:.2f} ({:.2f} to {:.2f})".format(*np.exp(logs.mean() + np.array([0, -half, half])))


def worth_on_curve(error: float, percent: float, curve: dict[float, float]) -> float:
    """From a straight line through the random draws' errors against log size. Like phone-error, it stops at 4."""
    slope, intercept = np.polyfit(np.log(list(curve)), list(curve.values()), 1)
    return min(4, np.exp((error - intercept) / slope) / percent)


def table(benches: list[Bench], method: str, percents: dict[str, tuple[float, ...]], replicates: int) -> None:
    for system, sizes in percents.items():
        cells = defaultdict(list)
        for replicate in range(replicates):
            for bench in benches:
                for percent in sizes:
                    utts = bench.choose(method, bench.nine_tenths(replicate), percent, replicate)
                    cells[f"{bench.corpus.name} {percent}%"].append(json.loads(bench.run(utts, system).read_text()))
        worths = [[run["worth"] for run in runs] for runs in cells.values()]
        for (name, runs), worth in zip(cells.items(), worths, strict=True):
            error = np.mean([run["phone_error"] for run in runs])
            print(f"{method} {system} {name}: error {error:.2f}, worth {stats.gmean(worth):.2f}", flush=True)
        print(f"{method} {system}: worth {mean_worth(worths)}", flush=True)


def held_out(bench: Bench, replicates: int) -> None:
    """Tests on a fifth of the training speakers, whom no tuning tested on, and selects from the others."""
    utt2spk = bench.train.utt2spk
    speakers = set(np.random.default_rng(0).permutation(sorted(set(utt2spk.values())))[::5])
    test = bench.subset(bench.train, [utt for utt in utt2spk if utt2spk[utt] in speakers], "test")
    pools = [bench.nine_tenths(r, [utt for utt in utt2spk if utt2spk[utt] not in speakers]) for r in range(replicates)]

    def error(method: str, system: str, percent: float) -> float:
        subsets = (bench.choose(method, pool, percent, seed) for seed, pool in enumerate(pools))
        return float(np.mean([bench.error(utts, system, test) for utts in subsets]))

    for system, sizes in PERCENTS.items():
        for percent in sizes:
            curve = {size: error("random", system, size) for size in (percent, 2 * percent)}
            found = error("match", system, percent)
            print(
                f"held-out {system} {bench.corpus.name} {percent}%: match {found:.2f}, random {curve[percent]:.2f}, "
                f"twice the random {curve[2 * percent]:.2f}, worth {worth_on_curve(found, percent, curve):.2f}",
                flush=True,
            )


def target(bench: Bench, halvings: int, percent: float = 5) -> None:
    """Half of the dev children are the target, and the other half the test."""

    def children(data: DataDir) -> list[str]:
        ages = data.require("spk2age", ())
        return [utt for utt, speaker in data.utt2spk.items() if int(ages[speaker]) < 18]

    dev = read_data_dir(bench.corpus / "data/dev")
    utts, errors = children(dev), defaultdict(list)
    test, speakers = bench.subset(dev, utts, "test"), sorted({dev.utt2spk[utt] for utt in utts})
    for seed in range(halvings):
        half, pool = set(np.random.default_rng(seed).permutation(speakers)[::2]), bench.nine_tenths(seed)
        sample = bench.subset(dev, [utt for utt in utts if dev.utt2spk[utt] in half], "target")
        subsets = {
            "target": bench.choose("match", pool, percent, seed, target=sample),
            "aligned target": bench.choose(
                "match", pool, percent, seed, target=sample, target_ali=bench.corpus / "dev.ctm"
            ),
            "match": bench.choose("match", pool, percent, seed),
            "random children": bench.choose("random", sorted({*pool} & {*children(bench.train)}), percent, seed),
            **{f"random x{times}": bench.choose("random", pool, times * percent, seed) for times in (1, 3)},
        }
        for name, chosen in subsets.items():
            errors[name].append(bench.error(chosen, "mono", test, {u for u in utts if dev.utt2spk[u] not in half}))
    curve = {times * percent: float(np.mean(errors[f"random x{times}"])) for times in (1, 3)}
    for name, found in errors.items():
        gap = np.subtract(found, errors["match"])
        print(
            f"{name}: error {np.mean(found):.2f}, {gap.mean():+.2f} ± {stats.sem(gap):.2f} (standard error) beside "
            f"match, worth {worth_on_curve(np.mean(found), percent, curve):.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "phone_error", "corpora", "work":
        parser.add_argument(name, type=lambda path: Path(path).resolve(), metavar=name.upper())
    parser.add_argument("experiments", nargs="+", choices=[*METHODS, "an4", "held-out", "target"])
    parser.add_argument("--replicates", type=int, default=3)
    args = parser.parse_args()
    an4, *benches = (Bench(args.corpora / name, args.phone_error, args.work) for name in ("an4", *CORPORA))
    for experiment in args.experiments:
        if experiment == "an4":
            for method in "match", "random":
                table([an4], method, {"mono": (20,)}, args.replicates)
        elif experiment == "held-out":
            for bench in benches:
                held_out(bench, args.replicates)
        elif experiment == "target":
            target(benches[1], args.replicates)
        else:
            percents = {"mono": PERCENTS["mono"]} if experiment == "unaligned" else PERCENTS
            table(benches, experiment, percents, args.replicates)


if __name__ == "__main__":
    main()
