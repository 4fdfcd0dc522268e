"""The tree, left to right: each box holds one condition, so that depth 4 fits beside the question."""

import re
import textwrap
from dataclasses import dataclass

from engine._wording import counted
from engine.figures._style import PALE_BLUE, PALE_ORANGE, PAPER
from engine.preferences._tree import Branch, Leaf, Tree, paths

FONT = "Helvetica"
_BOLD_POINTS = 11
_PLAIN_POINTS = 10
LEGEND = (
    "Read from the left. A blue line leads to the side that was chosen more often, and a dashed one rests on few "
    "answers or on one option. The last boxes give their options' value in points (0 is average) with a 90% interval."
)
ROOM_LEGEND = (
    "Read from the left. Counts are people, sure or not. A blue line leads to the side that more of them favour, and "
    "a dashed one is too close to call. The last boxes give their options' value (0 is average) with a 90% interval "
    "across people."
)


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
    is_thin: bool
    tooltip: str


def boxes(tree: Tree, width: int | None = None) -> list[Box]:
    """In reading order: a box comes before its children. `width` is in characters."""
    all_paths = list(paths(tree))
    width = width or {1: 36, 2: 30, 3: 22}.get(max(map(len, all_paths), default=1), 17)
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
                is_thin=branch.is_thin,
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
            lines.insert(0, Line("★ ranks highest"))
    return lines


def _wrapped(text: str, width: int, most: int) -> list[str]:
    """The end of a condition says which branch it is, so a long one loses its middle."""
    text = re.sub(" ([≤≥>]) ", " \\1\u00a0", "".join(c if c.isprintable() else " " for c in text))
    lines = textwrap.wrap(text, width, break_on_hyphens=False)
    return (
        lines if len(lines) <= most else [*lines[: most // 2 - 1], f"{lines[most // 2 - 1]}…", *lines[-(most // 2) :]]
    )
