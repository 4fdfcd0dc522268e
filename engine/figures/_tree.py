"""The tree, left to right: each box holds one condition, so that depth 4 fits beside the question."""

import html
import textwrap
from dataclasses import dataclass

import graphviz

from engine._wording import counted
from engine.figures._style import BLUE, GREY, INK, LINE, PALE_BLUE, PALE_ORANGE, PAPER
from engine.preferences._tree import Branch, Leaf, Tree, paths

_FONT = "Helvetica"
_BOLD_POINTS = 11
_PLAIN_POINTS = 10


@dataclass(frozen=True)
class Line:
    text: str
    bold: bool = False

    @property
    def points(self) -> int:
        return _BOLD_POINTS if self.bold else _PLAIN_POINTS


@dataclass(frozen=True)
class Box:
    parent: int | None
    depth: int
    lines: list[Line]
    fill: str
    is_best: bool
    is_preferred: bool
    tooltip: str


def boxes(tree: Tree) -> list[Box]:
    """In reading order: a box comes before its children."""
    all_paths = list(paths(tree))
    width = {1: 36, 2: 30, 3: 22}.get(max(map(len, all_paths), default=1), 17)
    latest_at_depth: dict[int, int] = {}
    result = []
    for number, path in enumerate(all_paths):
        branch = path[-1]
        leaf = branch.content if isinstance(branch.content, Leaf) else None
        latest_at_depth[len(path)] = number
        result.append(
            Box(
                parent=latest_at_depth.get(len(path) - 1),
                depth=len(path) - 1,
                lines=_lines(branch, leaf, width + 5 * bool(leaf)),
                fill=PAPER if leaf is None else PALE_BLUE if leaf.value >= 0 else PALE_ORANGE,
                is_best=bool(leaf and leaf.is_best),
                is_preferred=branch.wins > branch.losses,
                tooltip=", or equally ".join([branch.condition, *branch.equally]),
            )
        )
    return result


def _lines(branch: Branch, leaf: Leaf | None, width: int) -> list[Line]:
    lines = [Line(text, bold=True) for text in _wrapped(branch.condition, width, 4)]
    if branch.equally:
        more = f" (+{len(branch.equally) - 1})" if branch.equally[1:] else ""
        lines += [Line(text) for text in _wrapped(f"or equally {branch.equally[0]}{more}", width + 3, 2)]
    if branch.wins > branch.losses:
        lines.append(Line(f"{branch.wins} for, {branch.losses} against"))
    if leaf:
        lines.append(Line(f"{leaf} · {counted(leaf.count, 'option')}"))
        if leaf.is_best:
            lines.insert(0, Line("★ best so far"))
    return lines


def _wrapped(text: str, width: int, most: int) -> list[str]:
    """The end of a condition says which branch it is, so a long one loses its middle."""
    lines = textwrap.wrap("".join(c if c.isprintable() else " " for c in text), width)
    return (
        lines if len(lines) <= most else [*lines[: most // 2 - 1], f"{lines[most // 2 - 1]}…", *lines[-(most // 2) :]]
    )


def tree_graph(tree: Tree) -> graphviz.Digraph:
    graph = graphviz.Digraph(
        name="Rules",
        graph_attr={"rankdir": "LR", "ranksep": "0.2", "nodesep": "0.08", "bgcolor": "transparent", "pad": "0.03"},
        node_attr={
            "shape": "box",
            "style": "rounded,filled",
            "fontname": _FONT,
            "margin": "0.08,0.04",
            "height": "0.3",
        },
        edge_attr={"arrowhead": "none", "tailport": "e", "headport": "w"},
    )
    graph.attr(ordering="out")
    graph.node("all", label="", shape="point", width="0.08", height="0.08", color=GREY, tooltip="All options")
    for number, box in enumerate(boxes(tree)):
        graph.node(
            str(number),
            label=f"<{'<br/>'.join(map(_graph_line, box.lines))}>",
            tooltip=graphviz.escape(box.tooltip.replace("&", "&amp;")),
            fillcolor=box.fill,
            color=BLUE if box.is_best else LINE,
            penwidth="2.5" if box.is_best else "1",
        )
        graph.edge(
            "all" if box.parent is None else str(box.parent),
            str(number),
            color=BLUE if box.is_preferred else LINE,
            penwidth="2" if box.is_preferred else "1",
        )
    return graph


def _graph_line(line: Line) -> str:
    # Graphviz reads \N and \G even inside an HTML label.
    text = html.escape(line.text).replace("\\", "\\\\")
    text = f"<b>{text}</b>" if line.bold else text
    return f'<font point-size="{line.points}" color="{INK}">{text}</font>'


def tree_svg(tree: Tree) -> str:
    """A picture for slides. Graphviz draws only in the browser here, since users have no `dot`."""
    all_boxes = boxes(tree)
    line_height, gap, margin = 18, 28, 10
    width = 16 + 8 * max((len(line.text) for box in all_boxes for line in box.lines), default=10)
    heights = [10 + line_height * len(box.lines) for box in all_boxes]
    children = [[n for n, other in enumerate(all_boxes) if other.parent == number] for number in range(len(all_boxes))]
    middles, bottom = [0.0] * len(all_boxes), float(margin)
    for number in (number for number in range(len(all_boxes)) if not children[number]):
        middles[number] = bottom + max(heights) / 2
        bottom += max(heights) + 8
    for number in reversed(range(len(all_boxes))):
        if children[number]:
            middles[number] = sum(middles[child] for child in children[number]) / 2

    shapes = []
    for box, middle, height in zip(all_boxes, middles, heights, strict=True):
        left, top = margin + gap + box.depth * (width + gap), middle - height / 2
        start = bottom / 2 if box.parent is None else middles[box.parent]
        shapes += [
            f'<path d="M{left - gap} {start}h{gap / 2}V{middle}h{gap / 2}" fill="none" '
            f'stroke="{BLUE if box.is_preferred else LINE}" stroke-width="{1 + box.is_preferred}"/>',
            f'<rect x="{left}" y="{top}" width="{width}" height="{height}" rx="8" fill="{box.fill}" '
            f'stroke="{BLUE if box.is_best else LINE}" stroke-width="{2.5 if box.is_best else 1}"/>',
            *(
                f'<text x="{left + width / 2}" y="{top + line_height * row}" font-size="{line.points}pt" '
                f'font-weight="{"bold" if line.bold else "normal"}">{html.escape(line.text)}</text>'
                for row, line in enumerate(box.lines, 1)
            ),
        ]
    across = 2 * margin + (width + gap) * (1 + max((box.depth for box in all_boxes), default=0))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{across:.0f}" height="{bottom + margin:.0f}" '
        f'font-family="{_FONT}, Arial, sans-serif" text-anchor="middle" fill="{INK}">'
        f'<rect width="100%" height="100%" fill="white"/>{"".join(shapes)}</svg>'
    )
