"""Commands in real processes that can be killed or starved. They fork from one that has done the slow imports."""

import io
import itertools
import multiprocessing
import os
import resource
import runpy
import signal
import sys
import traceback

from clipglot.cli.main import COMMANDS

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "clipglot.recipes.sample.stages",
        "clipglot.distill.distillation",
        "clipglot.adapters.update",
        "torch.onnx",
    ]
    + [f"transformers.models.{kind}.modeling_{kind}" for kind in ("clip", "bert", "t5")]
)


def _child(words, variables, renames, file_size, answer):
    os.environ.update(variables)
    sys.argv, sys.stderr, sys.stdout, status = words, io.StringIO(), io.StringIO(), 0
    counter = itertools.count()
    sys.addaudithook(
        lambda event, _: (
            event == "os.rename" and next(counter) == renames and os.kill(os.getpid(), signal.SIGKILL)
        )
    )
    if file_size:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))
    is_command = words[0] in COMMANDS
    sys.argv[:0] = ["clipglot"] * is_command
    module = "clipglot" if is_command else f"clipglot.recipes.{words[0]}"
    if not is_command:
        sys.modules.pop(module, None)
    try:
        runpy.run_module(module, run_name="__main__")
    except SystemExit as stop:
        status = stop.code
    except BaseException:
        status = traceback.format_exc()
    answer.send((status, sys.stderr.getvalue()))


class Started:
    """`clipglot WORDS` or a recipe. It kills itself after `renames` renames, and can write no file over `file_size`."""

    def __init__(self, words, cache, renames=None, file_size=None):
        self.answer, sender = _FORKS.Pipe(False)
        variables = {"CLIPGLOT_CACHE": str(cache)}
        self.process = _FORKS.Process(
            target=_child, args=(list(map(str, words)), variables, renames, file_size, sender)
        )
        self.process.start()
        sender.close()

    def outcome(self, seconds=200):
        """Its status and messages. The status is None if it was killed, which it is after `seconds`."""
        self.answer.poll(seconds)
        self.process.kill()
        self.process.join()
        try:
            return self.answer.recv()
        except EOFError:
            return None, ""
