"""Times each command with nothing cached, on corpora of any size, beside Kaldi's own pass over the features.

A corpus is a folder with data/train and train.ctm. Each figure is the best of the repeats. With --api, the time is
that of the Python call in a process that has already made it once, so it leaves out starting up.
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from timing import measure

from kaldi_stab import api

COMMANDS = {
    "stability": {},
    "audit": {},
    "align": {},
    "cut": {},
    "plan": {},
    "similarity": {},
    "variation": {},
    "select": {"budget": "5%"},
    "select pca": {"budget": "5%", "method": "pca"},
    "select random": {"budget": "5%", "method": "random"},
    "split": {"test": "10%"},
}
KALDI_PASS = (
    'apply-cmvn --utt2spk="ark:$0/utt2spk" "scp:$0/cmvn.scp" "scp:$0/feats.scp" ark:- | add-deltas ark:- ark:/dev/null'
)


def time_command(name: str, corpus: Path, out: Path, options: argparse.Namespace) -> str:
    command, data, ali, costs = name.split()[0], corpus / "data/train", corpus / "train.ctm", []
    if name == "kaldi":
        return str(min(measure("bash", "-o", "pipefail", "-c", KALDI_PASS, data) for _ in range(options.repeats)))
    inputs = {"data": data} if name in ("align", "cut") else {"data": data, "ali": ali}
    flags = [f"--{option}={value}" for option, value in COMMANDS[name].items()]
    for _ in range(options.repeats + options.api):
        shutil.rmtree(out, ignore_errors=True)
        if options.api:
            started = time.perf_counter()
            getattr(api, command)(**inputs, out=out, **COMMANDS[name])
            costs.append(time.perf_counter() - started)
        else:
            costs.append(measure(sys.executable, "-m", "kaldi_stab", command, *flags, *inputs.values(), out))
    return f"{min(costs):.1f} s" if options.api else str(min(costs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="+")
    parser.add_argument("--commands", default=",".join(["kaldi", *COMMANDS]))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--api", action="store_true")
    options = parser.parse_args()
    print(f"--help: {min(measure('kaldi-stab', '--help') for _ in range(5)).seconds:.2f} s")
    print("command", *options.corpus, sep="\t")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.commands.split(","):
            cells = [time_command(name, corpus, Path(folder, "out"), options) for corpus in options.corpus]
            print(name, *cells, sep="\t", flush=True)


if __name__ == "__main__":
    main()
