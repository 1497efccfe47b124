"""A table of English captions to a pairs file."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from clipglot.core.cache import TextCache
from clipglot.core.caption_files import read_caption_files
from clipglot.core.columns import language_tags
from clipglot.core.console import log, progress_bar
from clipglot.core.encoder import weights_identity
from clipglot.core.hardware import use_whole_cpu
from clipglot.core.storage import replacing, require_new_file
from clipglot.distill.translator import Translator


def translate(
    *,
    files: Sequence[str],
    languages: Sequence[str],
    model: str,
    out: Path,
    batch_size: int,
    beams: int,
    encoding: str | None,
) -> None:
    """Cells that are already filled are kept. Each batch is cached, so a killed command goes on where it was."""
    require_new_file(out, ".jsonl")
    tags, tables = (
        [tag for tag in language_tags(languages) if tag != "en"],
        read_caption_files(files, encoding),
    )
    for table in tables:
        table.require_language("en")
    rows = [row for table in tables for row in table.rows]
    use_whole_cpu()
    translator = Translator(model)
    identity = weights_identity(translator.model, beams)
    prefixes = {tag: translator.steering(tag) for tag in tags}

    def batch(tag: str, texts: list[str]) -> list[bytes]:
        return [text.encode() for text in translator.translate(texts, tag, beams)]

    for tag in prefixes:
        lacking = [row.texts for row in rows if "en" in row.texts and tag not in row.texts]
        english = sorted({texts["en"] for texts in lacking}, key=lambda text: (len(text), text))
        cache, made = TextCache("translations", f"{identity}-{tag}"), dict[str, bytes]()
        with progress_bar(f"Into {tag}", len(english), unit=" sentences") as bar:
            for part in (english[start : start + batch_size] for start in range(0, len(english), batch_size)):
                made |= zip(part, cache.values(part, partial(batch, tag)), strict=True)
                bar.update(len(part))
        for texts in lacking:
            texts[tag] = made[texts["en"]].decode()
    ids = ({"id": row.ids[0] if len(row.ids) == 1 else row.ids} if row.ids else {} for row in rows)
    lines = (
        json.dumps(item | row.texts, ensure_ascii=False) + "\n" for item, row in zip(ids, rows, strict=True)
    )
    with replacing(out, new=True) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(lines)
    log.info("Wrote %d rows to %s.", len(rows), out)
