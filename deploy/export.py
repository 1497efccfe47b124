"""A student and its adapters to an export, which is checked against PyTorch before it appears."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from clipglot.adapters.adapted import AdaptedEncoder
from clipglot.adapters.lora import LoraRunner
from clipglot.adapters.stored import read_adapters
from clipglot.core.console import log
from clipglot.core.errors import InputError, needing
from clipglot.core.models.load import load_encoder
from clipglot.core.space import PROBES
from clipglot.core.storage import write_manifest
from clipglot.core.workspace import Workspace
from clipglot.deploy.bundle import shareable, write_shareable
from clipglot.deploy.exported import GRAPH_FILE, TOKENIZER_FILE, ExportedEncoder

_CHECKED_ON = (
    *PROBES,
    "一只棕色的狗在草地上跑",
    "两个人在厨房里做饭",
    "Ein Mann fährt Rad",
    "a",
    "a long day " * 80,
)
_LEAST_MEAN_COSINE = {True: 0.98, False: 0.9999}  # with and without int8


def export(model: str, names: Sequence[str], out: Path, *, int8: bool = True) -> None:
    with needing("onnx"):
        from clipglot.deploy.graph import write_graph
    student, adapters = load_encoder(model), read_adapters(names)
    original = AdaptedEncoder(student, runner := LoraRunner(student), adapters)
    workspace = Workspace(
        out, {"model": runner.identity, "adapters": [a.facts["run"] for a in adapters], "int8": int8}
    )
    workspace.check()
    if workspace.finished:
        return log.info("%s already holds this export.", out)
    entries = [
        {"folder": f"adapters/{n}", "pattern": a.matcher.regex.pattern} for n, a in enumerate(adapters)
    ]
    facts = shareable(student.record.facts if student.record else {}) | {"run": workspace.run, "int8": int8}
    facts |= {
        "student": runner.identity,
        "width": student.width,
        "prompt": student.prompt,
        "adapters": entries,
    }
    with workspace.held(), workspace.staging() as folder:
        write_graph(student, folder / GRAPH_FILE, int8)
        student.splitter().save(str(folder / TOKENIZER_FILE), pretty=False)
        if student.record:
            dataclasses.replace(student.record, facts=facts).write(folder)
        for adapter, entry in zip(adapters, entries, strict=True):
            (folder / entry["folder"]).mkdir(parents=True)
            write_shareable(adapter, folder / entry["folder"])
        exported = ExportedEncoder(model, folder, facts)
        adapted = AdaptedEncoder(exported, exported, exported.own_adapters())
        slang = [f"{term.name} {PROBES[0]}" for adapter in adapters for term in adapter.terms[:16]]
        cosine = min(
            float((adapted.encode(texts) * original.encode(texts)).sum(1).mean())
            for texts in (_CHECKED_ON, slang)
            if texts
        )
        if not cosine >= _LEAST_MEAN_COSINE[int8]:
            remedy = " Try --no-int8." if int8 else ""
            raise InputError(
                f"The export of {model} has cosine {cosine:.4f} with PyTorch, and was not kept.{remedy}"
            )
        write_manifest(folder, "export", facts | {"cosine_with_pytorch": cosine})
    log.info("Saved in %s. Its mean cosine with PyTorch is %.4f.", out, cosine)
