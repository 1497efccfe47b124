"""Faults that the user can put right."""

import errno
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_REFUSALS = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]
_DISK_FAULT = re.compile("|".join([*_REFUSALS, r"\d+ requested and \d+ written"]))  # the last is NumPy's


class InputError(ValueError):
    """A file, model or option cannot be used. The message names the cause and the remedy."""


@contextmanager
def reading(what: object) -> Iterator[None]:
    """Blame `what` for any failure of a library that parses it: each raises its own exception types."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = (str(error).strip().splitlines() or [""])[0]
        raise InputError(f"Cannot read {what}: {type(error).__name__}: {cause}") from error


@contextmanager
def writing(what: object) -> Iterator[None]:
    """Name `what` in a disk's refusal. Libraries in Rust and C++ report one with exception types of their own."""
    try:
        yield
    except Exception as error:
        if not (found := _DISK_FAULT.search(str(error))) or str(error).startswith("Cannot write"):
            raise
        cause = found[0] if found[0] in _REFUSALS else "the disk is full"
        raise OSError(f"Cannot write {what}: {cause}. Make room, and run the command again.") from error


def some(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, quoted, and how many more there are."""
    listed = [repr(str(name)) for name in names]
    rest = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the import of an optional part."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error.name} is not installed. Install clipglot with its extra [{extra}]."
        ) from error
