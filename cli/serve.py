"""Serve search and encoding over HTTP, with a page. Off loopback it needs the variable CLIPGLOT_TOKEN."""

import os
from dataclasses import dataclass
from pathlib import Path

from clipglot.core.console import log
from clipglot.core.errors import InputError, needing
from clipglot.core.options import option
from clipglot.search.options import SearcherOptions


@dataclass(frozen=True, kw_only=True)
class Arguments(SearcherOptions):
    host: str = option("127.0.0.1", "address to listen on")
    port: int = option(8000, "port to listen on", low=1, high=65535)
    adapter_folder: Path | None = option(None, "folder of adapters that PUT /adapters may switch to")


def run(arguments: Arguments) -> None:
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # or idle FAISS threads spin on the encoder's cores
    with needing("search"):
        import uvicorn

        from clipglot.search.guard import is_loopback
        from clipglot.search.server import make_app
    token = os.environ.get("CLIPGLOT_TOKEN")
    if not (token or is_loopback(arguments.host)):
        raise InputError(
            f"--host {arguments.host} is open to other machines. Set CLIPGLOT_TOKEN to a secret first."
        )
    app = make_app(arguments.searcher(serving=True), arguments.adapter, arguments.adapter_folder, token)
    log.info("Serving on http://%s:%d", arguments.host, arguments.port)
    uvicorn.run(app, host=arguments.host, port=arguments.port, log_level="warning")
