"""A comparison as a terminal table, `report.json` and `report.md`."""

from pathlib import Path
from typing import Any

from clipglot.core.console import print_table
from clipglot.core.errors import InputError
from clipglot.core.markdown import escaped, markdown_table
from clipglot.core.storage import read_json, write_json, write_text
from clipglot.core.workspace import refuse_other_work

Report = dict[str, Any]
_RANK_HEADERS = ["R@1", "95% interval", "R@5", "R@10", "MedR", "MeanR"]
_TEXT_HEADERS = ["Model", "Lang", *_RANK_HEADERS, "Of teacher", "Of centred", "Zero-shot"]


def check_report_folder(out: Path) -> None:
    """A report may replace an earlier one, or stand beside other files, but not replace anything else."""
    if not out.is_dir():
        return refuse_other_work(out)
    if (out / "report.json").exists():
        earlier = read_json(out / "report.json")
        if isinstance(earlier, dict) and earlier.get("kind") == "report":
            return
    if taken := [name for name in ("report.json", "report.md") if (out / name).exists()]:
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
    return [record["model"], record["language"], *_rank_cells(record), *shown, verdict]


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
    parts += [
        "## Method",
        "Scores are plain cosines, and a tie counts against the query. Intervals come from resampling items. "
        "A result is zero-shot if the model's record shows none of its items or sentences in training.",
    ]
    if teacher := report["teacher"]:
        parts.append(
            "Shares are R@1 over the teacher's English R@1 on the same rows. The centred teacher has "
            f"{escaped(teacher['centred_with'])}."
        )
    return "\n\n".join(parts) + "\n"


def write_report(report: Report, out: Path) -> None:
    write_json(out / "report.json", report)
    write_text(out / "report.md", markdown(report))
