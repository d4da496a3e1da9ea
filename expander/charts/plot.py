"""Plots series of points or lines as SVG, for a file or to stand inside a page.

The markup has no script and no ``style``, so a strict content security policy allows it. Text and
axes take the page's colour. All text is escaped; links are the caller's and are not checked.

    plot([Series("NSGA-II", [Point(0.5, 0.9)])], Axis("Recall", (0, 1)), Axis("Precision"), "MED 1")
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from expander.charts.scale import Scale, round_limits

_WIDTH, _HEIGHT = 520, 380
_LEFT, _RIGHT, _TOP, _BOTTOM = 68, _WIDTH - 24, 60, _HEIGHT - 48
_LEGEND_Y = 40
_CHARACTER_WIDTH = 7
# Okabe and Ito's colours and a shape for each, so that nobody depends on colour alone.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")
_SHAPES = (
    "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z",
    "M-3.5-3.5h7v7h-7z",
    "M0-5l4.5 8h-9z",
    "M0-5l5 5-5 5-5-5z",
    "M0 5l4.5-8h-9z",
)


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    title: str = ""  # the tooltip, which a screen reader also reads
    link: str = ""
    label: str = ""  # written beside the point
    selected: bool = False


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    line: bool = False
    markers: bool = True


@dataclass(frozen=True)
class Axis:
    label: str
    limits: tuple[float, float] | None = None  # None fits the points


def plot(series: Sequence[Series], x: Axis, y: Axis, title: str) -> str:
    """One ``<svg>`` element that scales to its container. Points not finite are left out."""
    drawn = [[p for p in one.points if math.isfinite(p.x + p.y)] for one in series]
    across = Scale(*(x.limits or round_limits([p.x for ps in drawn for p in ps])), _LEFT, _RIGHT)
    up = Scale(*(y.limits or round_limits([p.y for ps in drawn for p in ps])), _BOTTOM, _TOP)
    parts = [_text(title, _LEFT, 18, "start", {"font-weight": "bold"}), _axes(x, y, across, up)]
    for style, (one, points) in enumerate(zip(series, drawn, strict=True)):
        places = [(across.place(point.x), up.place(point.y)) for point in points]
        if one.line:
            parts.append(_line(places, style))
        if one.markers:
            parts += (_point(p, *place, style) for p, place in zip(points, places, strict=True))
    if len(series) > 1:
        parts.append(_legend(series))
    return _svg(_WIDTH, _HEIGHT, title, "".join(parts))


def sheet(plots: Sequence[str], title: str, columns: int = 3) -> str:
    """Several plots in a grid on white, as a file of its own."""
    cells = [_element("rect", {"width": "100%", "height": "100%", "fill": "white"})]
    for position, content in enumerate(plots):
        row, column = divmod(position, columns)
        frame = {"x": column * _WIDTH, "y": row * _HEIGHT, "width": _WIDTH, "height": _HEIGHT}
        cells.append(_element("svg", frame, content))
    rows = math.ceil(len(plots) / columns)
    return _svg(min(len(plots), columns) * _WIDTH, rows * _HEIGHT, title, "".join(cells))


def _axes(x: Axis, y: Axis, across: Scale, up: Scale) -> str:
    grid, labels = [], []
    for value, label in across.ticks():
        grid.append(f"M{across.place(value):.1f} {_TOP}V{_BOTTOM}")
        labels.append(_text(label, across.place(value), _BOTTOM + 18, "middle"))
    for value, label in up.ticks():
        grid.append(f"M{_LEFT} {up.place(value):.1f}H{_RIGHT}")
        labels.append(_text(label, _LEFT - 8, up.place(value) + 4, "end"))
    labels.append(_text(x.label, (_LEFT + _RIGHT) / 2, _HEIGHT - 8, "middle"))
    labels.append(_text(y.label, -(_TOP + _BOTTOM) / 2, 14, "middle", {"transform": "rotate(-90)"}))
    lines = _element("path", {"d": "".join(grid), "stroke": "currentColor", "opacity": "0.15"})
    return lines + "".join(labels)


def _line(places: Sequence[tuple[float, float]], style: int) -> str:
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
    pen = {"fill": "none", "stroke": _COLOURS[style % len(_COLOURS)], "stroke-width": "1.5"}
    return _element("polyline", {"points": points, **pen})


def _point(point: Point, x: float, y: float, style: int) -> str:
    content = _element("title", {}, _escaped(point.title)) if point.title else ""
    if point.link or point.selected:  # a ring to show the choice, and room for a finger
        ring = {"stroke": "currentColor" if point.selected else "none", "stroke-width": 2}
        content += _element("circle", {"cx": x, "cy": y, "r": 9, "fill": "transparent", **ring})
    content += _marker(x, y, style)
    if point.label:
        fits_right = x + 12 + _CHARACTER_WIDTH * len(point.label) < _WIDTH
        shift, anchor = (12, "start") if fits_right else (-12, "end")
        is_below = not fits_right and y + 20 < _BOTTOM  # a front runs on to the upper left
        content += _text(point.label, x + shift, y + 20 if is_below else y - 10, anchor)
    if not point.link:
        return _element("g", {}, content)
    state = {"aria-current": "true"} if point.selected else {}
    return _element("a", {"href": point.link, **state}, content)


def _marker(x: float, y: float, style: int) -> str:
    look = {"d": _SHAPES[style % len(_SHAPES)], "fill": _COLOURS[style % len(_COLOURS)]}
    return _element("path", {**look, "transform": f"translate({x:.1f} {y:.1f})"})


def _legend(series: Sequence[Series]) -> str:
    parts: list[str] = []
    x = _LEFT + 4
    for style, one in enumerate(series):
        parts += _marker(x, _LEGEND_Y, style), _text(one.name, x + 10, _LEGEND_Y + 4, "start")
        x += 30 + _CHARACTER_WIDTH * len(one.name)
    return "".join(parts)


def _svg(width: int, height: int, title: str, content: str) -> str:
    attributes = {
        "xmlns": "http://www.w3.org/2000/svg",
        "viewBox": f"0 0 {width} {height}",
        "role": "group",  # "img" would hide the links from a screen reader
        "aria-label": title,
        "font-family": "system-ui, sans-serif",
        "font-size": 13,
        "fill": "currentColor",
    }
    return _element("svg", attributes, content)


def _text(
    text: str, x: float, y: float, anchor: str, more: Mapping[str, object] | None = None
) -> str:
    return _element("text", {"x": x, "y": y, "text-anchor": anchor, **(more or {})}, _escaped(text))


def _element(tag: str, attributes: Mapping[str, object], markup: str = "") -> str:
    written = "".join(
        f' {name}="{round(value, 1) if isinstance(value, float) else _escaped(str(value))}"'
        for name, value in attributes.items()
    )
    return f"<{tag}{written}>{markup}</{tag}>"


def _escaped(text: str) -> str:
    """XML has no way to write most control characters."""
    return escape("".join(character if character.isprintable() else " " for character in text))
