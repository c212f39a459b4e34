"""A figure as PDF, set in this machine's fonts."""

import base64
import unicodedata
from xml.etree.ElementTree import Element, fromstring, tostring

import vl_convert  # only its SVG converters, which do not start its JavaScript engine

from cuesearch_modeling.figures.drawing import SHARE_BEFORE_ANCHOR, SVG_NAMESPACE
from cuesearch_modeling.figures.lettering import FONT, text_width

_OTHER_EMOJI = "‼⁉ℹ〰〽↔⤴⤵◻◼◽◾\ufe0f\u20e3"  # those that Unicode does not class as other symbols
_DOTS_A_PIXEL = 8


def svg_as_pdf(svg: str) -> bytes:
    """A colour font cannot be embedded, so a label with an emoji goes in as a picture."""
    root = fromstring(svg)
    for label in list(root.iter(f"{{{SVG_NAMESPACE}}}text")):
        if any(map(_may_be_emoji, label.text or "")):
            _make_picture(label)
    return vl_convert.svg_to_pdf(tostring(root, encoding="unicode"))


def _may_be_emoji(character: str) -> bool:
    return character in _OTHER_EMOJI or unicodedata.category(character) in ("So", "Sk", "Cn")


def _make_picture(label: Element) -> None:
    size, transform = float(label.attrib["font-size"]), label.attrib.pop("transform")
    width = 1.5 * text_width(label.text or "", size) + size
    left = -width * SHARE_BEFORE_ANCHOR[label.attrib["text-anchor"]]
    frame = {"width": f"{width:.1f}", "height": f"{2 * size:g}"}
    view = f"{left:.1f} {-size:g} {frame['width']} {frame['height']}"
    alone = Element(f"{{{SVG_NAMESPACE}}}svg", {**frame, "viewBox": view, "font-family": FONT})
    alone.append(label)
    png = vl_convert.svg_to_png(tostring(alone, encoding="unicode"), scale=_DOTS_A_PIXEL)
    label.clear()
    label.tag = f"{{{SVG_NAMESPACE}}}image"
    label.attrib = {**frame, "x": f"{left:.1f}", "y": f"{-size:g}", "transform": transform}
    label.set("href", "data:image/png;base64," + base64.b64encode(png).decode())
