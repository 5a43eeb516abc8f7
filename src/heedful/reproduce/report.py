"""From the stored results to one self-contained page, and its Markdown twin."""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape

from heedful.runs.safe_writes import write_whole


def write_reports(folder: Path, results: dict[str, Any]) -> None:
    def embedded(name: str) -> str:
        path = folder / "figures" / Path(name).name
        return "data:image/png;base64," + base64.b64encode(path.read_bytes() if path.exists() else b"").decode()

    pages = Environment(loader=PackageLoader(__package__), autoescape=select_autoescape(), undefined=StrictUndefined)
    pages.trim_blocks = pages.lstrip_blocks = True
    pages.filters |= {"embedded": embedded, "code": _with_code}
    for name in ("report.html", "report.md"):
        write_whole(folder / name, (pages.get_template(name).render(results).rstrip() + "\n").encode())


def _with_code(text: str) -> Markup:
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else escape(part) for at, part in parts)
