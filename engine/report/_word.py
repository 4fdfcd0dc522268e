"""A report as a Word document, with Word's own styles, so that it can be edited like any other."""

import io
import re
from datetime import UTC, datetime
from typing import Any

import numpy as np

from engine.report._document import PRINTED_WIDTH, Bullets, Chart, Fields, KeyFigures, Report, Section, TableBlock, Text
from engine.tables import cell_text

_INK, _BLUE, _GREY, _PAPER, _YELLOW = "1D2733", "1F5FA8", "5B6675", "F4F6F9", "FFF6D6"
_EMU = 9525  # to a pixel
_TALLEST = 880  # pixels
_CELL_MARGIN = 4  # pixels
_SHORT_TABLE = 13  # rows, below which a table stays on one page
_NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# By name: the size in points, the colour, whether it is bold, and the space before and after.
_STYLES = {
    "Normal": (10, _INK, False, 0, 5),
    "Title": (19, _INK, True, 0, 2),
    "Heading 1": (14, _INK, True, 16, 5),
    "Heading 2": (11, _BLUE, True, 10, 3),
    "Caption": (9, _INK, True, 9, 3),
    "List Bullet": (10, _INK, False, 0, 2),
    "Finding": (11, _INK, True, 0, 5),
    "Caution": (10, "5C4700", False, 2, 5),
    "Note": (8.5, _GREY, False, 4, 5),
    "Cell": (8.5, _INK, False, 2, 2),
    "Key Figure": (17, _BLUE, True, 0, 0),
}
_STYLE_OF = {"heading": "Heading 2", "finding": "Finding", "caution": "Caution", "aside": "Caution", "note": "Note"}


def as_word(report: Report) -> bytes:
    writer = _WordWriter(report)
    writer.paragraph(report.title, "Title")
    writer.paragraph(report.subtitle, "Note")
    writer.blocks(report.first_page)
    if report.is_for_signing:
        writer.signing()
    titles = [f"{number}. {section.title}" for number, section in enumerate(report.sections, 1)]
    writer.paragraph(" · ".join(title.replace(" ", "\u00a0") for title in titles), "Note")
    for title, section in zip(titles, report.sections, strict=True):
        writer.paragraph(title, "Heading 1").paragraph_format.page_break_before = title == titles[0]
        writer.blocks(section)
    writer.document.save(file := io.BytesIO())
    return file.getvalue()


def _xml(tag: str, inside: str = "") -> Any:
    from docx.oxml import parse_xml

    name, _, attributes = tag.partition(" ")
    return parse_xml(f"<w:{name} {_NAMESPACE} {attributes}>{inside}</w:{name}>")


def _shading(color: str) -> Any:
    return _xml(f'shd w:val="clear" w:color="auto" w:fill="{color}"')


