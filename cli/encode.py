"""Turn sentences into unit-length vectors: as JSON Lines on standard output, or in a .npy file."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clipglot.core.errors import InputError, reading
from clipglot.core.options import ADAPTER_HELP, ENCODING_HELP, TOKENIZER_HELP, Options, option


@dataclass(frozen=True, kw_only=True)
class Arguments(Options):
    texts: Sequence[str] = option((), "sentences (default: the lines of standard input)", positional=True)
    model: str = option(..., "Hub name or folder")
    adapter: Sequence[str] = option((), ADAPTER_HELP)
    file: str | None = option(None, "a .txt file with one sentence a line, or a table of captions")
    language: str | None = option(None, "the table's column, if it has several")
    out: Path | None = option(None, "new .npy file, with one row for each sentence")
    tokenizer: str | None = option(None, TOKENIZER_HELP)
    encoding: str | None = option(None, ENCODING_HELP)


def _sentences(arguments: Arguments) -> Sequence[str]:
    from clipglot.core.caption_files import read_captions
    from clipglot.core.columns import language_tags
    from clipglot.core.plaintext import lines_of

    if arguments.texts and arguments.file:
        raise InputError("Give sentences or --file, not both.")
    if arguments.file and not arguments.file.lower().endswith(".txt"):
        table = read_captions(arguments.file, arguments.encoding)
        if not arguments.language and len(table.languages) > 1:
            raise InputError(
                f"{table.source} has the columns {', '.join(table.languages)}. Choose a --language."
            )
        language = (language_tags([arguments.language]) if arguments.language else table.languages)[0]
        table.require_language(language)
        return table.column(language)
    if arguments.texts:
        return arguments.texts
    with reading(arguments.file or "standard input"):
        lines = lines_of(Path(arguments.file), arguments.encoding) if arguments.file else sys.stdin
        return list(filter(None, map(str.strip, lines)))


def run(arguments: Arguments) -> None:
    import numpy as np

    import clipglot
    from clipglot.core.storage import replacing, require_new_file

    if arguments.out:
        require_new_file(arguments.out, ".npy")
    if not (texts := _sentences(arguments)):
        raise InputError("There are no sentences to encode.")
    vectors = clipglot.load(arguments.model, arguments.adapter, tokenizer=arguments.tokenizer).encode(texts)
    if arguments.out:
        with replacing(arguments.out, new=True) as scratch:
            np.save(scratch, vectors)
        return
    for text, vector in zip(texts, vectors, strict=True):
        print(json.dumps({"text": text, "vector": vector.tolist()}, ensure_ascii=False))
