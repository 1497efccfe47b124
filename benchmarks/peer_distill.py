"""Distillation as sentence-transformers documents it, with the fastest settings that it offers on a CPU."""

import argparse
import json
import time
from pathlib import Path

import torch
from datasets import Dataset
from sentence_transformers import (
    SentenceTransformer,
    SentenceTransformerTrainer,
    SentenceTransformerTrainingArguments,
)
from sentence_transformers.sentence_transformer.losses import MSELoss
from sentence_transformers.sentence_transformer.modules import Dense
from setting import STUDENT, TEACHER, rows
from transformers import TrainerCallback

from clipglot.core.clock import command_start
from clipglot.core.hardware import DTYPES


class Snapshots(TrainerCallback):
    """Saves the model at even steps for the curve. The time that takes is not counted."""

    def __init__(self, out, count):
        self.out, self.count, self.taken, self.spent = out, count, {}, 0.0

    def on_train_begin(self, args, state, control, **_):
        self.began = time.time()

    def on_step_end(self, args, state, control, model, **_):
        now = time.time()
        self.training_seconds = now - self.began - self.spent
        if state.global_step * self.count // state.max_steps > len(self.taken):
            folder = self.out / f"step-{state.global_step}"
            model.save_pretrained(str(folder), create_model_card=False)
            self.taken[str(folder)] = now - command_start() - self.spent
            self.spent += time.time() - now


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--learning-rate", type=float, default=3e-4)
    parser.add_argument("--projection-rate", type=float, default=3e-3)
    parser.add_argument("--attention", default="eager")
    parser.add_argument("--precision", default="bf16")
    parser.add_argument("--snapshots", type=int, default=1)
    arguments = parser.parse_args()
    pairs = rows(arguments.pairs)
    teacher = SentenceTransformer(TEACHER, model_kwargs={"dtype": DTYPES[arguments.precision]})
    labels = teacher.encode([row["en"] for row in pairs], batch_size=64).astype("float32")
    student = SentenceTransformer(STUDENT, model_kwargs={"attn_implementation": arguments.attention})
    student.append(
        Dense(student.get_embedding_dimension(), labels.shape[1], activation_function=torch.nn.Identity())
    )
    settings = SentenceTransformerTrainingArguments(
        output_dir=str(arguments.out),
        num_train_epochs=arguments.epochs,
        per_device_train_batch_size=64,
        learning_rate=arguments.learning_rate,
        learning_rate_mapping={r"linear\.(weight|bias)$": arguments.projection_rate},
        warmup_steps=0.06,
        bf16=arguments.precision == "bf16",
        use_cpu=True,
        optim="adamw_torch_fused",
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    snapshots = Snapshots(arguments.out, arguments.snapshots)
    data = Dataset.from_dict({"text": [row["zh"] for row in pairs], "label": labels})
    SentenceTransformerTrainer(student, settings, data, loss=MSELoss(student), callbacks=[snapshots]).train()
    rate = arguments.epochs * len(pairs) / snapshots.training_seconds
    (arguments.out / "times.json").write_text(json.dumps({"rate": rate, "snapshots": snapshots.taken}))


if __name__ == "__main__":
    main()
