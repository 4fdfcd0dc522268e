"""The tree as a picture file. Graphviz cannot make one here, because users have no `dot` program."""

import html
import textwrap

from engine.figures._style import BLUE, INK, LINE
from engine.figures._tree_boxes import FONT, LEGEND, boxes
from engine.preferences._tree import Tree


def tree_svg(tree: Tree, title: str, explanation: str = LEGEND) -> str:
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
            f'stroke="{BLUE if box.is_preferred else LINE}" stroke-width="{1 + box.is_preferred}" '
            f'stroke-dasharray="{"5 3" if box.is_thin else "none"}"/>',
            f'<rect x="{left}" y="{top}" width="{width}" height="{height}" rx="8" fill="{box.fill}" '
            f'stroke="{BLUE if box.is_best else LINE}" stroke-width="{2.5 if box.is_best else 1}"/>',
            *(
                f'<text x="{left + width / 2}" y="{top + line_height * row}" font-size="{line.points}pt" '
                f'font-weight="{"bold" if line.bold else "normal"}">{html.escape(line.text)}</text>'
                for row, line in enumerate(box.lines, 1)
            ),
        ]
    across = max(2 * margin + (width + gap) * (1 + max((box.depth for box in all_boxes), default=0)), 600)
    heading, legend = textwrap.wrap(title, int(across / 10)), textwrap.wrap(explanation, int(across / 6.5))
    above = margin + 24 * len(heading)
    below = above + bottom + margin
    texts = [(24 * row, 16, line) for row, line in enumerate(heading, 1)]
    texts += [(int(below) + 16 * row, 12, line) for row, line in enumerate(legend)]
    captions = (f'<text x="{margin}" y="{y}" font-size="{size}">{html.escape(line)}</text>' for y, size, line in texts)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{across:.0f}" height="{below + 16 * len(legend):.0f}" '
        f'font-family="{FONT}, Arial, sans-serif" fill="{INK}"><rect width="100%" height="100%" fill="white"/>'
        f'{"".join(captions)}<g transform="translate(0 {above})" text-anchor="middle">{"".join(shapes)}</g></svg>'
    )
