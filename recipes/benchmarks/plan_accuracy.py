"""The gains that `plan` forecasts from pilots, against those of recognisers really trained on the larger designs.

Usage: plan_accuracy.py CORPUS WORK --yardstick COMMAND --least-minutes M --pilots 0:20x1 ... --designs 0:80x1 ...

CORPUS holds data/train and train.ctm. `COMMAND CORPUS LIST` trains on a list of utterances and prints JSON with its
`phone_error`. 0:20x1 is 20 speakers with 1 minute each, from the random order numbered 0 of the speakers who have
--least-minutes; 0:3x8+20x0.5 is uneven. A suffix such as =43.8 gives the error as measured elsewhere, and a
design then needs no order. Every pilot is compared with every design of 4 to 10 times its speech.
Errors are kept in WORK, so a second run trains nothing.
"""

import argparse
import json
import shlex
import subprocess
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_stab import api
from kaldi_stab.formats.kaldi.data_dir import read_data_dir

LEAST_GROWTH, MOST_GROWTH = 3.8, 10.2


class Run(NamedTuple):
    name: str
    speakers: int
    minutes: float  # in all
    error: float
    utt_list: Path | None = None


class Case(NamedTuple):
    pilot: Run
    design: Run
    measured: float
    gain: float
    low: float
    high: float
    by_hours: float  # the gain by a power law in hours alone


def draw_utterances(data, order, parts, least_minutes):
    """`parts` are (speakers, minutes from each). The designs of one order hold one another."""
    by_speaker = {}
    for utt in sorted(data.utt2spk):
        by_speaker.setdefault(data.utt2spk[utt], []).append(utt)
    seconds = {name: sum(data.durations[utt] for utt in utts) for name, utts in by_speaker.items()}
    rng = np.random.default_rng(order)
    speakers = rng.permutation([name for name in sorted(seconds) if seconds[name] >= 60 * least_minutes])
    amounts = [minutes for count, minutes in parts for _ in range(count)]
    chosen = []
    for name, minutes in zip(speakers[: len(amounts)], amounts, strict=True):
        utts = rng.permutation(by_speaker[name])
        lengths = np.array([data.durations[utt] for utt in utts])
        chosen += utts[: max(1, (lengths.cumsum() - lengths / 2 <= 60 * minutes).sum())].tolist()
    return chosen


def measure(name, data, args):
    name, _, known_error = name.partition("=")
    if ":" not in name:
        speakers, minutes = map(float, name.split("x"))
        return Run(name, int(speakers), speakers * minutes, float(known_error))
    order, sizes = name.split(":")
    parts = [(int(part.split("x")[0]), float(part.split("x")[1])) for part in sizes.split("+")]
    utts = draw_utterances(data, int(order), parts, args.least_minutes)
    utt_list = args.work / f"{args.corpus.name}-{order}-{sizes}.list"
    utt_list.write_text("\n".join(utts) + "\n")
    saved = utt_list.with_suffix(".json")
    if not known_error and not saved.exists():
        saved.write_bytes(subprocess.check_output([*shlex.split(args.yardstick), args.corpus, utt_list]))
    minutes = sum(data.durations[utt] for utt in utts) / 60
    error = float(known_error or json.loads(saved.read_text())["phone_error"])
    return Run(name, sum(count for count, _ in parts), minutes, error, utt_list)


def forecast(pilot, designs, args):
    designs = [design for design in designs if LEAST_GROWTH <= design.minutes / pilot.minutes <= MOST_GROWTH]
    api.subset(args.corpus / "data/train", args.work / "pilot", utt_list=pilot.utt_list)
    sizes = [(design.speakers, design.minutes / design.speakers) for design in designs]
    found = api.plan(
        args.work / "pilot",
        args.corpus / "train.ctm",
        args.work / "plan",
        speakers=[speakers for speakers, _ in sizes],
        minutes=[minutes for _, minutes in sizes],
        cache_dir=args.work / "cache",
    )
    rows = {(row.speakers, row.minutes): row for row in found.errors}
    exponent = power_law_in_hours(args.work / "plan")
    for design, size in zip(designs, sizes, strict=True):
        row = rows[size]
        by_hours = 1 - (design.minutes / pilot.minutes) ** exponent
        yield Case(pilot, design, 1 - design.error / pilot.error, row.gain, row.low, row.high, by_hours)


def power_law_in_hours(plan_dir):
    """The exponent of the baseline, fitted to the recognisers that `plan` trained."""
    trials = json.loads((plan_dir / "results.json").read_text())["tables"]["trials"]
    fold, minutes, error = (np.array(trials[name]) for name in ("fold", "minutes", "error"))
    return np.mean([np.polyfit(np.log(minutes[fold == f]), np.log(error[fold == f]), 1)[0] for f in set(fold)])


def report(cases):
    for case in cases:
        print(case.pilot.name, case.design.name, *(f"{number:.3f}" for number in case[2:]), sep="\t")
    measured, gain, low, high, by_hours = np.array([case[2:] for case in cases]).T
    print(f"{len(cases)} forecasts. Median miss {np.median(abs(gain / measured - 1)):.1%}, ", end="")
    print(f"and {np.median(abs(by_hours / measured - 1)):.1%} for a power law in hours.")
    print(f"The interval covers {((low <= measured) & (measured <= high)).sum()}.")
    print("Measured over forecast gain (least, median, most):", np.percentile(measured / gain, [0, 50, 100]).round(2))
    ordered = [
        (a.gain > b.gain) == (a.measured > b.measured)
        for a, b in combinations(cases, 2)
        if a.pilot == b.pilot
        and abs(np.log(a.design.minutes / b.design.minutes)) < 0.15
        and abs(np.log(a.design.speakers / b.design.speakers)) > np.log(2)
    ]
    print(f"More speakers against more minutes, at equal speech: {sum(ordered)} of {len(ordered)} in the right order.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=lambda path: Path(path).resolve())
    parser.add_argument("--yardstick", required=True)
    parser.add_argument("--least-minutes", type=float, default=0)
    parser.add_argument("--pilots", nargs="+", required=True)
    parser.add_argument("--designs", nargs="+", required=True)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    data = read_data_dir(args.corpus / "data/train")
    pilots = [measure(name, data, args) for name in args.pilots]
    designs = [measure(name, data, args) for name in args.designs]
    report([case for pilot in pilots for case in forecast(pilot, designs, args)])


if __name__ == "__main__":
    main()
