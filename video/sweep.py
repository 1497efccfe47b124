"""Training a teacher at one temperature, or at several to keep the best."""

import copy
import dataclasses
from pathlib import Path
from typing import Any, TypeVar

from clipglot.core.console import log
from clipglot.core.errors import InputError
from clipglot.core.run import Run
from clipglot.core.training import Trainer
from clipglot.video.task import Examples, TeacherTask
from clipglot.video.towers import HeadAlone, WholeModel
from clipglot.video.train_options import SWEEP, TeacherOptions

Towers = TypeVar("Towers", WholeModel, HeadAlone)
_EPOCHS = 5
_SAVING_SECONDS = 10


def train_towers(
    towers: Towers, examples: Examples, options: TeacherOptions, run: Run, scratch: Path
) -> tuple[Towers, dict[str, Any]]:
    """The trained towers, and the facts of their training."""
    temperatures = SWEEP if options.sweep else (options.temperature,)
    epochs = options.epochs if options.epochs is not None else _EPOCHS
    best, losses = None, {}
    for number, temperature in enumerate(temperatures):
        candidate = copy.deepcopy(towers) if options.sweep else towers
        task = TeacherTask(candidate, examples, temperature, options, run)
        if options.sweep and not len(task.validation_rows):
            raise InputError("--sweep needs at least two held-out videos. Raise --validation.")
        if not any(group["params"] for group in task.parameter_groups()):
            raise InputError(
                "There is nothing to train: the mean head has no weights. Choose a --head, or --unfreeze."
            )
        log.info("Training on %d captions at temperature %g.", len(task.training_rows), temperature)
        trainer, left = Trainer(task, run, scratch / str(temperature)), run.seconds_left(less=_SAVING_SECONDS)
        position = trainer.fit(epochs, left and left / (len(temperatures) - number))
        if options.sweep and run.is_main:
            trainer.checkpoint.save(position)  # a resumed sweep finds this temperature done
        losses[temperature] = position.best_loss or 0.0
        if losses[temperature] == min(losses.values()):
            best = candidate, {"temperature": task.temperature.item()} | dataclasses.asdict(position)
    assert best
    return best[0].eval(), best[1] | {"precision": run.precision, "validation_loss_by_temperature": losses}
