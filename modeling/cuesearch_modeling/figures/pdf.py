"""Converts a figure to PDF, set in this machine's fonts."""

import base64
import unicodedata
from xml.etree.ElementTree import Element, fromstring, tostring

import vl_convert  # only its SVG converters, which do not start its JavaScript engine

from cuesearch_modeling.figures.drawing import SHARE_BEFORE_ANCHOR, SVG_NAMESPACE
from cuesearch_modeling.figures.lettering import FONT, text_width

_EMOJI_CATEGORIES = ("So", "Sk", "Cn")  # Unicode's other symbols, modifier symbols and unassigned characters
_OTHER_EMOJI = "‼⁉ℹ〰〽↔⤴⤵◻◼◽◾\ufe0f\u20e3"  # those that are in none of these categories
_IMAGE_DOTS_PER_PIXEL = 8


def svg_as_pdf(svg: str) -> bytes:
    """Return a figure as a PDF file's content.

    A colour font cannot be embedded, so a label with an emoji goes in as an image.
    """
    root = fromstring(svg)
    for label in list(root.iter(f"{{{SVG_NAMESPACE}}}text")):
        if any(map(_may_be_emoji, label.text or "")):
            _replace_with_image(label)
    return vl_convert.svg_to_pdf(tostring(root, encoding="unicode"))


def _may_be_emoji(character: str) -> bool:
    return character in _OTHER_EMOJI or unicodedata.category(character) in _EMOJI_CATEGORIES


def _replace_with_image(label: Element) -> None:
    """Turn a <text> element into an <image> element that shows the same text at the same position."""
    font_size = float(label.attrib["font-size"])
    transform = label.attrib.pop("transform")  # the text is rendered at the origin, and the image is moved
    width = 1.5 * text_width(label.text or "", font_size) + font_size  # ample, so that nothing is cut off
    left = -width * SHARE_BEFORE_ANCHOR[label.attrib["text-anchor"]]
    size = {"width": f"{width:.1f}", "height": f"{2 * font_size:g}"}
    corner = {"x": f"{left:.1f}", "y": f"{-font_size:g}"}

    view_box = f"{corner['x']} {corner['y']} {size['width']} {size['height']}"
    label_svg = Element(f"{{{SVG_NAMESPACE}}}svg", {**size, "viewBox": view_box, "font-family": FONT})
    label_svg.append(label)
    png = vl_convert.svg_to_png(tostring(label_svg, encoding="unicode"), scale=_IMAGE_DOTS_PER_PIXEL)

    label.clear()
    label.tag = f"{{{SVG_NAMESPACE}}}image"
    label.attrib = {**size, **corner, "transform": transform}
    label.set("href", "data:image/png;base64," + base64.b64encode(png).decode())
