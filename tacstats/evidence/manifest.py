"""The lock on a study folder: manifest.json and SHA256SUMS."""

import hashlib
import json
import platform
import re
from importlib import metadata
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from tacstats.errors import InputError
from tacstats.evidence.staging import write_file

FORMAT_VERSION = 1
PROTOCOL, MANIFEST, SUMS, RESULTS = "protocol.toml", "manifest.json", "SHA256SUMS", "results"
RESULTS_FILE = "results.json"

_LIBRARIES = ("tacstats", "numpy", "scipy", "pandas", "pyarrow", "duckdb", "statsmodels")
_SUM_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Simulator(_Record):
    """The code that produced a study's tables."""

    version: str
    source_hash: str
    policies: dict[str, str] = {}  # Users' policies by name. A record only: never imported.


class Counts(_Record):
    """Fights really played for admission and for learning, and those looked up in a table."""

    admission_fights: int = 0
    learning_fights: int = 0
    cached_fights: int = 0
    steps: int = 0


class Manifest(_Record):
    """What was locked, and by which versions."""

    format_version: int
    protocol_sha256: str
    development: bool
    simulator: Simulator | None
    counts: Counts | None
    versions: dict[str, str]
    files: dict[str, str]  # SHA-256 by path within the folder.


def file_hash(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def evidence_files(folder: Path) -> list[str]:
    """The paths that a lock covers: all but results/, hidden files and the lock's own."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(
        path.as_posix()
        for path in paths
        if path.parts[0] not in (RESULTS, MANIFEST, SUMS)
        and not any(part.startswith(".") for part in path.parts)
    )


def seal(
    folder: Path,
    *,
    development: bool = False,
    simulator: Simulator | None = None,
    counts: Counts | None = None,
    files: list[str] | None = None,
) -> Manifest:
    """Lock `files` (by default, all evidence in the folder) as they are now."""
    hashes = {name: file_hash(folder / name) for name in files or evidence_files(folder)}
    versions = {name: metadata.version(name) for name in _LIBRARIES}
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        protocol_sha256=hashes[PROTOCOL],
        development=development,
        simulator=simulator,
        counts=counts,
        versions={"python": platform.python_version(), **versions},
        files=hashes,
    )
    content = f"{manifest.model_dump_json(indent=2)}\n".encode()
    listed = {**hashes, MANIFEST: hashlib.sha256(content).hexdigest()}
    write_file(folder / SUMS, "".join(f"{listed[n]}  {n}\n" for n in sorted(listed)).encode())
    write_file(folder / MANIFEST, content)
    return manifest


def read_manifest(folder: Path) -> Manifest | None:
    """The folder's manifest, or None when it is not locked."""
    path = folder / MANIFEST
    if not path.exists():
        return None
    try:
        document = json.loads(path.read_bytes())
        check_format(document, path)
        return Manifest.model_validate(document)
    except InputError:
        raise
    except (ValueError, ValidationError, RecursionError, OSError):
        raise InputError(
            f"{path} is damaged or is not a tacstats manifest. Restore it from a good copy."
        ) from None


def check_format(document: object, path: Path) -> None:
    """Refuse a stored document that a later release wrote."""
    version = document.get("format_version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this tacstats reads up to version "
            f"{FORMAT_VERSION}. Upgrade tacstats; the folder is untouched."
        )


def lock_breaches(folder: Path, manifest: Manifest | None, tables: list[Path]) -> list[str]:
    """Every way in which a folder differs from its lock. `tables` must all be covered by it."""
    if not (folder / SUMS).is_file():
        return [f"{SUMS} is missing"] if manifest else []
    if manifest is None:
        return [f"{MANIFEST} is missing"]
    lines = (folder / SUMS).read_text(encoding="utf-8", errors="replace").splitlines()
    matches = [_SUM_LINE.fullmatch(line) for line in lines if line]
    if not all(matches):
        return [f"{SUMS} is damaged"]
    listed = {match[2].removeprefix("./"): match[1] for match in matches if match}
    present = {*evidence_files(folder), MANIFEST}
    needed = {PROTOCOL, MANIFEST, *manifest.files}
    needed.update(table.relative_to(folder).as_posix() for table in tables)
    breaches = [f"{name} is not in {SUMS}" for name in sorted(needed - listed.keys())]
    for name, expected in listed.items():
        if name not in present:
            breaches.append(f"{name} is missing")
        elif file_hash(folder / name) != expected:
            breaches.append(f"{name} has changed")
        elif name != MANIFEST and manifest.files.get(name) != expected:
            breaches.append(f"{name} differs from its hash in {MANIFEST}")
    if not breaches and listed[PROTOCOL] != manifest.protocol_sha256:
        breaches.append(f"{PROTOCOL} differs from the protocol hash in {MANIFEST}")
    return breaches
