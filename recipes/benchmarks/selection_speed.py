"""Time and memory of select at 5%, beside a script that runs apricot on the same CTM.

usage: selection_speed.py DATA CTM
"""

import sys
import tempfile
from pathlib import Path

from timing import measure

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    data, ctm = sys.argv[1:]
    runs = {"match": [data, ctm], "pca": ["--method=pca", data, ctm]}
    for name, arguments in runs.items():
        with tempfile.TemporaryDirectory() as out:
            print(f"{name}: {measure('kaldi-stab', 'select', '--budget=5%', *arguments, out)}", flush=True)
    print(f"apricot: {measure(sys.executable, Path(__file__).with_name('selection_apricot.py'), data, ctm, 5)}")
