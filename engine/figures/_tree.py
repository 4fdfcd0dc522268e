"""The preference tree, left to right with one condition in each box: for Graphviz, as an outline, and as SVG.

The SVG is drawn here because users have no Graphviz program, only the copy that runs in the browser.
"""

import html
import re
import textwrap
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import graphviz
import plotly.graph_objects as go

from engine.figures._style import (
    BLUE,
    GREY,
    INK,
    LINE,
    PALE_BLUE,
    PALE_ORANGE,
    PAPER,
    caption,
    diagram,
    line,
    rectangle,
)
from engine.preferences import Branch, Leaf, Tree, paths
from engine.wording import counted, listed

FONT = "Helvetica"
_BOLD_POINTS = 11
_PLAIN_POINTS = 10
LEGEND = (
    "Read from the left. A blue line leads to the side that ranks higher, and a dashed one rests on few "
    "answers or on one option. The last boxes give their options' value in points (0 is average) with a 90% interval."
)
ROOM_LEGEND = (
    "Read from the left. Counts are people, sure or not. A blue line leads to the side that ranks higher, and "
    "a dashed one is too close to call. The last boxes give their options' value to the room (0 is average)."
)
_MARKED = {"new": "#FFE58A", "recounted": "#FFF6D6"}
# Lines in one label are set solid; the rows of a table leave air between them.
_TABLE = 'border="0" cellspacing="0" cellpadding="1"'


@dataclass(frozen=True)
class BoxLine:
    text: str
    bold: bool = False

    @property
    def points(self) -> int:
        return _BOLD_POINTS if self.bold else _PLAIN_POINTS


@dataclass(frozen=True)
class Box:
    parent: int | None
    depth: int
    lines: list[BoxLine]
    fill: str
    is_best: bool
    is_preferred: bool
    is_thin: bool
    tooltip: str
    change: str = ""  # "new" or "recounted", since an earlier tree


def boxes(tree: Tree, width: int | None = None, before: Tree | None = None) -> list[Box]:
    """Lay the tree out in reading order: a box comes before its children. `width` is in characters."""
    all_paths = list(paths(tree))
    width = width or {1: 36, 2: 30, 3: 22}.get(max(map(len, all_paths), default=1), 17)
    earlier = {_conditions(path): (path[-1].wins, path[-1].losses) for path in (paths(before) if before else ())}
    latest_at_depth: dict[int, int] = {}
    result = []
    for number, path in enumerate(all_paths):
        branch = path[-1]
        leaf = branch.content if isinstance(branch.content, Leaf) else None
        latest_at_depth[len(path)] = number
        counts = earlier.get(_conditions(path))
        is_recounted = branch.is_preferred and counts != (branch.wins, branch.losses)
        result.append(
            Box(
                parent=latest_at_depth.get(len(path) - 1),
                depth=len(path) - 1,
                lines=_lines(branch, leaf, width + 5 * bool(leaf)),
                fill=PAPER if leaf is None else PALE_BLUE if leaf.value >= 0 else PALE_ORANGE,
                is_best=bool(leaf and leaf.is_best),
                is_preferred=branch.is_preferred,
                is_thin=branch.is_thin,
                tooltip=", or equally ".join([branch.condition, *branch.equally]),
                change="" if before is None else "new" if counts is None else "recounted" if is_recounted else "",
            )
        )
    return result


def _conditions(path: Sequence[Branch]) -> tuple[str, ...]:
    return tuple(branch.condition for branch in path)


def what_changed(tree: Tree, before: Tree) -> str:
    changes = [box.change for box in boxes(tree, before=before)]
    gone = len(list(paths(before))) - len(changes) + changes.count("new")
    parts = [
        f"{verb} {counted(count, 'box', 'boxes')}"
        for verb, count in (
            ("added", changes.count("new")),
            ("recounted", changes.count("recounted")),
            ("removed", gone),
        )
        if count
    ]
    return f"The last answer {listed(parts)}." if parts else "The last answer changed no rule."


def _lines(branch: Branch, leaf: Leaf | None, width: int) -> list[BoxLine]:
    lines = [BoxLine(text, bold=True) for text in _wrapped(branch.condition, width, 4)]
    if branch.equally:
        more = f" (+{len(branch.equally) - 1})" if branch.equally[1:] else ""
        lines += [BoxLine(text) for text in _wrapped(f"or equally {branch.equally[0]}{more}", width + 3, 2)]
    if branch.is_preferred:
        lines.append(BoxLine(f"{branch.wins} for, {branch.losses} against"))
    if leaf:
        lines.append(BoxLine(f"{leaf} · {counted(leaf.count, 'option')}"))
        if leaf.is_best:
            lines.insert(0, BoxLine("★ ranks highest"))
    return lines


