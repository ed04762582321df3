"""Each shared case is a small input that once failed, with a run.sh that exits 0 on the right result."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CASES = Path(os.environ.get("KALDI_STAB_SHARED", ROOT.parent / "shared")) / "cases"
# With no cases at hand, one test remains, for the fixture to skip or fail.
NAMES = sorted(script.parent.name for script in CASES.glob("*/run.sh")) or ["none"]


@pytest.mark.parametrize("name", NAMES)
def test_shared_case(name, shared, kaldi, kaldi_root, tmp_path):
    settings = {
        "PATH": f"{Path(sys.executable).parent}:{kaldi}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "KALDI_ROOT": str(kaldi_root),
    }
    script = shared.absolute() / "cases" / name / "run.sh"
    done = subprocess.run(["bash", script], cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
