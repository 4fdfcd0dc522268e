"""A chart as a PNG or SVG file. Plotly needs a browser for that, so matplotlib redraws the parts that we use."""

import html
import io
import re
import threading
import warnings
from functools import cache
from typing import Any, Literal

import numpy as np
import plotly.graph_objects as go

from engine.errors import InputError
from engine.figures._style import BLUE, GREY, GRID, INK

_POINTS = 0.75  # to a pixel
_SHARPNESS = 2
_DASHES = {"dash": (0, (5, 3)), "dot": (0, (1, 2)), "dashdot": (0, (5, 2, 1, 2))}
_SYMBOLS = {"square": "s", "diamond": "D", "x": "X", "star": "*", "triangle-right": ">", "arrow": ""}
_WIDE_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")
_DRAWING = threading.Lock()  # matplotlib's settings belong to the whole process


def as_picture(figure: go.Figure, kind: Literal["png", "svg"] = "png", *, width: int = 760) -> bytes:
    """Draw one of these charts as a file, `width` pixels wide unless it has a width of its own."""
    import matplotlib  # slow to import
    from matplotlib.figure import Figure
    from PIL import Image

    if kind not in ("png", "svg"):
        raise InputError(f"kind must be 'png' or 'svg', not {kind!r}.")
    layout, file = figure.layout, io.BytesIO()
    settings: Any = {
        "text.parse_math": False,  # or "$5 to $9" would be a formula
        "svg.fonttype": "none",
        "font.family": _fonts(),
        "font.size": _POINTS * (layout.font.size or 13) * 0.92,
        "text.color": INK,
        "axes.axisbelow": True,
    }
    with _DRAWING, matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        size = (layout.width or width) / 96, layout.height / 96
        canvas = Figure(size, layout=None if layout.width else "constrained")
        _draw(figure, canvas)
        options: Any = {"pil_kwargs": {"compress_level": 0}} if kind == "png" else {}
        canvas.savefig(file, format=kind, dpi=96 * _SHARPNESS, **options)
    if kind == "svg":
        return file.getvalue()
    small = io.BytesIO()  # with a palette, a chart takes a third of the bytes
    Image.open(file).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(small, "png")
    return small.getvalue()


@cache
def _fonts() -> list[str]:
    from matplotlib.font_manager import fontManager

    return ["DejaVu Sans", *(name for name in _WIDE_FONTS if name in fontManager.get_font_names()), "sans-serif"]


def _text(label: object) -> dict[str, Any]:
    """Turn a Plotly label back into plain text, with its weight."""
    text = "" if label is None else str(label)
    plain = html.unescape(re.sub("</?b>", "", text).replace("<br>", "\n"))
    return {"s": re.sub(r"[\x00-\x09\x0b-\x1f]", " ", plain), "weight": "bold" if text.startswith("<b>") else "normal"}


def _draw(figure: go.Figure, canvas: Any) -> None:
    layout = figure.layout
    names = list(dict.fromkeys(["x", *(trace.xaxis or "x" for trace in figure.data)]))
    panels = dict(zip(names, canvas.subplots(1, len(names), sharey=True, squeeze=False)[0], strict=True))
    before = None
    for layer, trace in enumerate(figure.data, 2):
        panel = panels[trace.xaxis or "x"]
        name = _text(trace.name)["s"] if trace.showlegend is not False else ""
        if trace.type == "bar":
            _bars(panel, trace, name, layer)
        elif trace.type == "heatmap":
            _heat_map(panel, trace)
        else:
            _scatter(panel, trace, before, name, layer)
        before = trace
    for shape in layout.shapes:
        _shape(panels.get(shape.xref, panels["x"]), shape)
    for note in layout.annotations:
        place = {"ha": note.xanchor or "center", "va": note.yanchor or "center", "transform": _frame(panels["x"], note)}
        size = note.font.size and _POINTS * note.font.size * 0.92
        panels["x"].text(note.x, note.y, **_text(note.text), **place, size=size, zorder=99)
    for name, panel in panels.items():
        _axis(panel, "x", layout[name.replace("x", "xaxis")])
        panel.spines[:].set_visible(False)
        panel.tick_params(which="both", length=0, labelcolor=INK)
    _axis(panels["x"], "y", layout.yaxis)
    if layout.width:
        panels["x"].set_position([0, 0, 1, 1])
    handles = [artist for artist in panels["x"].get_children() if artist.get_gid() == "named"]
    if layout.showlegend is not False and len(handles) > 1:
        _legend(canvas, handles)