def _wrapped(text: str, width: int, most: int) -> list[str]:
    """The end of a condition says which branch it is, so a long one loses its middle."""
    text = re.sub(" ([≤≥>]) ", " \\1\u00a0", "".join(c if c.isprintable() else " " for c in text))
    lines = textwrap.wrap(text, width, break_on_hyphens=False)
    return (
        lines if len(lines) <= most else [*lines[: most // 2 - 1], f"{lines[most // 2 - 1]}…", *lines[-(most // 2) :]]
    )


def tree_graph(tree: Tree, before: Tree | None = None) -> graphviz.Digraph:
    """Draw the tree for Graphviz. Boxes that differ from the tree `before` are marked."""
    graph = graphviz.Digraph(
        graph_attr={"rankdir": "LR", "ranksep": "0.28", "nodesep": "0.1", "bgcolor": "transparent", "pad": "0.03"},
        node_attr={
            "shape": "box",
            "style": "rounded,filled",
            "fontname": FONT,
            "margin": "0.07,0.03",
            "height": "0.3",
        },
        edge_attr={"arrowhead": "none", "tailport": "e", "headport": "w"},
    )
    graph.attr(ordering="out")
    graph.node("all", label="", shape="point", width="0.08", height="0.08", color=GREY, tooltip="All options")
    for number, box in enumerate(boxes(tree, before=before)):
        graph.node(
            str(number),
            label=f"<<table {_TABLE}>{''.join(map(_graph_line, box.lines))}</table>>",
            tooltip=graphviz.escape(box.tooltip.replace("&", "&amp;")),
            fillcolor=_MARKED.get(box.change, box.fill),
            color=BLUE if box.is_best else LINE,
            penwidth="2.5" if box.is_best else "1",
            **{"class": box.change},
        )
        graph.edge(
            "all" if box.parent is None else str(box.parent),
            str(number),
            color=BLUE if box.is_preferred else LINE,
            penwidth="2" if box.is_preferred else "1",
            style="dashed" if box.is_thin else "solid",
        )
    # The browser works out how to morph each shape that keeps its name, which takes half a second and is never shown.
    graph.name = f"Rules {zlib.crc32(graph.source.encode())}"
    return graph


def _graph_line(line: BoxLine) -> str:
    # Graphviz reads \N and \G even inside an HTML label.
    text = html.escape(line.text).replace("\\", "\\\\")
    text = f"<b>{text}</b>" if line.bold else text
    return f'<tr><td><font point-size="{line.points}" color="{INK}">{text}</font></td></tr>'


def tree_outline(tree: Tree, before: Tree | None = None) -> str:
    items = []
    for box in boxes(tree, 200, before):
        lines = (f"<b>{escape(line.text)}</b>" if line.bold else escape(line.text) for line in box.lines)
        edge = f"{'dashed' if box.is_thin else 'solid'} {BLUE if box.is_preferred else LINE}"
        style = (
            f"margin-left: {box.depth}rem; color: {INK}; background: {_MARKED.get(box.change, box.fill)}; "
            f"border-left: 4px {edge}"
        )
        items.append(f'<p style="{style}">{"<br>".join(lines)}</p>')
    return f'<div class="outline">{"".join(items)}</div>'


def tree_chart(tree: Tree) -> go.Figure:
    """Draw the tree as a figure, for a document."""
    all_boxes = boxes(tree)
    line_height, gap, margin = 18, 28, 6
    width = 16 + 8 * max((len(row.text) for node in all_boxes for row in node.lines), default=10)
    heights = [10 + line_height * len(node.lines) for node in all_boxes]
    children = [[n for n, other in enumerate(all_boxes) if other.parent == number] for number in range(len(all_boxes))]
    middles, bottom = [0.0] * len(all_boxes), float(margin)
    for number in (number for number in range(len(all_boxes)) if not children[number]):
        middles[number] = bottom + max(heights) / 2
        bottom += max(heights) + 8
    for number in reversed(range(len(all_boxes))):
        if children[number]:
            middles[number] = sum(middles[child] for child in children[number]) / 2

    edges, shapes, texts = [], [], []
    for node, middle, height in zip(all_boxes, middles, heights, strict=True):
        left, top = margin + gap + node.depth * (width + gap), middle - height / 2
        start = bottom / 2 if node.parent is None else middles[node.parent]
        path = [left - gap, left - gap / 2, left - gap / 2, left], [start, start, middle, middle]
        edges.append(line(*path, "", BLUE if node.is_preferred else LINE, "dash" if node.is_thin else "solid"))
        shapes.append(rectangle(left, top, width, height, node.fill, *((BLUE, 2.5) if node.is_best else (LINE, 1))))
        texts += [
            caption(
                left + width / 2, top + 5 + line_height * (number + 0.5), row.text, bold=row.bold, size=row.points + 2
            )
            for number, row in enumerate(node.lines)
        ]
    across = 2 * margin + (width + gap) * (1 + max((node.depth for node in all_boxes), default=0))
    return diagram(across, max(bottom, 20)).add_traces(edges).update_layout(shapes=shapes, annotations=texts)
