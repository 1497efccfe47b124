"""When a command began."""

from pathlib import Path

import psutil


def command_start() -> float:
    """When the user pressed Enter. Importing torch takes seconds, and `accelerate launch` does so first."""
    process = psutil.Process()
    parent = process.parent()
    launched = parent and any(Path(word).stem.startswith("accelerate") for word in parent.cmdline()[:3])
    return (parent if launched else process).create_time()
