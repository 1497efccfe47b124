"""Any text encoder, by Hub name, folder or checkpoint file."""

from pathlib import Path

from clipglot.core.encoder import TextEncoder
from clipglot.core.errors import InputError, reading
from clipglot.core.hub import model_folder
from clipglot.core.models.chinese_clip import read_chinese_clip, read_cn_clip
from clipglot.core.models.mclip import read_mclip
from clipglot.core.models.modules import read_modules
from clipglot.core.models.parts import read_weights
from clipglot.core.models.plain import read_plain
from clipglot.core.record import StudentRecord
from clipglot.core.storage import read_json, read_manifest


def load_encoder(model: str | Path, tokenizer: str | None = None) -> TextEncoder:
    """The encoder, on the CPU. `tokenizer` serves checkpoint files, which hold none."""
    name, path = str(model), Path(model)
    with reading(f"the model {name}"):
        if path.is_file():
            weights = read_weights(path)
            if "bert.embeddings.word_embeddings.weight" not in weights or "text_projection" not in weights:
                raise InputError(f"{name} is no checkpoint that clipglot knows. Give the model's folder.")
            return read_cn_clip(path, weights, tokenizer)
        folder = model_folder(name)
        manifest = read_manifest(folder, "student", "teacher")
        if (folder / "modules.json").exists() or manifest.get("kind") == "student":
            encoder = read_modules(name, folder)
            encoder.record = StudentRecord.read(folder, manifest) if manifest else None
            return encoder
        if not (folder / "config.json").exists():
            raise InputError(f"{name} holds no model: it has neither config.json nor modules.json.")
        config = read_json(folder / "config.json")
        if "modelBase" in config:
            return read_mclip(name, folder, config)
        if config.get("model_type") == "chinese_clip":
            return read_chinese_clip(name, folder)
        return read_plain(name, folder)
