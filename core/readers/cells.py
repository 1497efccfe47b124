"""What every reader of tables gives, and how a cell becomes text."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from clipglot.core.errors import InputError, some

# Says which column a header stands for, or None if the caller has no use for it.
ColumnNamer = Callable[[str], str | None]
Records = Iterator[tuple[int, Mapping[str, Any]]]  # each with its row number


def cell_texts(value: Any) -> list[str]:
    if isinstance(value, list):
        return [text for part in value for text in cell_texts(part)]
    if value is None or value != value:
        return []
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # JSON can hold half an emoji, which no tokenizer takes.
    text = str(value).replace("\0", "").encode(errors="ignore").decode().strip()
    return [text] if text else []


def no_header(source: object, found: Iterable[object]) -> InputError:
    return InputError(
        f"{source} has no known column: found {some(str(name)[:40] for name in found)}. "
        "Name the columns in a header row, for example id, en, zh."
    )