class _WordWriter:
    def __init__(self, report: Report) -> None:
        import docx  # slow to import
        from docx.shared import Mm

        self.document: Any = docx.Document()
        self._captions = report.captions()
        page: Any = self.document.sections[0]
        about = self.document.core_properties
        page.page_width, page.page_height = Mm(210), Mm(297)
        page.left_margin = page.right_margin = (Mm(210) - PRINTED_WIDTH * _EMU) // 2
        page.top_margin = page.bottom_margin = Mm(17)
        about.title, about.author, about.comments, about.last_modified_by = (
            _NOT_IN_XML.sub(" ", report.title),
            "",
            "",
            "",
        )
        about.created = about.modified = datetime.now(UTC)
        self._set_styles()
        footer = page.footer.paragraphs[0]
        footer.style, footer.alignment = "Note", 1
        footer._p.append(_xml('fldSimple w:instr="PAGE"', "<w:r><w:t>1</w:t></w:r>"))

    def _set_styles(self) -> None:
        from docx.enum.style import WD_STYLE_TYPE
        from docx.shared import Pt, RGBColor

        styles = self.document.styles
        for name, (size, color, is_bold, before, after) in _STYLES.items():
            style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
            if name == "Caution":
                style.element.get_or_add_pPr().append(_shading(_YELLOW))
            style.element.get_or_add_rPr()._remove_rFonts()  # or the theme's fonts would win
            font, spacing = style.font, style.paragraph_format
            font.name, font.size, font.color.rgb, font.bold = "Arial", Pt(size), RGBColor.from_string(color), is_bold
            spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1.05
            spacing.keep_with_next = name in ("Heading 1", "Heading 2", "Caption", "Finding")

    def paragraph(self, text: str, style: str = "Normal") -> Any:
        return self.document.add_paragraph(_NOT_IN_XML.sub(" ", text), style)

    def blocks(self, section: Section) -> None:
        for block in section.blocks:
            match block:
                case Text():
                    self.paragraph(block.text, _STYLE_OF.get(block.style, "Normal"))
                case Bullets():
                    for line in block.lines:
                        self.paragraph(line, "List Bullet")
                case Fields():
                    for name, text in block.texts.items():
                        paragraph = self.paragraph(f"{name}: ")
                        paragraph.runs[0].bold = True
                        paragraph.add_run(_NOT_IN_XML.sub(" ", text))
                case KeyFigures():
                    self._key_figures(block)
                case TableBlock():
                    self._table(block)
                case Chart():
                    self._chart(block)

    def _chart(self, chart: Chart) -> None:
        self.paragraph(self._captions[chart], "Caption")
        picture = self.document.add_picture(io.BytesIO(chart.picture), width=chart.width * _EMU)
        if (excess := picture.height / (_TALLEST * _EMU)) > 1:
            picture.width, picture.height = int(picture.width / excess), _TALLEST * _EMU
        picture._inline.docPr.set("descr", _NOT_IN_XML.sub(" ", chart.title))

    def _grid(self, shares: list[float]) -> Any:
        table = self.document.add_table(0, len(shares))
        table.autofit = False
        for column, share in zip(table.columns, shares, strict=True):
            column.width = int(PRINTED_WIDTH * _EMU * share / sum(shares))
        return table

    def _fill(self, paragraph: Any, text: str, style: str = "Cell") -> Any:
        paragraph._p.style = style.replace(" ", "")  # by its id, since looking a name up for each cell takes seconds
        return paragraph.add_run(_NOT_IN_XML.sub(" ", text))

    def _table(self, block: TableBlock) -> None:
        self.paragraph(self._captions[block], "Caption")
        rows = [
            list(map(str, block.frame.columns)),
            *(list(map(cell_text, row)) for row in block.frame.itertuples(False)),
        ]
        whole = [list(map(_whole_intervals, row)) for row in rows]
        if sum(map(_narrowest, zip(*whole, strict=True))) <= PRINTED_WIDTH:
            rows = whole
        table = self._grid(_widths(list(zip(*rows, strict=True))))
        margins = "".join(f'<w:{side} w:w="{_CELL_MARGIN * 15}" w:type="dxa"/>' for side in ("left", "right"))
        table._tbl.tblPr.insert_element_before(_xml("tblCellMar", margins), "w:tblLook")
        rule = '<w:bottom w:val="single" w:sz="4" w:color="D5DBE3"/>'
        for number, texts in enumerate(rows):
            row = table.add_row()
            row._tr.get_or_add_trPr().extend([_xml("cantSplit"), *([] if number else [_xml("tblHeader")])])
            for cell, text in zip(row.cells, texts, strict=True):
                cell._tc.get_or_add_tcPr().extend([_xml("tcBorders", rule), *([] if number else [_shading(_PAPER)])])
                paragraph = cell.paragraphs[0]
                self._fill(paragraph, text).bold = None if number else True
                if number < len(rows) - 1 and (len(rows) <= _SHORT_TABLE or number < 2):
                    paragraph.paragraph_format.keep_with_next = True

    def _key_figures(self, block: KeyFigures) -> None:
        for cell, figure in zip(self._grid([1] * len(block.figures)).add_row().cells, block.figures, strict=True):
            cell._tc.get_or_add_tcPr().append(_shading(_PAPER))
            lines = [
                (figure.name, "Cell"),
                (figure.value, "Key Figure"),
                (f"{figure.detail}\n{figure.remark}".strip(), "Cell"),
            ]
            for number, (text, style) in enumerate(lines):
                paragraph = cell.add_paragraph() if number else cell.paragraphs[0]
                self._fill(paragraph, text, style)
                paragraph.alignment = 1

    def signing(self) -> None:
        self.paragraph("\n")
        for cell, name in zip(
            self._grid([8, 1, 8, 1, 8]).add_row().cells, ("Name", "", "Signature", "", "Date"), strict=True
        ):
            self._fill(cell.paragraphs[0], name)
            if name:
                cell._tc.get_or_add_tcPr().append(
                    _xml("tcBorders", f'<w:top w:val="single" w:sz="4" w:color="{_INK}"/>')
                )


def _whole_intervals(text: str) -> str:
    return re.sub(r"\([^()\s]{1,14} to [^()\s]{1,14}\)", lambda interval: interval[0].replace(" ", "\u00a0"), text)


def _pixels(text: str) -> float:
    """Estimate the width of a cell's text in Arial."""
    return 2 * _CELL_MARGIN + sum(
        3.7 if letter in " \u00a0.,:()iltfj" else 10.2 if letter in "%MWmw" else 6.9 for letter in text
    )


def _narrowest(cells: tuple[str, ...]) -> float:
    return min(max(_pixels(word) for cell in cells for word in cell.split(" ")), PRINTED_WIDTH / 3)


def _widths(columns: list[tuple[str, ...]]) -> list[float]:
    """Give each column room for its longest word, and share the rest by what its cells lack to stay on one line."""
    least = np.array(list(map(_narrowest, columns)))
    lacking = np.clip([max(map(_pixels, cells[1:]), default=0) for cells in columns] - least, 20, PRINTED_WIDTH / 2)
    return (least + max(PRINTED_WIDTH - least.sum(), 0) * lacking / lacking.sum()).tolist()
