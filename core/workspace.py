"""An output folder while a long command is at work in it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from clipglot.core.errors import InputError, some, writing
from clipglot.core.storage import MANIFEST, SCRATCH_FILES, digest, read_json, read_manifest, write_json

UNFINISHED = ".unfinished"


@contextmanager
def locked(out: Path) -> Iterator[Path]:
    """Hold `out` against other commands, and yield its scratch folder."""
    scratch = out / UNFINISHED
    scratch.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(scratch / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another command is writing to {out}. Wait, or choose another --out.") from None
    try:
        yield scratch
    finally:
        with suppress(OSError):  # the folder stays if it holds work to resume
            (scratch / "lock").unlink(missing_ok=True)
            scratch.rmdir()
        lock.release()


def refuse_other_work(out: Path, ours: str = UNFINISHED) -> None:
    """`ours` matches what a killed run of the same command may have left."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file. Choose a new or empty folder.")
    if names := sorted(
        p.name for p in out.glob("*") if not any(map(p.match, (UNFINISHED, SCRATCH_FILES, ours)))
    ):
        raise InputError(f"--out {out} holds other work ({some(names)}). Choose a new or empty folder.")


class Workspace:
    """The output folder of one training run, known by the inputs and settings that decide its result."""

    def __init__(self, out: Path, settings: dict[str, Any]) -> None:
        self.out, self.scratch = out, out / UNFINISHED
        self.settings = {name: digest(value) for name, value in settings.items()}
        self.run = digest(self.settings)

    @property
    def finished(self) -> bool:
        return read_manifest(self.out).get("run") == self.run

    def check(self) -> None:
        """Accept only a new folder, or one that this same run has written to."""
        if self.finished:
            return shutil.rmtree(self.scratch, ignore_errors=True)  # if it was killed at its very end
        if not (self.scratch / "settings.json").exists():
            return refuse_other_work(self.out)
        earlier = read_json(self.scratch / "settings.json", f"delete {self.scratch} to start again")
        changed = [name for name, value in self.settings.items() if earlier.get(name) != value]
        if changed and any(self.scratch.rglob("checkpoint.safetensors")):
            raise InputError(
                f"--out {self.out} holds an unfinished run that differs in {some(changed)}. "
                "Repeat that command to resume it, or choose another --out."
            )
        if changed:
            refuse_other_work(self.out)

    @contextmanager
    def held(self) -> Iterator[None]:
        with locked(self.out):
            if self.finished:
                raise InputError(f"Another command has just written this very result to {self.out}.")
            self.check()
            write_json(self.scratch / "settings.json", self.settings)
            yield
            shutil.rmtree(self.scratch, ignore_errors=True)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield a folder whose contents then move into `out`.

        Renaming the folder itself would fail where `out` is a mount point. Instead the files that loaders
        look for move last, so that none of them opens half a model.
        """
        staged = self.scratch / "staged"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        try:
            with writing(self.out):
                yield staged
                for path in filter(Path.is_file, staged.rglob("*")):
                    path.chmod(staged.stat().st_mode & 0o666)  # safetensors ignores the umask
                    with path.open("rb+") as file:
                        os.fsync(file.fileno())
        except OSError:
            shutil.rmtree(staged)  # it may be what filled the disk
            raise
        for path in sorted(
            staged.iterdir(), key=lambda p: (p.name == MANIFEST, p.name.endswith("config.json"))
        ):
            if path.is_dir():
                shutil.rmtree(self.out / path.name, ignore_errors=True)
            path.replace(self.out / path.name)
