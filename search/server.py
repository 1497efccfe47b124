"""The HTTP service."""

import dataclasses
import mimetypes
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import prometheus_client
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from clipglot.core.errors import InputError
from clipglot.search.batching import Batcher
from clipglot.search.guard import Guard
from clipglot.search.searcher import Hit, Searcher
from clipglot.video.sources import is_unchanged
from clipglot.video.thumbnail import thumbnail


class Texts(BaseModel, extra="forbid"):
    texts: list[Annotated[str, Field(max_length=512, pattern=r"\S")]] = Field(min_length=1, max_length=64)
    adapters: bool = True


class Search(Texts):
    k: int = Field(10, ge=1, le=100)
    where: dict[str, str | list[str]] = {}
    explain: bool = False


class Adapters(BaseModel, extra="forbid"):
    names: list[str] = Field(max_length=64)


def _shown(hit: Hit) -> dict[str, Any]:
    """A client learns whether there is a file, and not where."""
    fields = vars(hit) | {"moment": hit.moment and dataclasses.asdict(hit.moment)}
    return {name: value for name, value in fields.items() if name != "path"} | {"media": bool(hit.path)}


def make_app(
    searcher: Searcher, adapters: Sequence[str], adapter_folder: Path | None, token: str | None
) -> FastAPI:
    app, batcher = FastAPI(title="clipglot", docs_url=None, redoc_url=None), Batcher()
    app.add_middleware(Guard, token=token)
    registry = prometheus_client.CollectorRegistry()
    seconds = prometheus_client.Histogram(
        "clipglot_request_seconds", "Time to answer", ["route"], registry=registry
    )
    batches = prometheus_client.Summary("clipglot_batch_texts", "Texts in a batch", registry=registry)
    faults = prometheus_client.Counter("clipglot_refused", "Requests with bad input", registry=registry)
    started_with, swapping = {Path(name).name or name: name for name in adapters}, threading.Lock()
    active = list(started_with)

    @app.exception_handler(InputError)
    @app.exception_handler(RequestValidationError)
    def refuse(_: Request, error: Exception) -> JSONResponse:
        faults.inc()
        causes = (
            [f"{e['loc'][-1]}: {e['msg']}" for e in error.errors()]
            if isinstance(error, RequestValidationError)
            else [str(error)]
        )
        return JSONResponse({"detail": "; ".join(causes).encode(errors="replace").decode()}, 422)

    @app.post("/search")
    async def search(asked: Search) -> JSONResponse:
        def work(texts: list[str]) -> list[list[Hit]]:
            batches.observe(len(texts))
            return searcher.search(
                texts, asked.k, where=asked.where, explain=asked.explain, adapters=asked.adapters
            )

        with seconds.labels("search").time():
            found = await batcher.run(asked.model_dump_json(exclude={"texts"}), work, asked.texts)
        return JSONResponse({"results": [[_shown(hit) for hit in hits] for hits in found]})

    @app.post("/encode")
    async def encode(asked: Texts) -> JSONResponse:
        def work(texts: list[str]) -> list[list[float]]:
            batches.observe(len(texts))
            return (searcher.encoder if asked.adapters else searcher.student).encode(texts).tolist()

        with seconds.labels("encode").time():
            return JSONResponse({"vectors": await batcher.run(asked.adapters, work, asked.texts)})

    def available() -> dict[str, str]:
        found = adapter_folder.glob("*/adapter_config.json") if adapter_folder else ()
        return {path.parent.name: str(path.parent) for path in found} | started_with

    @app.get("/adapters")
    def list_adapters() -> dict[str, list[str]]:
        return {"active": list(active), "available": sorted(available())}

    @app.put("/adapters")
    def swap_adapters(asked: Adapters) -> dict[str, list[str]]:
        """Only among those that the command line allowed: a request never names a path or a download."""
        if unknown := [name for name in asked.names if name not in available()]:
            raise InputError(f"There is no adapter {unknown[0]!r}. GET /adapters lists them.")
        with swapping:
            searcher.use_adapters([available()[name] for name in asked.names])
            active[:] = asked.names
            return list_adapters()

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(
            prometheus_client.generate_latest(registry), media_type=prometheus_client.CONTENT_TYPE_LATEST
        )

    def clip(item: str) -> dict[str, Any]:
        """Only the very file that was embedded."""
        view = searcher.view
        if (row := view.row_of(item)) is None or not is_unchanged(found := view.gallery.item(row)):
            raise HTTPException(404, "The gallery has no file for that id.")
        return found

    @app.get("/thumbnail")
    def picture(id: str, at: float | None = None) -> Response:
        item = clip(id)
        if at is not None and (item["start"] or 0) <= at < (item["end"] or float("inf")):
            item |= {"start": at, "end": at + 1e-3}
        if not (jpeg := thumbnail(item)):
            raise HTTPException(404, "The clip has no picture there.")
        return Response(jpeg, media_type="image/jpeg")

    @app.get("/media")
    def media(id: str) -> FileResponse:
        if (path := clip(id)["path"]) in searcher.view.closed_files:
            raise HTTPException(403, "The clip's file also holds a blocked clip.")
        kind = mimetypes.guess_type(path)[0] or ""
        return FileResponse(
            path, media_type=kind if kind.startswith("video/") else "application/octet-stream"
        )

    app.mount("/", StaticFiles(packages=[("clipglot.search", "static")], html=True))
    return app
