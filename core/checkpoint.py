"""Everything that a killed run needs in order to go on, in one safetensors file."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from clipglot.core.errors import reading
from clipglot.core.storage import replacing, stamped


@dataclass
class Position:
    """How far a run has come. Batches and random draws follow from the seed, `epoch` and `step`."""

    step: int = 0
    epoch: int = 0
    batch: int = 0
    progress: float = 0.0
    examples: int = 0
    seconds: float = 0.0
    best_step: int | None = None
    best_loss: float | None = None
    diverged: bool = False
    history: list[dict[str, float]] = field(default_factory=list)


class Checkpoint:
    def __init__(self, path: Path, optimizer: torch.optim.Optimizer, scaler: torch.amp.GradScaler) -> None:
        self.path, self.optimizer, self.scaler = path, optimizer, scaler
        self.weights: list[Tensor] = [
            weight for group in optimizer.param_groups for weight in group["params"]
        ]
        self.best: list[Tensor] = []

    def keep_as_best(self) -> None:
        self.best = [weight.detach().to("cpu", copy=True) for weight in self.weights]

    def restore_best(self) -> None:
        for weight, best in zip(self.weights, self.best, strict=True):
            weight.data.copy_(best)

    def save(self, position: Position) -> None:
        tensors = {f"weight.{number}": weight.detach() for number, weight in enumerate(self.weights)}
        tensors |= {f"best.{number}": weight for number, weight in enumerate(self.best)}
        for number, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{number}.{name}": value for name, value in state.items()}
        facts = stamped(
            "checkpoint", {"position": dataclasses.asdict(position), "scaler": self.scaler.state_dict()}
        )
        with replacing(self.path) as scratch:
            packed = {name: tensor.contiguous() for name, tensor in tensors.items()}
            safetensors.torch.save_file(packed, scratch, {"clipglot": json.dumps(facts)})

    def load(self) -> Position:
        states: dict[int, dict[str, Any]] = {}
        with (
            reading(f"{self.path} (delete it to start again)"),
            safetensors.safe_open(self.path, "pt") as file,
        ):
            facts = json.loads(file.metadata()["clipglot"])
            for number, weight in enumerate(self.weights):
                weight.data.copy_(file.get_tensor(f"weight.{number}"))
            self.best = [file.get_tensor(f"best.{number}").clone() for number in range(len(self.weights))]
            for kind, *place in (key.split(".") for key in file.offset_keys()):
                if kind == "optimizer":
                    states.setdefault(int(place[0]), {})[place[1]] = file.get_tensor(
                        ".".join([kind, *place])
                    ).clone()
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": states})
        self.scaler.load_state_dict(facts["scaler"])
        return Position(**facts["position"])
