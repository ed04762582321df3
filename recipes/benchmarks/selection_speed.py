"""Time and memory of select at 5%, beside a script that runs apricot on the same CTM.

usage: selection_speed.py DATA CTM

A corpus that was made large by repeating a small one is nearly all second copies, which select would drop. So they are
still sought here, but are then kept.
"""

import sys
import tempfile
from pathlib import Path

from timing import measure

KEEPING_COPIES = """
from kaldi_stab.audit.screening import Screening
from kaldi_stab.cli.app import main

Screening.is_copy = property(lambda self: self.original < 0)
main()
"""

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    data, ctm = sys.argv[1:]
    select = sys.executable, "-c", KEEPING_COPIES, "select", "--budget=5%"
    runs = {"match": [data, ctm], "pca": ["--method=pca", data, ctm]}
    for name, arguments in runs.items():
        with tempfile.TemporaryDirectory() as out:
            print(f"{name}: {measure(*select, *arguments, out)}", flush=True)
    print(f"apricot: {measure(sys.executable, Path(__file__).with_name('selection_apricot.py'), data, ctm, 5)}")
