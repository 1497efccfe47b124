"""Whether a model has become worse than a stored report."""

from pathlib import Path, PurePath
from typing import Any

from clipglot.core.errors import InputError, reading, some
from clipglot.core.ranks import KS
from clipglot.core.storage import read_json

Report = dict[str, Any]


def _models(report: Report) -> list[dict[str, Any]]:
    return [record for record in report["results"] if record["role"] == "model"]


def _test(record: dict[str, Any]) -> tuple[str, str]:
    return PurePath(record["query_file"]).name, record["language"]


def read_baseline(path: Path) -> Report:
    file = path / "report.json" if path.is_dir() else path
    with reading(f"{file} as a report"):
        if not _models(report := read_json(file)):
            raise InputError(f"{file} has no model's results to compare with.")
    return report


def regressions(report: Report, baseline: Report, tolerance: float) -> list[str]:
    """A model is held to the stored results of its own name, or else to the best stored model's."""
    stored, faults = _models(baseline), []
    if missing := set(map(_test, stored)) - set(map(_test, _models(report))):
        raise InputError(
            f"The baseline has results for {some(map(' in '.join, sorted(missing)))}, and this run none."
        )
    for record in _models(report):
        if not (same := [old for old in stored if _test(old) == _test(record)]):
            continue
        old = max(same, key=lambda old: (old["model"] == record["model"], old["r1"]))
        if (old["queries"], baseline["gallery"]["items"]) != (record["queries"], report["gallery"]["items"]):
            raise InputError(f"The baseline for {record['query_file']} had other queries or another gallery.")
        faults += [
            f"{record['model']}, {' in '.join(_test(record))}: R@{k} fell from {old[key]:.1f} to {record[key]:.1f}."
            for k in KS
            if record[key := f"r{k}"] < old[key] - tolerance - 1e-9
        ]
    return faults
