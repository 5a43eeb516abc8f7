"""The explorer: one page that holds its own data, style and scripts, as a file or inside a notebook."""

import base64
import html
from dataclasses import asdict
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray

from heedful.attention.maps import MAX_SHOWN, AttentionMaps, Kind
from heedful.errors import HeedfulError
from heedful.views.labels import AXES, SIGNATURE, TITLES, Roles, kinds_of, role_of, sides

NOTEBOOK_LIMIT = 128  # Pieces a side: lower than a page's, because a notebook keeps every output.


def explorer_html(maps: AttentionMaps, roles: Roles | None = None) -> str:
    if problem := _too_long(maps, MAX_SHOWN, "the explorer"):
        raise HeedfulError(f"{problem} Give it one sentence at a time.")
    data = {
        "sides": {name: asdict(side) for name, side in sides(maps).items()},
        "kinds": {kind: _kind_data(maps, kind, roles) for kind in kinds_of(maps)},
    }
    pages = Environment(loader=PackageLoader("heedful.views", "page"), autoescape=True, undefined=StrictUndefined)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return pages.get_template("explorer.html").render(maps=maps, data=data, signature=SIGNATURE)


def notebook_html(maps: AttentionMaps, roles: Roles | None = None) -> str:
    """The page in a frame of its own, so that no view can disturb the notebook or another view.

    A refusal is returned as text: an exception here would be shown as a traceback, under a cell that did not fail.
    """
    if problem := _too_long(maps, NOTEBOOK_LIMIT, "a notebook"):
        return f"<p>{problem} Call <code>.save(folder)</code> and open explorer.html, which shows {MAX_SHOWN}.</p>"
    page = html.escape(explorer_html(maps, roles))
    style = "width: 100%; height: 720px; border: 0; border-radius: 10px"
    return f'<iframe title="Attention explorer" style="{style}" srcdoc="{page}"></iframe>'


def _too_long(maps: AttentionMaps, limit: int, place: str) -> str | None:
    for side, tokens in (("source", maps.source_tokens), ("target", maps.target_tokens)):
        if len(tokens) > limit:
            return f"The {side} has {len(tokens)} pieces, but {place} shows at most {limit} a side."
    return None


def _kind_data(maps: AttentionMaps, kind: Kind, roles: Roles | None) -> dict[str, Any]:
    layers, heads = maps.weights(kind).shape[:2]
    vectors = maps.vectors.get(kind)
    return {
        "title": TITLES[kind],
        "axes": AXES[kind],
        "roles": [[role_of(roles, kind, layer, head) for head in range(heads)] for layer in range(layers)],
        "weights": _packed(maps.weights(kind)),
        "vectors": vectors and {name: _packed(array) for name, array in vars(vectors).items()},
    }


def _packed(array: NDArray[np.float32]) -> dict[str, Any]:
    """16-bit integers and their unit: finer than the page prints, in a quarter of the room of decimal numbers."""
    unit = float(np.abs(array).max()) / 32767 or 1.0
    integers = np.rint(array / unit).astype("<i2")
    return {"shape": array.shape, "unit": unit, "base64": base64.b64encode(integers.tobytes()).decode()}
