"""Shapes and text on a sheet that grows to hold them, written as SVG.

The service redraws figures while booths wait on it, and reports are made on clusters that limit address
space. Matplotlib is too slow for the one, and Vega's JavaScript engine reserves too much for the other.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, tostring

from cuesearch_modeling.figures.lettering import FONT, LABEL_SIZE, text_width
from cuesearch_modeling.figures.style import TEXT_COLOUR

type Point = tuple[float, float]
type Anchor = Literal["start", "middle", "end"]

SVG_NAMESPACE = "http://www.w3.org/2000/svg"
SHARE_BEFORE_ANCHOR = {"start": 0.0, "middle": 0.5, "end": 1.0}
_PADDING = 3
_NOT_IN_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class PixelBox:
    """In pixels, with y growing downward."""

    left: float
    top: float
    right: float
    bottom: float


class Drawing:
    """`role` says what a drawing is within a larger one, and becomes its class. Users' text stays text."""

    def __init__(self, role: str = "figure") -> None:
        self.bounds = PixelBox(0, 0, 0, 0)
        self._group = Element("g", {"class": role})

    def extend_bounds(self, points: Iterable[Point]) -> None:
        """Grow the sheet to hold these points."""
        old = self.bounds
        xs, ys = zip((old.left, old.top), (old.right, old.bottom), *points, strict=True)
        self.bounds = PixelBox(min(xs), min(ys), max(xs), max(ys))

    def draw_boxes(self, boxes: Iterable[PixelBox], colour: str, tooltip: str = "") -> None:
        """`hint` shows when the reader points at them."""
        boxes = list(boxes)
        self.extend_bounds(
            corner for box in boxes for corner in ((box.left, box.top), (box.right, box.bottom))
        )
        path = "".join(f"M{b.left:.2f} {b.top:.1f}H{b.right:.2f}V{b.bottom:.1f}H{b.left:.2f}Z" for b in boxes)
        shape = SubElement(self._group, "path", d=path, fill=colour)
        if tooltip:
            SubElement(shape, "title").text = _NOT_IN_XML.sub(" ", tooltip)

    def draw_line(self, points: Iterable[Point], colour: str, width: float = 1, dashes: str = "none") -> None:
        stroke = {"stroke": colour, "stroke-width": f"{width:g}", "stroke-dasharray": dashes}
        SubElement(self._group, "path", stroke, d=self._path_through(points), fill="none")

    def draw_area(self, outline: Iterable[Point], colour: str, opacity: float) -> None:
        SubElement(
            self._group, "path", d=self._path_through(outline) + "Z", fill=colour, opacity=f"{opacity:g}"
        )

    def draw_dot(self, x: float, y: float, colour: str, radius: float = 3.5) -> None:
        self.extend_bounds([(x - radius, y - radius), (x + radius, y + radius)])
        SubElement(self._group, "circle", cx=f"{x:.1f}", cy=f"{y:.1f}", r=f"{radius:g}", fill=colour)

    def draw_text(
        self,
        x: float,
        y: float,
        words: str,
        anchor: Anchor = "start",
        *,
        size: float = LABEL_SIZE,
        colour: str = TEXT_COLOUR,
        bold: bool = False,
        upward: bool = False,
    ) -> None:
        """The point is at half the letters' height. `upward` text reads from the bottom to the top."""
        width, half_height = text_width(words, size) * (1.14 if bold else 1), 0.6 * size
        before = width * SHARE_BEFORE_ANCHOR[anchor]
        if upward:
            self.extend_bounds([(x - half_height, y + before), (x + half_height, y + before - width)])
        else:
            self.extend_bounds([(x - before, y - half_height), (x - before + width, y + half_height)])
        attributes = {
            "transform": f"translate({x:.1f} {y:.1f})" + (" rotate(-90)" if upward else ""),
            "y": f"{0.35 * size:.1f}",
            "text-anchor": anchor,
            "font-size": f"{size:g}",
            "font-weight": "bold" if bold else "normal",
            "fill": colour,
        }
        SubElement(self._group, "text", attributes).text = _NOT_IN_XML.sub(" ", words)

    def add_drawing(self, other: "Drawing", x: float, y: float) -> None:
        """With the other's origin at this point."""
        its = other.bounds
        self.extend_bounds([(x + its.left, y + its.top), (x + its.right, y + its.bottom)])
        SubElement(self._group, "g", transform=f"translate({x:.1f} {y:.1f})").append(other._group)

    def to_svg(self) -> str:
        left, top = round(self.bounds.left) - _PADDING, round(self.bounds.top) - _PADDING
        width, height = round(self.bounds.right) + _PADDING - left, round(self.bounds.bottom) + _PADDING - top
        size = {"width": str(width), "height": str(height)}
        view = f"{left} {top} {width} {height}"
        root = Element("svg", {"xmlns": SVG_NAMESPACE, **size, "viewBox": view, "font-family": FONT})
        SubElement(root, "rect", size, x=str(left), y=str(top), fill="white")
        root.append(self._group)
        return tostring(root, encoding="unicode")

    def _path_through(self, points: Iterable[Point]) -> str:
        points = list(points)
        self.extend_bounds(points)
        return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points)


def stack_vertically(parts: Iterable[Drawing], gap: float = 8) -> Drawing:
    """One under the other, with their origins in line."""
    whole, top = Drawing(), 0.0
    for part in parts:
        whole.add_drawing(part, 0, top - part.bounds.top)
        top = whole.bounds.bottom + gap
    return whole
