"""Writing folders whole: a reader sees the old state or the new one, never a part."""

import ctypes
import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tacstats.errors import InputError

_CURRENT_FOLDER, _RENAME_EXCHANGE = -100, 2  # AT_FDCWD and the flag of Linux's renameat2.


@contextmanager
def new_folder(target: Path, *, resumable: bool = False) -> Iterator[Path]:
    """Give a hidden folder that becomes `target` on success. Nothing is ever overwritten.

    With `resumable`, what an interrupted run left there is given back to the next one.
    """
    target = target.resolve()
    stage = _stage_of(target)
    with write_errors(target):
        _refuse_existing(target)
        stage.mkdir(parents=True, exist_ok=True)
        with sole_writer(stage, wait=False, subject=target):
            try:
                _refuse_existing(target)
                if not resumable:
                    _empty(stage)
                yield stage
                _flush(stage)
                stage.rename(target)
            except BaseException:
                if not resumable or not any(stage.iterdir()):
                    shutil.rmtree(stage, ignore_errors=True)
                raise


@contextmanager
def updated_folder(target: Path) -> Iterator[Path]:
    """Give a hidden folder whose files then replace their namesakes in `target`, all at once.

    Other files stay. Writers take turns.
    """
    target = target.resolve()
    stage = _stage_of(target)
    with write_errors(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        with sole_writer(target.parent, wait=True, subject=target):
            shutil.rmtree(stage, ignore_errors=True)
            stage.mkdir()
            try:
                yield stage
                _flush(stage)
                if target.exists():
                    _carry_over(target, stage)
                    _exchange(stage, target)
                else:
                    stage.rename(target)
            finally:
                shutil.rmtree(stage, ignore_errors=True)


def write_file(target: Path, content: bytes) -> None:
    """Create or replace one file in a single step."""
    stage = target.with_name(f".{target.name}.{os.getpid()}.partial")
    with write_errors(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with stage.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            stage.replace(target)
        finally:
            stage.unlink(missing_ok=True)


@contextmanager
def write_errors(target: Path) -> Iterator[None]:
    """Turn a full disk or a read-only place into one clear message."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(
            f"{target} cannot be written ({cause}); it is as it was. "
            "Make room or allow writing there, or choose another place with --out."
        ) from None


@contextmanager
def sole_writer(folder: Path, *, wait: bool, subject: Path) -> Iterator[None]:
    """Hold the lock on a folder. The system releases it when its holder is killed."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            # The previous holder may have renamed the folder just before letting go.
            is_ours = os.path.samestat(os.fstat(handle), folder.stat())
        except (BlockingIOError, FileNotFoundError):
            is_ours = False
        if not is_ours:
            raise InputError(
                f"{subject} is being written by another process. Wait for it, or choose "
                "another place with --out."
            )
        yield
    finally:
        os.close(handle)


def _stage_of(target: Path) -> Path:
    return target.with_name(f".{target.name}.partial")


def _refuse_existing(target: Path) -> None:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(
            f"{target} already exists, and evidence is never overwritten. "
            "Choose a new folder with --out."
        )


def _empty(folder: Path) -> None:
    for entry in folder.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()


def _flush(folder: Path) -> None:
    for path in [*folder.rglob("*"), folder]:
        handle = os.open(path, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _carry_over(old: Path, new: Path) -> None:
    for entry in old.iterdir():
        kept = new / entry.name
        if kept.exists():
            continue
        if entry.is_dir() and not entry.is_symlink():
            shutil.copytree(entry, kept, symlinks=True)
        else:
            shutil.copy2(entry, kept, follow_symlinks=False)


def _exchange(first: Path, second: Path) -> None:
    """Swap two folders: in one step where the system can, else with a moment's gap."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    paths = (_CURRENT_FOLDER, os.fsencode(first), _CURRENT_FOLDER, os.fsencode(second))
    if swap is None or swap(*paths, _RENAME_EXCHANGE) != 0:
        aside = first.with_suffix(".old")
        shutil.rmtree(aside, ignore_errors=True)
        second.rename(aside)
        first.rename(second)
        aside.rename(first)
