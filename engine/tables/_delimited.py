"""CSV, TSV and other text tables."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pyarrow as pa
import pyarrow.csv
from bs4 import UnicodeDammit

from engine.errors import InputError
from engine.tables._grid import MAX_BYTES, MAX_COLUMNS, MAX_ROWS, SPARE_ROWS, Grid, check_shape, columns_of, trimmed
from engine.tables._header import is_sentence
from engine.tables._numbers import NUMBER
from engine.wording import quoted

# In order of preference: a comma may also be a decimal mark, so it loses a tie.
_SEPARATORS = "\t;|,"
_ONE_COLUMN = "\x1f"
_SAMPLE_CHARACTERS = 2**18
_SAMPLE_ROWS = 200
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_MARKUP = re.compile(r"""\s*(<(!doctype|\?xml|html|table|head|meta)\b|\[\s*[\[{]|\{\s*")""", re.IGNORECASE)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")
_BLANK_LINE = re.compile(r"\n\s*\n")
_COMMA_NUMBER = re.compile(r"\D{0,2}\d[\d.]*(,\d+)?\D{0,2}")
# A last line of our own: if it comes back inside a cell, a quotation mark was never closed.
_END = "\x03"

csv.field_size_limit(MAX_BYTES)


def delimited_grid(raw: bytes, encoding: str | None) -> Grid:
    text = _decoded(raw, encoding).lstrip("\ufeff").rstrip("\x1a\x00\r\n")
    if text.startswith("```"):  # copied from a chat or a wiki
        text = "\n" + text.partition("\n")[2].removesuffix("```")
    sample = text[:_SAMPLE_CHARACTERS]
    if _CONTROL_CHARACTER.search(sample):
        raise InputError(
            "This file is not a table that can be read: it is damaged, of another kind, or text in an unusual "
            "encoding. Save it as CSV UTF-8 or Excel, or name its encoding."
        )
    if len(sample) == len(text) and not sample.strip(f"{_SEPARATORS} \r\n"):
        return Grid(())
    if _MARKUP.match(sample):
        raise InputError(
            "This file holds a web page, XML or JSON, not a plain table. Open it in a spreadsheet program "
            "and save it as CSV or Excel (.xlsx)."
        )
    if declared := _DECLARED_SEPARATOR.match(sample):
        separator, text, sample = declared[1], text[declared.end() :], sample[declared.end() :]
    else:
        separator = _find_separator(sample)
    if separator == " ":
        text = re.sub(r"(?m)(?<! ) +(?=\r?$)", "", text)
    return _even_grid(text, sample, separator) or _ragged_grid(text, separator)


def _decoded(raw: bytes, encoding: str | None) -> str:
    if encoding:
        try:
            return raw.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"The file cannot be read with the encoding {quoted(encoding)}. Name another, such as "
                "cp1250 or shift_jis, or save the file as CSV UTF-8."
            ) from error
    # Tried in a fixed order, after a byte-order mark. Detectors that weigh the text garble short UTF-8 files.
    return UnicodeDammit(raw, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def _records(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _sample_rows(sample: str, separator: str) -> list[list[str]]:
    return list(islice(filter(None, _records(sample, separator)), _SAMPLE_ROWS))


def _find_separator(sample: str) -> str:
    lines = [line.strip() for line in sample.splitlines()[:_SAMPLE_ROWS] if line.strip()]
    evenness = {mark: _even_rows(_sample_rows(sample, mark)) for mark in _SEPARATORS}
    for mark in ",;":
        if (lines[1:] and mark not in lines[0] and _is_list(sample, lines[1:], mark)) or _is_prose(lines, mark):
            evenness[mark] = 0
    best = max(evenness, key=evenness.__getitem__)
    if evenness[best]:
        return best
    return " " if _is_aligned_by_spaces(lines) else _ONE_COLUMN


def _is_list(sample: str, body: list[str], mark: str) -> bool:
    """Whether the lines under an unsplit first one are single cells: decimal commas, or prose like "Paris, France"."""
    if mark == "," and all(map(_COMMA_NUMBER.fullmatch, body)):
        return True
    pieces = [piece for line in body if mark in line for piece in line.split(mark)[1:]]
    is_prose = all(piece.startswith(" ") and not NUMBER.match(piece.strip()) for piece in pieces)
    return is_prose and not _BLANK_LINE.search(sample.strip())


def _is_prose(lines: list[str], mark: str) -> bool:
    """Whether the mark is punctuation in a list of sentences. A typed table starts with a row of short names."""
    split = [re.sub(r"(?<=\d),(?=\d)", "", line) for line in lines if mark in line]
    if not split or any(re.search(f'{mark}(?! )|{mark} +"|^"', line) for line in split):
        return False
    if is_sentence(split[0]):
        return 2 * sum(map(is_sentence, lines)) >= len(lines)
    # Without full stops, clauses show by their length and by their varying number.
    clauses = [clause for line in split for clause in line.split(mark)]
    are_long = all(line.count(" ") >= 2 * line.count(mark) + 2 for line in split)
    is_uneven = len({line.count(mark) for line in lines}) > 1
    goes_on = all(re.search(f"{mark} ([a-z]|I )", line) for line in split)
    return are_long and is_uneven and goes_on and not any(NUMBER.match(clause.strip()) for clause in clauses)


def _even_rows(rows: list[list[str]]) -> float:
    """How many rows are split as the others are; 0 when the mark only occurs here and there."""
    widths = [len(row) for row in rows]
    split = [position for position, width in enumerate(widths) if width > 1]
    if not split or (split[0] and (len(split) < 2 or 2 * len(split) <= split[-1] - split[0] + 2)):
        return 0
    # Typed rows often stop early, so a row that is split at all counts for something.
    return (max(Counter(widths[position] for position in split).values()) + len(split)) / 2


def _is_aligned_by_spaces(lines: list[str]) -> bool:
    """R and statistics packages separate by spaces; a list of two-word names only looks as if it did."""
    header, *body = _sample_rows("\n".join(lines), " ") or [[]]
    widths = {len(row) for row in body}
    even = len(header) > 1 and widths in ({len(header)}, {len(header) + 1})
    sign = r'"|  |(^| )-?[\d.]+( |$)' if len(header) > 2 else r'"|  |^[-\d. ]+$'
    return even and not any(map(NUMBER.match, header)) and all(re.search(sign, line) for line in lines[1:])


def _even_grid(text: str, sample: str, separator: str) -> Grid | None:
    """Parse at Arrow's speed, which needs rows of one length and no space before a quotation mark."""
    width = max(map(len, _sample_rows(sample, separator)), default=0)
    if not 0 < width <= MAX_COLUMNS or separator == " " or not separator.isascii():
        return None
    has_quotes = '"' in text
    if has_quotes and re.search(f'{re.escape(separator)} +"', text):
        return None
    lines = text.count("\n" if "\n" in sample else "\r")
    if has_quotes and lines > MAX_ROWS:
        return None  # cells may hold line breaks, so the rows must be counted as they are read
    check_shape(lines - SPARE_ROWS, width)
    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(f"{text}\n{_END}{separator * (width - 1)}".encode()),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = tuple(pool.map(trimmed, table.columns))
    return Grid(_without_end(columns), separator)


def _ragged_grid(text: str, separator: str) -> Grid:
    columns, field_counts = columns_of(_records(f"{text}\n{_END}", separator))
    return Grid(_without_end(columns), separator, field_counts[:-1])


def _without_end(columns: tuple[pa.Array, ...]) -> tuple[pa.Array, ...]:
    if columns[0][-1].as_py() != _END:
        raise InputError(
            f'A cell in row {len(columns[0]):,} starts with a quotation mark (") that is never closed, so '
            "the rows below it cannot be read. Close or remove the mark."
        )
    return tuple(column[:-1] for column in columns)
