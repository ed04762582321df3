"""An output that is one file. Its manifest is a hidden file beside it."""

import filecmp
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.output.inputs import refuse_incomplete, refuse_removing_inputs
from kaldi_stab.output.lock import locked
from kaldi_stab.output.manifest import MANIFEST, Manifest, beside, checksum, read_manifest
from kaldi_stab.output.ownership import not_ours, refuse_part_of_other_output
from kaldi_stab.output.swap import STAGE


@contextmanager
def output_file(command: str, out: Path, inputs: Iterable[Path | None]) -> Iterator[Path]:
    """Gives a path to write to, with the same suffix, which becomes `out` if the block ends well.

    On entry, `out` is locked and is refused if `command` may not write it.
    """
    if out.exists() and not out.is_file():
        raise InputError(f"The output {out} is not a plain file, and one is needed. Choose another output.")
    sources, target = list(filter(None, inputs)), out.resolve()
    record, stage = beside(target, MANIFEST), beside(target, STAGE + out.suffix[:10])
    with locked(out):
        refuse_incomplete(sources)
        refuse_removing_inputs(out, [str(target)], sources)
        refuse_part_of_other_output(command, out)
        old = read_manifest(record)
        if old.files and not old.is_intact(target.parent, target.name):
            raise not_ours(out, was_ours=True)
        try:
            stage.unlink(missing_ok=True)
            yield stage
            if _would_be_lost(target, stage) and not old.is_intact(target.parent, target.name):
                raise not_ours(out, was_ours=False)
            new = Manifest(command, {target.name: [checksum(stage)]})
            replaced = Manifest(command, {target.name: [checksum(target)]} if target.exists() else {})
            replaced.joined(new).write(record)
            stage.replace(target)
            new.write(record)
        finally:
            stage.unlink(missing_ok=True)


def _would_be_lost(target: Path, stage: Path) -> bool:
    """Nothing is lost with an empty file, such as mktemp's, or with one that says just what the new one says."""
    return target.exists() and target.stat().st_size > 0 and not filecmp.cmp(stage, target, shallow=False)
