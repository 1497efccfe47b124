"""Runs a recipe, and saves its first gradients: first_gradients.py FILE RECIPE FLAGS..."""

import runpy
import sys

import torch

from clipglot.core.training import Trainer

file, recipe = sys.argv[1:3]
del sys.argv[1:3]
backward = Trainer.backward


def record(trainer, share, batch_size):
    loss = backward(trainer, share, batch_size)
    if trainer.position.step == 0 and trainer.run.is_main:
        gradients = torch.cat([weight.grad.flatten() for weight in trainer.checkpoint.weights])
        torch.save((trainer.run.processes, gradients), file)
    return loss


Trainer.backward = record
runpy.run_module(f"clipglot.recipes.{recipe}", run_name="__main__")
