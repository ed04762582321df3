"""An output that is a folder."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kaldi_stab.output.inputs import refuse_incomplete
from kaldi_stab.output.lock import locked
from kaldi_stab.output.manifest import MANIFEST, Manifest, beside, checksum, files_under
from kaldi_stab.output.ownership import check_ownership
from kaldi_stab.output.swap import STAGE, clear_stages, next_backup, replace_folder

log = logging.getLogger("kaldi_stab")


@contextmanager
def output_folder(command: str, out: Path, inputs: Iterable[Path | None]) -> Iterator[Path]:
    """Gives an empty folder to write in, whose files become `out` if the block ends well.

    On entry, `out` is locked and is refused if `command` may not write it.
    """
    sources, target = list(filter(None, inputs)), out.resolve()
    with locked(out):
        clear_stages(target)
        clearance = check_ownership(command, out, sources)
        # An input within `out` is no part of the output that was stopped there.
        refuse_incomplete(source for source in sources if source.resolve().parent != target)
        stage = target / STAGE if target.exists() else beside(target, STAGE)
        try:
            stage.mkdir()
            yield stage
            _publish(command, stage, out, sources, {*clearance.removed, *clearance.backed_up})
        finally:
            clear_stages(target)


def _publish(command: str, stage: Path, out: Path, inputs: list[Path], cleared: set[str]) -> None:
    target = out.resolve()
    new = Manifest(command, {name: [checksum(f"{stage}/{name}")] for name in files_under(stage)})
    if not target.exists():
        new.write(stage / MANIFEST)
        stage.rename(target)
        return
    # Checked again, now that the names are known, and since the folder may have changed during the work.
    clearance = check_ownership(command, out, inputs, new.files, cleared)
    backup = out / next_backup(target)
    replace_folder(stage, target, new, clearance, inputs)
    if moved := clearance.backed_up:
        log.warning("Files that were in the way, moved to %s: %d (first: %s).", backup, len(moved), moved[0])
