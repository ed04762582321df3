"""One run at a time for each output. The system drops a lock when its process dies, so none is ever stale."""

import errno
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from kaldi_stab.errors import InputError
from kaldi_stab.output.manifest import beside

LOCK = ".kaldi_stab.lock"
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
log = logging.getLogger("kaldi_stab")


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Holds the lock of `out`. Folders that were made on the way and are still empty are then removed."""
    target = out.resolve()
    path = beside(target, LOCK)
    if target.is_dir() and not os.access(target.parent, os.W_OK):
        path = target / LOCK
    missing = [folder for folder in (target, *target.parents) if not folder.exists()]
    try:
        stream = _acquire(path)
    except BlockingIOError:
        raise InputError(f"Another run is writing {out}. Wait for it to end, or choose another output.") from None
    except PermissionError:
        raise InputError(f"The output {out} cannot be written. Check its permissions, or choose another.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            if target in missing:
                target.rmdir()
        # Removed while it is held, so that the next run cannot lock a file that is about to go.
        with suppress(OSError):
            path.unlink()
        stream.close()
        for folder in missing[1:]:
            with suppress(OSError):
                folder.rmdir()


def _acquire(path: Path) -> BinaryIO:
    """Tries again if the run before removes the file, or its folder, as this one opens it."""
    for _ in range(100):
        with suppress(FileNotFoundError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stream = path.open("ab")
            try:
                _lock(stream, path)
                if os.path.samestat(os.fstat(stream.fileno()), path.stat()):
                    return stream
            except BaseException:
                stream.close()
                raise
            stream.close()
    raise PermissionError(path)


def _lock(stream: BinaryIO, path: Path) -> None:
    if sys.platform == "win32":
        import msvcrt

        try:
            msvcrt.locking(stream.fileno(), msvcrt.LK_NBLCK, 1)
        except PermissionError:
            raise BlockingIOError from None
    else:
        import fcntl

        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            log.warning("%s is on a file system without locks. Start only one run for each output.", path.parent)
