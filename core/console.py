"""How commands talk to the terminal."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from clipglot.core.errors import InputError

log = logging.getLogger("clipglot")


def run_command(command: Callable[[], int | None]) -> None:
    """Run with messages on standard error. A fault of the input ends in its message, not a traceback."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks a script
    # Imports and tables make millions of objects that last. Scanning them for cycles slows every start.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    try:
        status = command()
    except BrokenPipeError:
        status = 141
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        status = 2
    except KeyboardInterrupt:
        print("Stopped. Run the same command to continue.", file=sys.stderr)
        status = 130
    if status:
        sys.exit(status)


def progress_bar(label: str, total: float, **style: Any) -> Any:
    """Redrawn often on a terminal and seldom in a log file. Silent in library use and for quick jobs."""
    from tqdm import tqdm

    interval = 0.3 if sys.stderr.isatty() else 20
    hidden = not log.isEnabledFor(logging.INFO)
    return tqdm(desc=label, total=total, disable=hidden, mininterval=interval, miniters=0, delay=1, **style)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*headers, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(Text, row))  # as Text, brackets in a name are not markup
    Console(width=None if sys.stdout.isatty() else 250).print(table)
