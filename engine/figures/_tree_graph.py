"""The tree for Graphviz, which lays it out in the browser."""

import html
import zlib

import graphviz

from engine.figures._style import BLUE, GREY, INK, LINE
from engine.figures._tree_boxes import FONT, Line, boxes
from engine.preferences._tree import Tree

# Lines in one label are set solid; the rows of a table leave air between them.
_TABLE = 'border="0" cellspacing="0" cellpadding="1"'


def tree_graph(tree: Tree) -> graphviz.Digraph:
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
    for number, box in enumerate(boxes(tree)):
        graph.node(
            str(number),
            label=f"<<table {_TABLE}>{''.join(map(_graph_line, box.lines))}</table>>",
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
            style="dashed" if box.is_thin else "solid",
        )
    # The browser works out how to morph each shape that keeps its name, which takes half a second and is never shown.
    graph.name = f"Rules {zlib.crc32(graph.source.encode())}"
    return graph


def _graph_line(line: Line) -> str:
    # Graphviz reads \N and \G even inside an HTML label.
    text = html.escape(line.text).replace("\\", "\\\\")
    text = f"<b>{text}</b>" if line.bold else text
    return f'<tr><td><font point-size="{line.points}" color="{INK}">{text}</font></td></tr>'
