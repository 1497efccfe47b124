"""Upload a student or an adapter to the Hugging Face Hub, with a card. The repo is private unless you ask."""

from dataclasses import dataclass
from pathlib import Path

from clipglot.core.options import Options, option


@dataclass(frozen=True, kw_only=True)
class Arguments(Options):
    folder: Path = option(..., "the student or adapter", positional=True)
    repo_id: str = option(..., "owner/name", positional=True)
    public: bool = option(False, "make a new repo public, or write to one that is")
    base_model: str | None = option(None, "Hub name of an adapter's student, if it was trained from a folder")
    dry_run: bool = option(False, "show the card and the files, and upload nothing")


def run(arguments: Arguments) -> None:
    from clipglot.deploy.publish import publish

    publish(**vars(arguments))
