"""The tree as an indented list, for a screen too narrow for its picture."""

from html import escape

from engine.figures._style import BLUE, LINE
from engine.figures._tree_boxes import boxes
from engine.preferences._tree import Tree


def tree_outline(tree: Tree) -> str:
    items = []
    for box in boxes(tree, width=200):
        lines = (f"<b>{escape(line.text)}</b>" if line.bold else escape(line.text) for line in box.lines)
        edge = f"{'dashed' if box.is_thin else 'solid'} {BLUE if box.is_preferred else LINE}"
        style = f"margin-left: {box.depth}rem; background: {box.fill}; border-left: 4px {edge}"
        items.append(f'<p style="{style}">{"<br>".join(lines)}</p>')
    return f'<div class="outline">{"".join(items)}</div>'
