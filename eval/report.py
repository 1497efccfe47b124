"""A comparison as a terminal table, and as JSON, Markdown, CSV and HTML."""

from pathlib import Path
from typing import Any

from clipglot.core.console import print_table
from clipglot.core.errors import InputError
from clipglot.core.gallery import Gallery
from clipglot.core.markdown import escaped, markdown_table
from clipglot.core.spreadsheet import write_csv
from clipglot.core.storage import read_json, write_json, write_text
from clipglot.core.workspace import locked, refuse_other_work
from clipglot.eval.page import page

Report = dict[str, Any]
_FILES = ("report.json", "report.md", "report.csv", "report.html")
_RANK_HEADERS = ["R@1", "95% interval", "R@5", "R@10", "MedR", "MeanR"]
_TEXT_HEADERS = ["Model", "Lang", *_RANK_HEADERS, "Corrected R@1", "Of teacher", "Of centred", "Zero-shot"]


def check_report_folder(out: Path) -> None:
    """A report may replace an earlier one, or stand beside other files, but not replace anything else."""
    if not out.is_dir():
        return refuse_other_work(out)
    if (out / "report.json").exists():
        earlier = read_json(out / "report.json")
        if isinstance(earlier, dict) and earlier.get("kind") == "report":
            return
    if taken := [name for name in _FILES if (out / name).exists()]:
        raise InputError(
            f"--out {out} holds a {taken[0]} that clipglot did not write. Choose another folder."
        )


def _rank_cells(figures: dict[str, Any]) -> list[str]:
    r1, *rest = (f"{figures[key]:.1f}" for key in ("r1", "r5", "r10", "median_rank", "mean_rank"))
    return [r1, "{:.1f}-{:.1f}".format(*figures["intervals"]["r1"]), *rest]


def _text_cells(record: dict[str, Any]) -> list[str]:
    shares = [record["share_of_teacher"], record["share_of_centred_teacher"]]
    verdict = {None: "unknown", True: "yes"}.get(record["zero_shot"])
    verdict = verdict or "no: {items} items, {sentences} queries seen".format(**record["overlap"])
    shown = ["-" if share is None else f"{share:.2f}" for share in shares]
    corrected = f"{record['hubness_corrected']['r1']:.1f}" if record["hubness_corrected"] else "-"
    return [record["model"], record["language"], *_rank_cells(record), corrected, *shown, verdict]


def _by_file(report: Report) -> dict[str, list[dict[str, Any]]]:
    files: dict[str, list[dict[str, Any]]] = {}
    for record in report["results"]:
        files.setdefault(record["query_file"], []).append(record)
    return files


def _gallery_line(report: Report) -> str:
    gallery = report["gallery"]
    space = "space verified" if gallery["space_verified"] else "unverified space"
    return f"Gallery {gallery['name']}: {gallery['items']} items, {space}."


def print_report(report: Report) -> None:
    print(_gallery_line(report))
    for name, records in _by_file(report).items():
        print(f"\n{name}, text to video")
        print_table(_TEXT_HEADERS, map(_text_cells, records))


def markdown(report: Report) -> str:
    parts = ["# Retrieval report", escaped(_gallery_line(report))]
    for name, records in _by_file(report).items():
        reverse = [[r["model"], r["language"], *_rank_cells(r["video_to_text"])] for r in records]
        parts += [f"## {escaped(name)}", "Text to video:"]
        parts += [
            markdown_table(_TEXT_HEADERS, [_text_cells(record) for record in records]),
            "Video to text:",
        ]
        parts += [markdown_table(["Model", "Lang", *_RANK_HEADERS], reverse)]
    return "\n\n".join([*parts, "## Method", *map(escaped, _method(report))]) + "\n"


def _method(report: Report) -> list[str]:
    paragraphs = [
        "Scores are plain cosines, and a tie counts against the query. Intervals are 95%, from resampling items. "
        "A result is zero-shot if the model's record shows none of its items or sentences in training.",
        "Corrected scores subtract each item's hubness, as a search does. It comes from a bank of typical queries, "
        "and never from the test queries.",
    ]
    if teacher := report["teacher"]:
        paragraphs.append(
            "Shares are R@1 over the teacher's English R@1 on the same rows. The centred teacher has "
            f"{teacher['centred_with']}."
        )
    apart = {r["model"]: r["gallery"] for r in report["results"] if r["gallery"] != report["gallery"]["name"]}
    return paragraphs + [
        f"{model} searches its own vectors of the videos, {own}." for model, own in apart.items()
    ]


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    plain = {
        key: value
        for key, value in record.items()
        if not isinstance(value, dict | list) and key not in ("overlap", "hubness_corrected")
    }
    bounds = {
        f"{k}_{end}": at
        for k, ends in record["intervals"].items()
        for end, at in zip(("low", "high"), ends, strict=True)
    }
    return (
        plain
        | bounds
        | {f"corrected_{k}": (record["hubness_corrected"] or {}).get(k) for k in record["intervals"]}
    )


def write_report(report: Report, out: Path, gallery: Gallery) -> None:
    rows = [_flat(record) for record in report["results"]]
    with locked(out):  # the four files must be of one run
        write_json(out / "report.json", report)
        write_text(out / "report.md", markdown(report))
        write_csv(out / "report.csv", list(rows[0]), (list(row.values()) for row in rows))
        write_text(out / "report.html", page(report, _method(report), gallery))
