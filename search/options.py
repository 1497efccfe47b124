"""The options that `clipglot search` and `clipglot serve` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from clipglot.core.options import ADAPTER_HELP, ENCODING_HELP, Options, option

if TYPE_CHECKING:
    from clipglot.search.searcher import Searcher

BANK_HELP = "typical queries for hubness correction: a table of captions, or a student (default: the model's)"


@dataclass(frozen=True, kw_only=True)
class SearcherOptions(Options):
    gallery: Path = option(..., "gallery folder, or .npz with ids and vectors")
    model: str = option(..., "a student or export: Hub name or folder")
    adapter: Sequence[str] = option((), ADAPTER_HELP)
    block_list: Path | None = option(None, "ids never to return: a .txt file, or a table with an id column")
    hubness: bool = option(True, "correct for clips that score high for every query")
    bank: str | None = option(None, BANK_HELP)
    encoding: str | None = option(None, ENCODING_HELP)

    def searcher(self, serving: bool = False) -> "Searcher":
        from clipglot.search.filters import read_block_list
        from clipglot.search.searcher import Searcher

        blocked = read_block_list(self.block_list, self.encoding) if self.block_list else ()
        return Searcher(
            self.gallery,
            self.model,
            self.adapter,
            blocked=blocked,
            hubness=self.hubness,
            bank=self.bank,
            serving=serving,
        )
