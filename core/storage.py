"""Versioned manifests, and files that appear whole or not at all."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash

from clipglot.core.errors import InputError, reading

FORMAT_VERSION = 1
MANIFEST = "clipglot.json"


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "clipglot"
    return Path(os.environ.get("CLIPGLOT_CACHE") or default)


def digest(value: object) -> str:
    """A short identity for anything that JSON can hold."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True, default=str).encode())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` once the block has filled it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def require_new_file(path: Path, suffix: str) -> None:
    if path.suffix != suffix or path.exists():
        raise InputError(f"--out {path} must be a new file whose name ends in {suffix}.")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    with reading(path):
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
