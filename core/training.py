"""The one training loop. A task gives it weights, batches and a loss."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from clipglot.core.checkpoint import Checkpoint, Position
from clipglot.core.console import log, progress_bar
from clipglot.core.errors import InputError
from clipglot.core.hardware import autocast, release_memory
from clipglot.core.run import Run

_WARMUP = 0.06
_VALIDATIONS = 4
_MAX_GRADIENT_NORM = 1.0
_STEPS_A_RELEASE = 100
_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left{postfix}"


class Task(nn.Module):
    def parameter_groups(self) -> list[dict[str, Any]]:
        """For AdamW, each with its peak `lr`."""
        raise NotImplementedError

    def batches(self, generator: np.random.Generator) -> list[np.ndarray]:
        """One epoch of example numbers. Every process gets the same, and takes its share of each batch."""
        raise NotImplementedError

    def feed(self, shares: Sequence[np.ndarray]) -> Iterator[Any]:
        """What `forward` takes for each share. Override it to load ahead."""
        return iter(shares)

    def forward(self, share: Any) -> Tensor:
        """The loss, summed over the share."""
        raise NotImplementedError

    def validate(self) -> dict[str, float]:
        """Figures on held-out data, of which the lowest `loss` is best. Empty if there is none."""
        raise NotImplementedError


def learning_rate_factor(progress: float) -> float:
    """Up in a line over the warm-up, then down in a line to zero."""
    return max(0.0, min(progress / _WARMUP, (1 - progress) / (1 - _WARMUP)))


class Trainer:
    """Trains `task` in place and leaves it with the weights that validated best."""

    def __init__(self, task: Task, run: Run, scratch: Path) -> None:
        self.task, self.run, self.options = task, run, run.options
        self.optimizer = torch.optim.AdamW(
            task.parameter_groups(), betas=(0.9, 0.98), weight_decay=0, fused=True
        )
        self.peaks = [group["lr"] for group in self.optimizer.param_groups]
        self.scaler = torch.amp.GradScaler(run.device.type, enabled=run.precision == "fp16")
        self.checkpoint = Checkpoint(scratch / "checkpoint.safetensors", self.optimizer, self.scaler)
        self.model = run.accelerator.prepare(task)
        self.position = Position()

    def backward(self, share: Any, batch_size: int) -> Tensor:
        """Leave the gradient of the mean loss over the whole batch, however it was shared out."""
        torch.manual_seed(self.options.seed * 1_000_003 + self.position.step)
        with autocast(self.run.device, self.run.precision):
            loss = self.model(share) * self.run.processes / batch_size
        self.run.accelerator.backward(self.scaler.scale(loss))
        self.scaler.unscale_(self.optimizer)
        return loss.detach()

    def fit(self, epochs: int | None, seconds: float | None = None) -> Position:
        """Stop after `epochs` or `seconds`, whichever runs out first. The schedule follows the nearer end."""
        accelerator, began = self.run.accelerator, time.time()
        accelerator.init_trackers(
            "clipglot", {name: str(value) for name, value in vars(self.options).items()}
        )
        self._start()
        at = self.position
        if seconds is not None:  # a resumed run has already had its part of the time
            seconds = max(1e-9, (seconds - 2 * (time.time() - began)) * (1 - at.progress))
        began = saved = time.time()
        resumed = at.progress

        def progress(steps_done: float, steps_an_epoch: int) -> float:
            by_steps = (at.epoch + steps_done / steps_an_epoch) / epochs if epochs else 0.0
            if seconds is None:
                return by_steps
            return self.run.agreed(max(by_steps, resumed + (1 - resumed) * (time.time() - began) / seconds))

        with progress_bar("Training", 1, initial=resumed, bar_format=_BAR) as bar:
            while epochs != 0 and at.progress < 1 and not at.diverged:
                batches = self.task.batches(np.random.default_rng([self.options.seed, at.epoch]))
                shares = [batch[self.run.rank :: self.run.processes] for batch in batches[at.batch :]]
                tick = time.time()
                for share in self.task.feed(shares):
                    size, before = len(batches[at.batch]), at.progress
                    loss = self._step(share, size, progress(at.batch + 0.5, len(batches)))
                    at.step, at.batch, at.examples = at.step + 1, at.batch + 1, at.examples + size
                    if at.step % _STEPS_A_RELEASE == 0:
                        release_memory()
                    at.seconds += time.time() - tick
                    at.progress = min(1.0, progress(at.batch, len(batches)))
                    if at.diverged:
                        break
                    bar.set_postfix_str(
                        f"loss {loss:.3f}, {at.examples / at.seconds:.0f} a second", refresh=False
                    )
                    bar.update(at.progress - before)
                    if int(at.progress * _VALIDATIONS) > int(before * _VALIDATIONS):
                        self._validate()
                    if at.progress >= 1:
                        break
                    if self.run.is_main and time.time() - saved >= self.options.checkpoint_seconds:
                        self.checkpoint.save(at)
                        saved = time.time()
                    tick = time.time()
                at.epoch, at.batch = at.epoch + 1, 0
        self.checkpoint.restore_best()
        accelerator.free_memory()
        for tracker in accelerator.trackers:
            tracker.finish()
        return at

    def _start(self) -> None:
        found = self.checkpoint.path.exists()
        if not self.run.agreed(found):
            return self._validate()
        if not found:
            raise InputError(f"To resume, every machine must see {self.checkpoint.path}.")
        self.position = self.checkpoint.load()
        log.info("Resuming at step %d (%.0f%%).", self.position.step, 100 * self.position.progress)

    def _step(self, share: Any, batch_size: int, progress: float) -> float:
        factor = learning_rate_factor(progress)
        for group, peak in zip(self.optimizer.param_groups, self.peaks, strict=True):
            group["lr"] = peak * factor
        loss = float(self.backward(share, batch_size))
        norm = float(nn.utils.clip_grad_norm_(self.checkpoint.weights, _MAX_GRADIENT_NORM, foreach=True))
        # fp16 overflows now and then by design: its scaler skips the step, and shrinks.
        if not math.isfinite(norm) and self.scaler.get_scale() <= 1:
            self.position.diverged = True
            log.error("Training diverged at step %d. Lower the learning rate.", self.position.step + 1)
        else:
            self.scaler.step(self.optimizer)
            self.scaler.update()
            self.run.accelerator.log({"loss": loss, "lr": self.peaks[0] * factor}, self.position.step + 1)
        self.optimizer.zero_grad()
        return loss

    def _validate(self) -> None:
        at = self.position
        with torch.no_grad(), autocast(self.run.device, self.run.precision):
            figures = self.run.agreed(self.task.validate())
        if not all(map(math.isfinite, figures.values())):
            figures = {"loss": float(np.finfo(np.float32).max)}
        if figures:
            at.history.append({"step": at.step, "seconds": at.seconds} | figures)
            self.run.accelerator.log(
                {f"validation/{name}": value for name, value in figures.items()}, at.step
            )
            shown = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
            log.info("Validation at step %d: %s", at.step, shown)
        if not figures or at.best_loss is None or figures["loss"] <= at.best_loss:
            at.best_step, at.best_loss = at.step, figures.get("loss")
            self.checkpoint.keep_as_best()
