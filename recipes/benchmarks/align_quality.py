"""The neural yardstick's phone error when it is trained from each of several phone CTMs.

usage: align_quality.py NEURAL_ERROR CORPUS CTM...

NEURAL_ERROR is the command, in quotes. Every run has the same seed, and the utterances that all the CTMs align.
"""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path


def aligned_utterances(ctm: Path) -> set[str]:
    with ctm.open(encoding="utf-8") as lines:
        return {line.split(maxsplit=1)[0] for line in lines}


def main() -> None:
    yardstick, corpus, ctms = shlex.split(sys.argv[1]), Path(sys.argv[2]).absolute(), list(map(Path, sys.argv[3:]))
    common = set.intersection(*map(aligned_utterances, ctms))
    for ctm in ctms:
        with tempfile.TemporaryDirectory() as work:
            Path(work, "data").symlink_to(corpus / "data")
            Path(work, "lexicon.txt").symlink_to(corpus / "lexicon.txt")
            Path(work, "train.ctm").symlink_to(ctm.absolute())
            Path(work, "list").write_text("".join(f"{utt}\n" for utt in sorted(common)), encoding="utf-8")
            done = subprocess.run([*yardstick, work, Path(work, "list")], capture_output=True, text=True, check=True)
        print(ctm, done.stdout.strip(), flush=True)


if __name__ == "__main__":
    main()
