"""One command's processes, device, clock and output folder."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate import Accelerator, PartialState
from accelerate.tracking import get_available_trackers
from accelerate.utils import broadcast_object_list, parse_flag_from_env

from clipglot.core.console import log
from clipglot.core.errors import InputError, some
from clipglot.core.hardware import choose_precision, release_memory, use_whole_cpu
from clipglot.core.run_options import RunOptions
from clipglot.core.storage import read_manifest
from clipglot.core.workspace import Workspace

T = TypeVar("T")


def process_state() -> PartialState:
    """This process's place among those launched. They wait long for each other, since shares of work differ."""
    if "LOCAL_RANK" in os.environ and not torch.accelerator.is_available():
        os.environ["ACCELERATE_USE_CPU"] = "true"  # or each would take itself for the only one
    if sys.platform == "linux" and os.environ.get("MASTER_ADDR") in ("127.0.0.1", "localhost"):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")  # one machine's processes open no port to others
    return PartialState(cpu=parse_flag_from_env("ACCELERATE_USE_CPU"), timeout=timedelta(days=7))


class Run:
    def __init__(self, options: RunOptions, started: float | None = None) -> None:
        if options.out is None:
            raise InputError("--out is missing. Name a new folder for the result.")
        installed = [str(tracker) for tracker in get_available_trackers()]
        if unknown := [name for name in options.log_with if name not in installed]:
            raise InputError(
                f"--log-with {some(unknown)} is not installed. Installed: {some(installed) or 'none'}."
            )
        self.options, self.out, self.started = options, Path(options.out), started or time.time()
        process_state()
        # Precision is applied by the loop, since Accelerate fixes its own for the life of the process.
        self.accelerator = Accelerator(
            mixed_precision="no", log_with=list(options.log_with) or None, project_dir=str(self.out / "logs")
        )
        self.device, self.is_main = self.accelerator.device, self.accelerator.is_main_process
        self.rank, self.processes = self.accelerator.process_index, self.accelerator.num_processes
        self.precision = choose_precision(self.device, options.precision)
        if options.batch_size < 2 * self.processes - 1:
            raise InputError(
                f"--batch-size {options.batch_size} is too small for {self.processes} processes."
            )
        use_whole_cpu(options.threads)

    def seconds_left(self, less: float = 0) -> float | None:
        """Of `--minutes`."""
        return self.options.minutes and self.started + 60 * self.options.minutes - time.time() - less

    def agreed(self, value: T) -> T:
        """The main process's value. Whatever depends on a clock or a disk must pass through here."""
        return broadcast_object_list([value])[0] if self.processes > 1 else value

    def workspace(self, inputs: dict[str, Any]) -> Workspace:
        """`inputs` replaces the options that name files with their contents."""
        workspace = Workspace(self.out, self.options.deciding() | inputs)
        if self.is_main:
            workspace.check()
        return workspace

    def produce(self, workspace: Workspace, train: Callable[[], None], save: Callable[[Path], None]) -> None:
        """Train in every process and save in the main one, unless the result is already there."""
        if self.agreed(workspace.finished):
            return log.info("%s already holds the result of this very run.", self.out)
        with workspace.held() if self.is_main else nullcontext():
            self.accelerator.wait_for_everyone()
            train()
            release_memory()
            if self.is_main:
                with workspace.staging() as folder:
                    save(folder)
            self.accelerator.wait_for_everyone()
        log.info("Saved in %s.", self.out)

    def status(self) -> int:
        """The command's exit status: 1 if training diverged, and only its last good weights were saved."""
        return int(self.is_main and read_manifest(self.out)["training"]["diverged"])
