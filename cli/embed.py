"""Embed videos into a gallery. Only new and changed files are read; the status is 1 if any is broken."""

from clipglot.video.embed_options import EmbedOptions as Arguments


def run(arguments: Arguments) -> int:
    from clipglot.video.embed import embed

    return int(bool(embed(arguments)))
