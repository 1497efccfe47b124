"""Symmetric InfoNCE between captions and clips, with negatives from every process."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.distributed.nn
from torch import Tensor, nn

from clipglot.core.batches import similar_length_batches
from clipglot.core.hardware import autocast
from clipglot.core.losses import contrastive_loss
from clipglot.core.ranks import one_answer_each, ranks, recall
from clipglot.core.run import Run
from clipglot.core.training import Task
from clipglot.video.pixels import pad_frames
from clipglot.video.towers import HeadAlone, WholeModel
from clipglot.video.train_options import TeacherOptions

_MOST_HELD_OUT = 1000
_LOWEST_TEMPERATURE = 0.002


@dataclass(frozen=True)
class Examples:
    pairs: np.ndarray  # (N, 2) rows of (clip, text)
    frame_counts: np.ndarray  # for each clip
    load: Callable[[int], np.ndarray]  # a clip's pictures or frame vectors


def gathered(share: Tensor, run: Run) -> Tensor:
    """The whole batch, in its order. Unlike Accelerate's gather it passes gradients back, and shares may differ."""
    if run.processes == 1:
        return share
    size = run.accelerator.reduce(torch.tensor(len(share), device=share.device), "sum")
    whole = share.new_zeros(int(size), *share.shape[1:])
    whole[run.rank :: run.processes] = share
    return torch.distributed.nn.functional.all_reduce(whole)


class TeacherTask(Task):
    def __init__(
        self,
        towers: WholeModel | HeadAlone,
        examples: Examples,
        temperature: float,
        options: TeacherOptions,
        run: Run,
    ) -> None:
        super().__init__()
        self.towers, self.examples, self.options, self.run = towers, examples, options, run
        self.log_temperature = nn.Parameter(torch.tensor(math.log(temperature)), options.learn_temperature)
        clips = np.random.default_rng(options.seed).permutation(np.unique(examples.pairs[:, 0]))
        count = min(_MOST_HELD_OUT, int(len(clips) * options.validation))
        held = np.isin(examples.pairs[:, 0], clips[: count if count > 1 else 0])
        self.training_rows, self.validation_rows = np.flatnonzero(~held), np.flatnonzero(held)
        self.to(run.device).train()

    @property
    def temperature(self) -> Tensor:
        return self.log_temperature.exp().clamp(min=min(_LOWEST_TEMPERATURE, self.options.temperature))

    def parameter_groups(self) -> list[dict[str, Any]]:
        head = [*self.towers.head.parameters(), self.log_temperature]
        towers = [weight for weight in self.towers.parameters() if not any(weight is other for other in head)]
        groups = ((head, self.options.head_learning_rate), (towers, self.options.tower_learning_rate))
        return [{"params": [w for w in weights if w.requires_grad], "lr": rate} for weights, rate in groups]

    def batches(self, generator: np.random.Generator) -> list[np.ndarray]:
        counts = self.examples.frame_counts[self.examples.pairs[self.training_rows, 0]]
        return [
            self.training_rows[batch]
            for batch in similar_length_batches(counts, self.options.batch_size, generator)
        ]

    def _load(self, clips: np.ndarray) -> tuple[Tensor, Tensor]:
        frames, mask = pad_frames([torch.from_numpy(self.examples.load(clip)) for clip in clips])
        return frames.to(self.run.device), mask.to(self.run.device)

    def feed(self, shares: Sequence[np.ndarray]) -> Iterator[Any]:
        """The next share is read while this one trains."""
        with ThreadPoolExecutor(1) as reader:
            loading = (reader.submit(self._load, self.examples.pairs[share, 0]) for share in shares)
            ahead = next(loading, None)
            for share in shares:
                current, ahead = ahead, next(loading, None)
                yield share, current and current.result()

    def forward(self, share: Any) -> Tensor:
        rows, frames = share
        texts = self.towers.text_vectors(self.examples.pairs[rows, 1])
        own = torch.stack([texts, self.towers.video_vectors(*frames)], dim=1)
        pairs = torch.from_numpy(self.examples.pairs[rows]).to(own.device)
        everyone, all_pairs = gathered(own, self.run), gathered(pairs, self.run)
        right = torch.arange(self.run.rank, len(everyone), self.run.processes, device=own.device)
        same = (pairs[:, None] == all_pairs).any(2)  # the same clip, or the same words
        with autocast(own.device, "fp32"):
            ways = (own[:, side] @ everyone[:, 1 - side].T for side in (0, 1))
            return torch.stack(
                [contrastive_loss(scores, right, same, self.temperature) for scores in ways]
            ).mean()

    def validate(self) -> dict[str, float]:
        """The loss here is 1 - the mean reciprocal rank, which compares runs at different temperatures."""
        if not len(self.validation_rows):
            return {}
        pairs, step = (
            self.examples.pairs[self.validation_rows],
            max(1, self.options.batch_size // self.run.processes),
        )
        clips, answers = np.unique(pairs[:, 0], return_inverse=True)
        videos = torch.cat(
            [
                self.towers.video_vectors(*self._load(clips[at : at + step]))
                for at in range(0, len(clips), step)
            ]
        )
        texts = torch.cat(
            [self.towers.text_vectors(pairs[at : at + step, 1]) for at in range(0, len(pairs), step)]
        )
        if not (videos.isfinite().all() and texts.isfinite().all()):
            return {"loss": math.inf}
        found = ranks(texts.cpu().numpy(), videos.cpu().numpy(), one_answer_each(answers))
        return {"loss": float(1 - np.mean(1 / found)), "r1": recall(found, 1)}
