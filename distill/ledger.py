"""What one pass over a file of captions leaves in memory: hashes, and the numbers of texts that went to disk."""

from array import array
from collections.abc import Callable

import numpy as np
import xxhash

from clipglot.core.captions import CaptionStream, require_id
from clipglot.core.disk import TextFile

NONE = -1


def _hash(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode()) >> 1


class Ledger:
    """A mention is an item with its row's English. An example is a text to learn, and belongs to a mention."""

    def __init__(
        self, stream: CaptionStream, is_wanted: Callable[[str], bool], texts: TextFile, needs_ids: bool
    ) -> None:
        self.source, self.needs_ids, self.first_ids = stream.source, needs_ids, tuple[str, ...]()
        self.languages: dict[str, int] = {}  # each with its number
        self.paired: set[str] = set()  # the languages that share a row with English
        mentions, examples, nameless = array("q"), array("q"), texts.add("")
        for row in stream.rows:
            if needs_ids:
                require_id(self.source, row)
            self.first_ids = self.first_ids or row.ids
            if twin := row.texts.get("en", ""):
                self.paired.update(row.texts)
            english = (_hash(twin), texts.add(twin)) if twin else (NONE, NONE)
            # Without an id, the translations of one English sentence are one item.
            for name in row.ids or [""]:
                item = _hash(f"{name}\0{'' if name else twin}")
                mentions.extend((item, texts.add(name) if name else nameless, *english))
            for tag, text in row.texts.items():
                language = self.languages.setdefault(tag, len(self.languages))
                if is_wanted(tag):
                    key = _hash(f"{item}\0{twin}\0{tag}\0{text}")
                    number = english[1] if tag == "en" else texts.add(text)
                    examples.extend((key, number, language, len(mentions) // 4 - 1))
        # Rows of (item's hash, id's text, English's hash, English's text) and (hash, text, language, mention).
        self.mentions, self.examples = (np.array(flat).reshape(-1, 4) for flat in (mentions, examples))
