"""Find the clips that match a sentence or another video, or the texts that match a video."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from clipglot.core.console import print_table
from clipglot.core.errors import InputError
from clipglot.core.options import option
from clipglot.search.options import SearcherOptions

if TYPE_CHECKING:
    from clipglot.search.searcher import Hit


@dataclass(frozen=True, kw_only=True)
class Arguments(SearcherOptions):
    query: Sequence[str] = option((), "the sentence", positional=True)
    video: str | None = option(None, "a video file or a clip's id, in place of a sentence")
    texts: str | None = option(None, "with --video: a table of captions to search in place of the gallery")
    k: int = option(10, "how many hits", low=1)
    where: Sequence[str] = option((), "COLUMN=VALUE conditions on the clips' metadata")
    explain: bool = option(False, "show the best frames, and the words that mattered")
    cut: Path | None = option(None, "new .mp4 file for the first hit's best span")
    json: bool = option(False, "print JSON Lines")


def _span(hit: "Hit") -> tuple[float | None, float | None]:
    return (hit.moment.start, hit.moment.end) if hit.moment else (hit.start, hit.end)


def _cells(hit: "Hit") -> list[str]:
    frames = ", ".join(f"{at:.1f}" for at in hit.moment.best_frames) if hit.moment else ""
    words = " ".join(
        word for word, effect in sorted(hit.words or (), key=lambda pair: -pair[1])[:4] if effect > 0
    )
    return [
        hit.id,
        f"{hit.score:.3f}",
        *("" if at is None else f"{at:.1f}" for at in _span(hit)),
        frames,
        words,
    ]


def _show(arguments: Arguments, headers: list[str], rows: list[list[str]], records: list[dict]) -> None:
    if not arguments.json:
        return print_table(headers, (row[: len(headers)] for row in rows))
    for record in records:
        print(json.dumps(record, ensure_ascii=False))


def run(arguments: Arguments) -> None:
    from clipglot.core.caption_files import read_captions
    from clipglot.search.filters import parse_where
    from clipglot.search.library import best_texts

    if bool(arguments.query) == bool(arguments.video) or (arguments.texts and not arguments.video):
        raise InputError("Give a sentence, or --video. --texts goes with --video.")
    where, searcher = parse_where(arguments.where), arguments.searcher()
    if arguments.video and arguments.texts:
        texts = read_captions(arguments.texts, arguments.encoding).texts()
        best = best_texts(searcher.video_vector(arguments.video), texts, searcher.encoder, arguments.k)
        rows = [[text, f"{score:.3f}"] for text, score in best]
        return _show(
            arguments, ["Text", "Score"], rows, [{"text": text, "score": score} for text, score in best]
        )
    if arguments.video:
        hits = searcher.search_video(arguments.video, arguments.k, where=where)
    else:
        (hits,) = searcher.search(
            " ".join(arguments.query), arguments.k, where=where, explain=arguments.explain
        )
    headers = ["Clip", "Score", "From", "To"] + ["Best frames", "Words"] * arguments.explain
    _show(arguments, headers, list(map(_cells, hits)), list(map(dataclasses.asdict, hits)))
    if arguments.cut:
        from clipglot.video.cut import cut

        if not (hits and hits[0].path):
            raise InputError("There is nothing to cut: the gallery knows no file for the first hit.")
        cut(Path(hits[0].path), *_span(hits[0]), arguments.cut)
