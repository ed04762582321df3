import ast
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LOOP = "from kaldi_stab.compiled import compiled\n@compiled()\ndef double(x): return 2 * x\nprint(double(21))\n"


def normal(name):
    return re.sub(r"[-_.]", "-", name).lower()


def test_every_library_that_is_imported_is_declared_with_a_lower_bound():
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {normal(requirement.partition(">=")[0]) for requirement in requirements}
    imported = set()
    for path in (ROOT / "kaldi_stab").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    distributions = packages_distributions()
    libraries = imported - sys.stdlib_module_names - {"kaldi_stab"}
    assert {normal(distributions.get(library, [library])[0]) for library in libraries} <= declared


@pytest.mark.parametrize("others_can_write", [False, True])
def test_loops_run_from_a_read_only_install_with_no_home(tmp_path, others_can_write):
    # Files stand where the folders would go, since permissions would not stop root.
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()
    (tmp_path / "loop.py").write_text(LOOP)
    cache = tmp_path / f"kaldi_stab-numba-{os.getuid()}"
    if others_can_write:
        cache.mkdir()
        cache.chmod(0o777)
    environment = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path), "PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, tmp_path / "loop.py"], env=environment, capture_output=True, text=True)
    assert done.stdout == "42\n", done.stderr
    assert bool(list(cache.rglob("*.nbi"))) != others_can_write