def _legend(canvas: Any, handles: list[Any]) -> None:
    names = [handle.get_label() for handle in handles]
    columns = max(int(canvas.get_figwidth() * 96 // (40 + 7 * max(map(len, names)))), 1)
    legend = canvas.legend(handles, names, loc="outside upper left", ncols=columns, frameon=False, columnspacing=1.2)
    for handle in legend.legend_handles:
        if hasattr(handle, "set_sizes"):
            handle.set_sizes([50])


def _named(artist: Any, name: str) -> None:
    if name:
        artist.set(label=name, gid="named")


def _numbers(panel: Any, axis: str, values: Any) -> np.ndarray:
    """Give positions along an axis, on which text stands for categories."""
    values = np.asarray(values)
    if values.dtype.kind in "OU" and len(values) and isinstance(values[0], str):
        names, scale = [_text(value)["s"] for value in values], getattr(panel, f"{axis}axis")
        scale.update_units(names)
        return np.asarray(scale.convert_units(names), float)
    return values.astype(float)


def _scatter(panel: Any, trace: Any, before: Any, name: str, layer: int) -> None:
    x, y, mode = _numbers(panel, "x", trace.x), _numbers(panel, "y", trace.y), trace.mode or "lines"
    step = trace.line.shape == "hv"
    if trace.fill == "toself":
        panel.fill(x, y, color=trace.fillcolor, linewidth=0, zorder=1)
    elif trace.fill:
        floor = np.asarray(before.y, float) if trace.fill == "tonexty" else 0
        panel.fill_between(x, floor, y, color=trace.fillcolor, linewidth=0, step="post" if step else None, zorder=1)
    for axis, error in (("xerr", trace.error_x), ("yerr", trace.error_y)):
        if error.array is not None:
            lengths = [error.array if error.arrayminus is None else error.arrayminus, error.array]
            look = {"ecolor": error.color, "elinewidth": _POINTS * (error.thickness or 2), "zorder": layer - 0.5}
            panel.errorbar(x, y, fmt="none", **{axis: np.maximum(np.array(lengths, float), 0)}, **look)
    if "lines" in mode:
        drawn = panel.plot(x, y, drawstyle="steps-post" if step else "default", zorder=layer, **_stroke(trace.line))
        _named(drawn[0], name)
    if "markers" in mode:
        _markers(panel, trace.marker, x, y, "" if "lines" in mode else name, layer)
    if "text" in mode:
        for *place, text in zip(x, y, trace.text, strict=True):
            size = _POINTS * (trace.textfont.size or 12)
            panel.text(
                *place, **_text(text), color=trace.textfont.color, size=size, ha="center", va="center", zorder=99
            )


def _stroke(line: Any) -> dict[str, Any]:
    width = 2 if line.width is None else line.width
    return {"color": line.color or BLUE, "linewidth": _POINTS * width, "linestyle": _DASHES.get(line.dash, "-")}


def _markers(panel: Any, marker: Any, x: np.ndarray, y: np.ndarray, name: str, layer: int) -> None:
    symbols, colors, sizes = (
        np.broadcast_to(value, x.shape)
        for value in (
            "circle" if marker.symbol is None else marker.symbol,
            BLUE if marker.color is None else marker.color,
            6 if marker.size is None else marker.size,
        )
    )
    for symbol in dict.fromkeys(symbols):
        rows = (symbols == symbol) & ~np.isnan(x + y)
        if rows.any() and (shape := _SYMBOLS.get(symbol.removesuffix("-open"), "o")):
            is_open = symbol.endswith("-open")
            look = {
                "facecolors": "none" if is_open else colors[rows],
                "edgecolors": colors[rows] if is_open else "none",
            }
            drawn = panel.scatter(x[rows], y[rows], (_POINTS * sizes[rows]) ** 2, marker=shape, zorder=layer, **look)
            _named(drawn, name)
            name = ""


def _bars(panel: Any, trace: Any, name: str, layer: int) -> None:
    x, y, is_across = _numbers(panel, "x", trace.x), _numbers(panel, "y", trace.y), trace.orientation == "h"
    places, lengths = (y, x) if is_across else (x, y)
    width = (
        trace.width if trace.width is not None else 0.8 * (np.diff(np.unique(places)).min() if len(places) > 1 else 1)
    )
    look = {"color": trace.marker.color, "alpha": trace.opacity, "zorder": layer}
    bars = (panel.barh if is_across else panel.bar)(
        places, lengths, width, 0 if trace.base is None else trace.base, **look
    )
    if trace.text is not None:
        panel.bar_label(bars, [_text(text)["s"] for text in trace.text], padding=3)
        panel.margins(x=0.12)
    if len(bars):
        _named(bars[0], name)


def _heat_map(panel: Any, trace: Any) -> None:
    from matplotlib.colors import CenteredNorm, LinearSegmentedColormap

    colors = LinearSegmentedColormap.from_list("", list(trace.colorscale))
    x, y = _numbers(panel, "x", trace.x), _numbers(panel, "y", trace.y)
    mesh = panel.pcolormesh(x, y, np.asarray(trace.z, float), cmap=colors, norm=CenteredNorm(), shading="nearest")
    panel.figure.colorbar(mesh, label=_text(trace.colorbar.title.text)["s"])


def _frame(panel: Any, item: Any) -> Any:
    from matplotlib.transforms import blended_transform_factory

    return blended_transform_factory(
        *(panel.transAxes if ref == "paper" else panel.transData for ref in (item.xref, item.yref))
    )


def _shape(panel: Any, shape: Any) -> None:
    xs, ys, stroke = [shape.x0, shape.x1], [shape.y0, shape.y1], _stroke(shape.line)
    if shape.type == "rect":
        look = {"facecolor": shape.fillcolor, "edgecolor": stroke["color"], "linewidth": stroke["linewidth"]}
        panel.fill(np.repeat(xs, 2), [*ys, *ys[::-1]], transform=_frame(panel, shape), zorder=1, **look)
        return
    drawn = panel.axhline(shape.y0, **stroke) if shape.xref == "paper" else panel.axvline(shape.x0, **stroke)
    _named(drawn, _text(shape.name)["s"] if shape.showlegend else "")
    if shape.label.text:
        x, side = {"start": (0, "left"), "end": (1, "right")}.get(shape.label.textposition, (0.5, "center"))
        look = {"ha": side, "va": shape.label.yanchor, "color": GREY, "transform": _frame(panel, shape)}
        panel.text(x, shape.y0, **_text(shape.label.text), **look)


def _axis(panel: Any, name: str, layout: Any) -> None:
    from matplotlib.ticker import MaxNLocator, NullLocator

    axis, set_limits = getattr(panel, f"{name}axis"), getattr(panel, f"set_{name}lim")
    if layout.type == "log":
        getattr(panel, f"set_{name}scale")("log")
        axis.set_minor_locator(NullLocator())
    limits = getattr(panel, f"get_{name}lim")()
    if layout.range is not None:
        limits = tuple(10.0 ** np.array(layout.range) if layout.type == "log" else layout.range)
    elif layout.rangemode == "tozero":
        limits = min(limits[0], 0), max(limits[1], 0)
    if layout.tickvals is not None:
        axis.set_ticks(list(layout.tickvals))
    elif layout.tickformat == "d":
        axis.set_major_locator(MaxNLocator(integer=True))
    if layout.ticktext is not None:
        texts = [_text(text) for text in layout.ticktext]
        for tick, text in zip(axis.set_ticklabels([text["s"] for text in texts]), texts, strict=False):
            tick.set_weight(text["weight"])
    elif axis.get_converter() is None:
        is_share = (layout.tickformat or "").endswith("%")
        axis.set_major_formatter(
            lambda at, _: (f"{100 * at:.6g}%" if is_share else f"{round(at, 12):,.10g}").replace("-", "−")
        )
    set_limits(limits[::-1] if layout.autorange == "reversed" else limits)
    title = _text(layout.title.text)
    axis.set_label_text(title["s"], weight=title["weight"], color=INK)
    if layout.side == "top":
        axis.set_ticks_position("top")
        axis.set_label_position("top")
    if layout.showgrid is not False:
        axis.grid(color=GRID)
    if layout.showticklabels is False:
        axis.set_ticklabels([])
    axis.set_visible(layout.visible is not False)
