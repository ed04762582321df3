"""Copies the shell scripts into a recipe."""

from dataclasses import dataclass
from pathlib import Path

from kaldi_stab.api._paths import StrPath
from kaldi_stab.output import output_folder

_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Installed:
    scripts: list[Path]
    summary: list[str]


def install_scripts(out: StrPath) -> Installed:
    """Copy the scripts for run.sh into `out`, a recipe's local/. Its own files and edited copies are not replaced."""
    # A wheel holds them inside the package, and a checkout beside it.
    source = _PACKAGE / "local" if (_PACKAGE / "local").is_dir() else _PACKAGE.parent / "local"
    scripts = sorted(source.glob("*.sh"))
    with output_folder("install-scripts", Path(out), [source]) as stage:
        for script in scripts:
            (stage / script.name).write_bytes(script.read_bytes())
            (stage / script.name).chmod(0o755)
    names = ", ".join(script.name for script in scripts)
    return Installed([Path(out, script.name) for script in scripts], [f"Copied to {out}: {names}."])
