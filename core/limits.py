"""The largest inputs. Each is checked before the work begins."""

from pathlib import Path

from clipglot.core.errors import InputError

HELD_BYTES = 500_000_000  # a table that is read whole takes about ten times its size in memory
STREAMED_BYTES = 4_000_000_000
SCORES = 10**12  # queries times videos; two cores need about two hours for a model


def require_size(source: str | Path, most: int) -> None:
    if Path(source).is_file() and (size := Path(source).stat().st_size) > most:
        raise InputError(
            f"{source} has {size / 1e6:,.0f} MB, and the limit for it is {most / 1e6:,.0f} MB. "
            f"Use a part of it. Only pairs in JSON Lines, CSV, Parquet or text may have {STREAMED_BYTES / 1e6:,.0f} MB."
        )
