"""Finding installed fonts for whatever script a sentence is in."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from heedful.errors import log

BASE_FAMILY = "DejaVu Sans"  # Comes with matplotlib.


@lru_cache(maxsize=16)  # Also keeps a sentence's warning from being repeated for each of its figures.
def families_for(text: str) -> tuple[str, ...]:
    """Font families that together draw `text`, in the order to try them. Warns of characters that none has."""
    invisible = "CZ"  # Unicode's categories of controls and of spaces.
    wanted = {character for character in text if unicodedata.category(character)[0] not in invisible}
    missing = wanted - _drawn_by(BASE_FAMILY, wanted)
    families = [BASE_FAMILY]
    for family in _installed_families() if missing else ():
        if found := _drawn_by(family, missing):
            families.append(family)
            missing -= found
        if not missing:
            break
    if missing:
        log.warning(
            "No installed font draws %s, so PNG and PDF figures show boxes there. SVG figures and the explorer keep "
            "the text. Install a font for that script, such as one of the Noto family, and run this again.",
            " ".join(sorted(missing)[:12]),
        )
    return tuple(families)


def _installed_families() -> Iterator[str]:
    yield from _known_families()
    # matplotlib lists the system's fonts once, and so never hears of one that was installed later.
    before = set(_known_families())
    known = {font.fname for font in font_manager.fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - known):
        with suppress(OSError, RuntimeError, NotImplementedError):  # Bitmap fonts, such as colour emoji.
            font_manager.fontManager.addfont(path)
    yield from (family for family in _known_families() if family not in before)


def _known_families() -> list[str]:
    """Upright families, sans-serif first. "Last Resort" claims every character but draws only boxes."""
    names = {font.name for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400}
    usable = (name for name in names if "lastresort" not in name.lower().replace(" ", ""))
    return sorted(usable, key=lambda name: ("Sans" not in name, "Mono" in name, name))


def _drawn_by(family: str, characters: set[str]) -> set[str]:
    """Those of the characters that the family has. A font that cannot be opened has none."""
    properties = font_manager.FontProperties(family=[family])
    try:
        font = FT2Font(font_manager.findfont(properties, fallback_to_default=False))
    except (OSError, RuntimeError, ValueError):
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}
