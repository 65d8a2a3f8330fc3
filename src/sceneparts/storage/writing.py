"""Files that appear whole or not at all, and never over something else."""

import filecmp
import itertools
import os
import secrets
import shutil
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sceneparts.errors import StorageError
from sceneparts.storage.kinds import is_index
from sceneparts.storage.temporary import removing


def check_writable(path: Path) -> None:
    """Refuse a destination before the long work that would fill it."""
    if path.is_dir():
        raise StorageError(f"{path} is a folder; give the name of a file to write.")
    if os.path.lexists(path) and not path.is_file():
        raise StorageError(f"{path} is a device, a pipe or a dead link; give the name of a file to write.")
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise StorageError(f"Cannot write {path} because {folder} is not a writable folder; choose another.")


def check_replaceable(path: Path, kind: str, is_own: Callable[[Path], bool]) -> None:
    """An output replaces only an empty file or an earlier one of its `kind`, which `is_own` recognises."""
    check_writable(path)
    if path.exists() and path.stat().st_size and (is_index(path) or not is_own(path)):
        raise StorageError(
            f"{path} is not {kind}, and writing there would replace it; "
            "choose another name, or delete it first."
        )


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """Yield an unused name in the folder where `path` really lies, and leave nothing under it."""
    check_writable(path)
    target = path.resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with removing(scratch):
            yield scratch
    except OSError as error:
        raise StorageError(
            f"Cannot write {path} ({error.strerror}); free space or choose another."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    with scratch_beside(path) as scratch:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists():
            scratch.chmod(path.stat().st_mode)
        scratch.replace(path.resolve())


def copy_into(source: Path, folder: Path, claimed: Container[Path] = ()) -> Path:
    """Copy under the same name, or a numbered one if that is taken.

    An identical copy is reused, unless it is `claimed` as that of another source.
    """
    for number in itertools.count(1):
        target = folder / (source.name if number == 1 else f"{source.stem} ({number}){source.suffix}")
        if not target.exists() and not target.is_symlink():
            with replacing(target) as scratch:
                shutil.copyfile(source, scratch)
            with suppress(OSError):  # Some drives keep no times or permissions.
                shutil.copystat(source, target)
            break
        if target not in claimed and target.is_file() and filecmp.cmp(source, target, shallow=False):
            break
    return target
