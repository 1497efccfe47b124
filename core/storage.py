"""Versioned manifests, and files that appear whole or not at all."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import xxhash
from more_itertools import chunked

from clipglot.core.errors import InputError, reading, writing

FORMAT_VERSION = 1
MANIFEST = "clipglot.json"
SCRATCH_FILES = ".[0-9]*.part.*"  # what a command leaves if it is killed while `replacing` a file


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "clipglot"
    return Path(os.environ.get("CLIPGLOT_CACHE") or default)


def digest(value: object) -> str:
    """A short identity for anything that JSON can hold."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True, default=str).encode())


def digest_lists(lists: Iterable[Iterable[object]]) -> str:
    """The `digest` of a list of lists that are too long to hold."""
    state = xxhash.xxh3_128()
    for number, values in enumerate(lists):
        state.update(b"], [" if number else b"[[")
        for turn, part in enumerate(chunked(values, 8192)):
            state.update(b", " * bool(turn) + json.dumps(part)[1:-1].encode())
    state.update(b"]]")
    return state.hexdigest()


@contextmanager
def replacing(path: Path, *, new: bool = False) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` once the block has filled it."""
    scratch = path.with_name(f".{os.getpid()}.part.{path.name}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        if new and path.exists():
            raise InputError(f"Another command has just written {path}. Choose another --out.")
        scratch.replace(path)
    finally:
        with suppress(OSError):
            scratch.unlink()


def require_new_file(path: Path, suffix: str) -> None:
    if path.suffix != suffix or path.exists():
        raise InputError(f"--out {path} must be a new file whose name ends in {suffix}.")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path, remedy: str = "") -> Any:
    with reading(f"{path} ({remedy})" if remedy else path):
        return json.loads(path.read_bytes())


def stamped(kind: str, fields: dict[str, Any]) -> dict[str, Any]:
    stamp = {"kind": kind, "format_version": FORMAT_VERSION}
    return stamp | fields | stamp


def write_manifest(folder: Path, kind: str, fields: dict[str, Any]) -> None:
    write_json(folder / MANIFEST, stamped(kind, fields))


def read_manifest(folder: Path, *kinds: str) -> dict[str, Any]:
    """The folder's manifest, or an empty one if clipglot did not write the folder."""
    if not (folder / MANIFEST).is_file():
        return {}
    manifest = read_json(folder / MANIFEST)
    with reading(folder / MANIFEST):
        kind, version = manifest["kind"], manifest["format_version"]
        if version > FORMAT_VERSION:
            raise InputError(f"{folder} has format version {version}. Upgrade clipglot to open it.")
    if kinds and kind not in kinds:
        raise InputError(f"{folder} holds a clipglot {kind}, where a {' or '.join(kinds)} is needed.")
    return manifest
