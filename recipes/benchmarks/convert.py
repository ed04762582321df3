"""Times `kaldi-stab convert` between CTM and TextGrid, beside plain scripts on textgrid and praatio.

Each time is of the whole command, and the best of the repeats. All must give the same CTM, or the script fails.
"""

import argparse
import filecmp
import os
import shutil
import sys
import tempfile
from pathlib import Path

from timing import measure

BASELINES = Path(__file__).with_name("convert_baselines.py")


def seconds(tool, to, source, out):
    shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
    os.sync()
    command = [tool, "convert", "--to", to] if tool == "kaldi-stab" else [sys.executable, BASELINES, tool, to]
    return measure(*command, source, out).seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ctm", type=Path, nargs="+", help="phone CTMs, sorted by utterance")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--baselines", default="textgrid,praatio")
    options = parser.parse_args()
    libraries = options.baselines.split(",")
    print("ctm", "to", "kaldi-stab", *libraries, "speed-up", sep="\t")
    for ctm in options.ctm:
        with tempfile.TemporaryDirectory() as folder:
            work, tools = Path(folder), ["kaldi-stab", *libraries]
            # Every tool reads the same TextGrids.
            for to, source in (("textgrid", ctm), ("ctm", work / "kaldi-stab.textgrid")):
                ours, *theirs = (
                    min(seconds(tool, to, source, work / f"{tool}.{to}") for _ in range(options.repeats))
                    for tool in tools
                )
                print(ctm, to, *(f"{s:.2f} s" for s in (ours, *theirs)), f"{min(theirs) / ours:.1f}x", sep="\t")
            if not all(filecmp.cmp(work / "kaldi-stab.ctm", work / f"{name}.ctm", shallow=False) for name in libraries):
                sys.exit(f"The tools disagree on {ctm}.")


if __name__ == "__main__":
    main()
