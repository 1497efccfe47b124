"""What a student remembers of its teacher and its training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from clipglot.core.centring import Centring
from clipglot.core.errors import reading
from clipglot.core.overlap import Seen
from clipglot.core.space import Space
from clipglot.core.storage import write_manifest

SPACE_FILE = "space.safetensors"
SEEN_FILE = "trained_on.safetensors"


@dataclass(frozen=True)
class StudentRecord:
    space: Space
    centring: Centring  # what was done to the teacher's vectors before the student learnt them
    bank: np.ndarray  # (K, D) typical queries, for hubness correction
    seen: Seen | None  # None where the student was shared without it
    facts: dict[str, Any]
    tokens: np.ndarray  # those that its training sentences used

    def write(self, folder: Path) -> None:
        arrays = {"probes": self.space.probes, "bank": self.bank, "tokens": self.tokens} | vars(self.centring)
        safetensors.numpy.save_file(arrays, folder / SPACE_FILE)
        if self.seen:
            safetensors.numpy.save_file(vars(self.seen), folder / SEEN_FILE)
        write_manifest(folder, "student", {"teacher": self.space.teacher} | self.facts)

    @classmethod
    def read(cls, folder: Path, manifest: dict[str, Any]) -> "StudentRecord":
        with reading(folder / SPACE_FILE):
            arrays = safetensors.numpy.load_file(folder / SPACE_FILE)
        with reading(folder / SEEN_FILE):
            seen = (
                Seen(**safetensors.numpy.load_file(folder / SEEN_FILE))
                if (folder / SEEN_FILE).exists()
                else None
            )
        space = Space(manifest["teacher"], arrays["probes"])
        return cls(
            space,
            Centring(arrays["matrix"], arrays["shift"]),
            arrays["bank"],
            seen,
            manifest,
            arrays["tokens"],
        )
