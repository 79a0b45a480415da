"""Finished batches, kept in the staging folder so that an interrupted run can resume."""

import shutil
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from tacstats.simulation.columns import Tables


class Checkpoints:
    """The batches of one run. `identity` is a hash of all that their contents depend on."""

    def __init__(self, stage: Path, identity: str) -> None:
        self._folder = stage / f".batches-{identity}"
        for entry in stage.iterdir():
            if entry.is_dir() and entry != self._folder:
                shutil.rmtree(entry)
            elif entry != self._folder:
                entry.unlink()
        self._folder.mkdir(exist_ok=True)

    def save(self, name: str, tables: Tables) -> None:
        """Keep a batch."""
        arrays = {
            f"{table}/{column}": values
            for table, columns in tables.items()
            for column, values in columns.items()
        }
        partial = self._folder / "partial.npz"
        np.savez(partial, **arrays)  # type: ignore[arg-type]
        partial.replace(self._path(name))

    def load(self, name: str) -> Tables:
        """A batch that is kept."""
        tables: Tables = {}
        with np.load(self._path(name), allow_pickle=False) as arrays:
            for key in arrays.files:
                table, column = key.split("/")
                tables.setdefault(table, {})[column] = arrays[key]
        return tables

    def has(self, name: str) -> bool:
        """Whether a batch is kept whole. Its checksums show one that a power cut damaged."""
        try:
            with ZipFile(self._path(name)) as archive:
                return archive.testzip() is None
        except (FileNotFoundError, BadZipFile, EOFError):
            return False

    def discard(self) -> None:
        """Remove all batches."""
        shutil.rmtree(self._folder)

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.npz"
