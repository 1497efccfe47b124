"""A report as one HTML file that needs nothing else."""

import base64
import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import jinja2

from clipglot.core.gallery import Gallery
from clipglot.eval.details import CURVE
from clipglot.video.thumbnail import thumbnail

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("clipglot.eval"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)


def page(report: dict[str, Any], method: Sequence[str], gallery: Gallery) -> str:
    @cache
    def picture(item: str) -> str | None:
        row = gallery.row_of.get(item)
        jpeg = None if row is None else thumbnail(gallery.item(row))
        return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" if jpeg else None

    models = list(dict.fromkeys(record["model"] for record in report["results"]))
    places = {str(k): math.log(k) / math.log(CURVE[-1]) for k in CURVE}
    return _TEMPLATES.get_template("report.html").render(
        report, models=models, method=method, picture=picture, places=places
    )
