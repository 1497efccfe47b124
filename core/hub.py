"""From a model's name to a folder on disk."""

import re
from pathlib import Path

from clipglot.core.errors import InputError, reading
from clipglot.core.storage import MANIFEST
from clipglot.core.workspace import UNFINISHED

_HUB_NAME = re.compile(r"(?P<repo>(\w[\w.-]*/)?\w[\w.-]*)(@(?P<revision>[\w./-]+))?")
_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*", "checkpoint-*/*"]


def lasting_name(name: str | Path) -> str:
    """A name that finds the same model from any working directory."""
    return str(Path(name).resolve()) if Path(name).exists() else str(name)


def model_folder(name: str | Path, *, weights: bool = True) -> Path:
    """A folder as it is, or the download of the Hub repo `owner/name[@revision]`."""
    path = Path(name)
    if path.is_dir():
        if (path / UNFINISHED).exists() and not (path / MANIFEST).exists():
            raise InputError(f"{name} holds an unfinished run. Repeat its command to finish it.")
        return path
    if not (match := _HUB_NAME.fullmatch(str(name))):
        raise InputError(f"{name} is neither a model folder nor a Hub name.")
    from huggingface_hub import snapshot_download

    def fetch(patterns: list[str]) -> Path:
        repo, revision = match["repo"], match["revision"]
        return Path(
            snapshot_download(
                repo, revision=revision, allow_patterns=patterns, ignore_patterns=_OTHER_RUNTIMES
            )
        )

    with reading(f"{name}, which is no folder here, from the Hub"):
        folder = fetch([*_SMALL_FILES, "*.safetensors"] if weights else _SMALL_FILES)
        # Most repos hold their weights twice, so the older form is fetched only where it is the only one.
        bare = [
            file.parent for file in folder.rglob("config.json") if not any(file.parent.glob("*.safetensors"))
        ]
        wanted = [part for part in bare if "Pooling" not in part.name and "Normalize" not in part.name]
        if weights and wanted:
            fetch([(part.relative_to(folder) / "pytorch_model*.bin").as_posix() for part in wanted])
    return folder
