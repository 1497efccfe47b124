"""clipglot: query an English video search in other languages. Training is in `clipglot.recipes`."""

import argparse
from collections.abc import Sequence

from clipglot.cli import (
    demo,
    embed,
    encode,
    evaluate,
    export,
    export_vectors,
    import_vectors,
    info,
    merge,
    publish,
    search,
    serve,
    translate,
)
from clipglot.core.console import run_command
from clipglot.core.options import add_options

# Each module imports its heavy parts only when it runs, so that --help is quick.
COMMANDS = {
    "demo": demo,
    "embed": embed,
    "import-vectors": import_vectors,
    "export-vectors": export_vectors,
    "translate": translate,
    "eval": evaluate,
    "search": search,
    "serve": serve,
    "encode": encode,
    "export": export,
    "merge": merge,
    "publish": publish,
    "info": info,
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="clipglot", description=__doc__, allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        text = module.__doc__ or ""
        command = commands.add_parser(name, help=text.splitlines()[0], description=text, allow_abbrev=False)
        add_options(command, module.Arguments)
    flags = vars(parser.parse_args(argv))
    module = COMMANDS[flags.pop("command")]
    run_command(lambda: module.run(module.Arguments(**flags)))
