"""Running an export, with ONNX Runtime and tokenizers and without PyTorch."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import tokenizers

from clipglot.adapters.stored import Adapter, Matrices, read_adapter
from clipglot.core.errors import needing, reading
from clipglot.core.query_encoder import text_list
from clipglot.core.record import StudentRecord

GRAPH_FILE, TOKENIZER_FILE = "model.onnx", "tokenizer.json"
_MANY, _QUEUED = 128, 1024  # texts; fewer than the first do not repay a second session


class ExportedEncoder:
    batches = False

    def __init__(self, name: str, folder: Path, facts: dict[str, Any], serving: bool = False) -> None:
        """One query is quickest on several cores. Of many, and when `serving`, each is better off on its own."""
        self.name, self.folder, self.facts = name, folder, facts
        self.cores, self.serving = joblib.cpu_count(only_physical_cores=True), serving
        self.pool = ThreadPoolExecutor(self.cores)
        with reading(f"the export {name}"):
            self.session = self._open(1 if serving else min(4, self.cores))
            self.tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        self.width, self.identity = facts["width"], facts["student"]
        self.record = StudentRecord.read(folder, facts) if facts.get("teacher") else None

    def _open(self, threads: int) -> Any:
        with needing("onnx"):
            import onnxruntime
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads, settings.log_severity_level = threads, 3
        return onnxruntime.InferenceSession(self.folder / GRAPH_FILE, settings, ["CPUExecutionProvider"])

    @cached_property
    def _one_core_session(self) -> Any:
        return self.session if self.serving or self.cores == 1 else self._open(1)

    def own_adapters(self) -> list[Adapter]:
        return [read_adapter(self.folder / entry["folder"]) for entry in self.facts["adapters"]]

    def encode(self, texts: str | Sequence[str]) -> np.ndarray:
        return self.encode_with(text_list(texts), ())

    def encode_with(self, texts: Sequence[str], loras: Sequence[Matrices]) -> np.ndarray:
        """One text at a time: int8 scales are set by the whole input, so in a batch queries would sway each other."""
        feeds: dict[str, np.ndarray] = {}
        for layer in loras[0] if loras else ():
            downs, ups = zip(*(matrices[layer] for matrices in loras), strict=True)
            feeds |= {f"{layer}.lora_A": _joined(downs, 0), f"{layer}.lora_B": _joined(ups, 1)}

        side_by_side = self.serving or len(texts) >= _MANY
        session = self._one_core_session if side_by_side else self.session

        def vector(text: str) -> np.ndarray:
            ids = np.array([self.tokenizer.encode(self.facts["prompt"] + text).ids], np.int64)
            return session.run(None, {"input_ids": ids, "attention_mask": np.ones_like(ids)} | feeds)[0]

        vectors = np.empty((len(texts), self.width), np.float32)
        for start in range(0, len(texts), _QUEUED):
            part = texts[start : start + _QUEUED]
            found = self.pool.map(vector, part) if side_by_side else map(vector, part)
            vectors[start : start + _QUEUED] = np.concatenate(list(found))
        return vectors


def _joined(matrices: Sequence[np.ndarray], axis: int) -> np.ndarray:
    """Several LoRAs are one of their summed rank."""
    return matrices[0] if len(matrices) == 1 else np.concatenate(matrices, axis)
