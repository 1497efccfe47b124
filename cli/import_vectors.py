"""Make a gallery of vectors that you already have, and record whose space they are in."""

from dataclasses import dataclass
from pathlib import Path

from clipglot.core.options import TOKENIZER_HELP, Options, option


@dataclass(frozen=True, kw_only=True)
class Arguments(Options):
    file: Path = option(..., ".npz with ids and vectors, or with ids, frames and offsets", positional=True)
    teacher: str = option(..., "the model whose text tower searches these vectors")
    out: Path = option(..., "new folder")
    tokenizer: str | None = option(None, TOKENIZER_HELP)


def run(arguments: Arguments) -> None:
    import dataclasses

    from clipglot.core.gallery import DATA_FOLDERS, open_gallery, save_gallery
    from clipglot.core.space import Space
    from clipglot.core.workspace import locked, refuse_other_work
    from clipglot.video.teacher import load_text_encoder

    refuse_other_work(arguments.out, ours=DATA_FOLDERS)
    gallery, teacher = (
        open_gallery(arguments.file),
        load_text_encoder(arguments.teacher, arguments.tokenizer),
    )
    gallery.require_teacher(teacher)
    space = Space.of(teacher)
    with locked(arguments.out):
        refuse_other_work(arguments.out, ours=DATA_FOLDERS)
        save_gallery(
            dataclasses.replace(gallery, space=space, facts={"teacher": space.teacher}), arguments.out
        )
