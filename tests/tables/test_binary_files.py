import datetime
import io
import re
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt
from odf import opendocument, table, text

from engine.errors import InputError, InputWarning
from engine.tables import MAX_BYTES, _grid, read_table

FRAME = pd.DataFrame(
    {
        "id": ["007", "012", "105"],
        "dose": [1.125, 2.25, 3.375],
        "count": [1, 2, 3],
        "effect": ["None", "Mild", None],
        "day": pd.to_datetime(["2024-01-02", "2024-03-04", None]).as_unit("us"),
    }
)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file


@pytest.mark.parametrize("kind", ["xlsx", "ods", "parquet"])
def test_typed_files_keep_their_values(kind, tmp_path):
    path = tmp_path / f"table.{kind}"
    if kind == "parquet":
        FRAME.to_parquet(path)
    else:
        FRAME.to_excel(path, index=False, startrow=2, startcol=1, engine={"xlsx": "openpyxl", "ods": "odf"}[kind])
    pd.testing.assert_frame_equal(read_table(path.rename(tmp_path / "misnamed.csv")), FRAME)


def test_old_excel():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Doses")
    for row, cells in enumerate([["Title"], ["drug", "dose"], ["A", 1.5], ["B", 2]]):
        for position, cell in enumerate(cells):
            sheet.write(row, position, cell)
    assert read_table(saved(book)).to_dict("list") == {"drug": ["A", "B"], "dose": [1.5, 2]}


def test_a_cover_sheet_is_passed_over_and_any_sheet_can_be_chosen():
    file = saved(workbook(Cover=[["Read me"]], Old=[["a", "b"], [1, 2]], New=[["a", "b"], [3, 4]]))
    assert read_table(file)["a"].tolist() == [1]
    assert read_table(file, sheet="New")["a"].tolist() == [3]
    with pytest.raises(InputError, match="“Cover”, “Old” and “New”"):
        read_table(file, sheet="Newer")


def test_typed_text_among_real_cells_and_merged_cells():
    book = workbook(
        Data=[["ward", "cost", "day"], ["North", 1.5, datetime.date(2024, 1, 2)], [None, "2,5", "25/01/2024"]]
    )
    book["Data"].merge_cells("A2:A3")
    assert read_table(saved(book)).iloc[1].tolist() == ["North", 2.5, pd.Timestamp("2024-01-25")]


def test_formats_that_change_what_a_cell_says_are_applied():
    book = workbook(Data=[["id", "rate", "price", "plain"], *[[7, 0.07, -1.125, 0.5]] * 300])
    for row in book["Data"].iter_rows(min_row=2):
        for cell, code in zip(row, ["000", "0%", "#,##0.00 [$€-407]", "0.00"], strict=True):
            cell.number_format = code
    assert read_table(saved(book)).drop_duplicates().to_numpy().tolist() == [["007", 7, -1.125, 0.5]]


def test_a_remark_beside_the_first_row_does_not_make_it_the_header():
    file = saved(workbook(Data=[["Name", "Price"], ["A", "ask", "check this"], ["B", 2], ["C", 3]]))
    with pytest.warns(InputWarning, match="“ask” in row 2"):
        assert list(read_table(file)) == ["Name", "Price", "Column 3"]


def test_parquet_text_stays_text():
    file = io.BytesIO(pd.DataFrame({"version": ["1.10", "1.1"]}).to_parquet())
    assert read_table(file)["version"].tolist() == ["1.10", "1.1"]


def test_parquet_with_nested_values_names_the_column():
    with pytest.raises(InputError, match="“tags” holds lists"):
        read_table(io.BytesIO(pd.DataFrame({"tags": [[1], [2]]}).to_parquet()))


def test_a_zip_archive_is_not_a_workbook():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("word/document.xml", "<a/>")
    with pytest.raises(InputError, match="zip archive or a document"):
        read_table(file)


@pytest.mark.parametrize(("cell", "cause"), [("XFD3", "16,384 columns"), ("XFD4000", "spans more than")])
def test_a_far_away_cell_is_refused_before_memory_is_claimed(cell, cause):
    book = workbook(Data=[["a", "b"], [1, 2]])
    book["Data"][cell] = 1
    with pytest.raises(InputError, match=cause):
        read_table(saved(book))


@pytest.mark.parametrize("cell", ["S1000000", "XFD1048576"])
def test_a_stray_cell_far_below_is_cut_off_before_the_sheet_is_loaded(cell):
    book = workbook(Data=[["a", "b"], *[[1, 2]] * 20])
    book["Data"][cell] = 1
    with pytest.warns(InputWarning, match="stray cells far below"):
        assert read_table(saved(book)).shape == (20, 2)


def open_document(rows, *, hidden=()):
    """Each cell is its shown text and its attributes. A number in place of a row repeats an empty one."""
    document, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Data")
    for position in range(len(rows[0])):
        sheet.addElement(table.TableColumn(visibility="collapse" if position in hidden else "visible"))
    for cells in rows:
        row = table.TableRow(numberrowsrepeated=cells if isinstance(cells, int) else 1)
        for shown, attributes in [("", {})] if isinstance(cells, int) else cells:
            cell = table.TableCell(**attributes)
            if shown:
                cell.addElement(text.P(text=shown))
            row.addElement(cell)
        sheet.addElement(row)
    document.spreadsheet.addElement(sheet)
    return saved(document)


SHOWN = {  # name: value, format, shown text
    "id": (7, "000", "007"),
    "risk": (0.555, "0%", "56%"),
    "price": (12.5, '"$"#,##0.00', "$12.50"),
    "weight": (71.25, '0.0" kg"', "71.3 kg"),
    "private": (1, "General", "1"),
}


def sheet_with_formats(kind, blank_rows):
    """The formatted cells start only after `blank_rows`. The last column is hidden."""
    if kind == "ods":
        kinds = {"risk": "percentage", "price": "currency"}
        head = [(name, {"valuetype": "string"}) for name in ["case", *SHOWN]]
        case = [("1", {"valuetype": "float", "value": 1})]
        cells = [
            (shown, {"valuetype": kinds.get(n, "float"), "value": value}) for n, (value, _, shown) in SHOWN.items()
        ]
        return open_document([head, *[case] * blank_rows, *[case + cells] * 3], hidden=[5])
    rows = [["case", *SHOWN], *[[1]] * blank_rows, *[[1, *(value for value, _, _ in SHOWN.values())]] * 3]
    codes = ["General", *(code for _, code, _ in SHOWN.values())]
    if kind == "xlsx":
        book = workbook(Data=rows)
        book["Data"].column_dimensions["F"].hidden = True
        for row in book["Data"].iter_rows(min_row=blank_rows + 2):
            for cell, code in zip(row, codes, strict=True):
                cell.number_format = code
        return saved(book)
    book, styles = xlwt.Workbook(), [xlwt.easyxf(num_format_str=code) for code in codes]
    sheet = book.add_sheet("Data")
    sheet.col(5).hidden = True
    for number, row in enumerate(rows):
        for position, cell in enumerate(row):
            sheet.write(number, position, cell, styles[position])
    return saved(book)


@pytest.mark.parametrize("blank_rows", [0, 250])
@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_every_kind_of_workbook_reads_as_it_shows(kind, blank_rows):
    file = sheet_with_formats(kind, blank_rows)
    with pytest.warns(InputWarning, match="“private”, which the sheet hides"):
        frame = read_table(file)
    assert frame.iloc[-1].tolist() == [1, "007", 55.5, 12.5, 71.25]
    assert frame.attrs["units"] == {"risk": "%", "price": "$", "weight": "kg"}
    assert read_table(file, hidden_columns=True)["private"].iloc[-1] == 1


def test_a_stray_cell_in_open_document_is_cut_off_too():
    head, row = [(name, {"valuetype": "string"}) for name in "ab"], [("1", {"valuetype": "float", "value": 1})] * 2
    with pytest.warns(InputWarning, match="row 900,004"):
        assert read_table(open_document([head, row, row, 900_000, row * 20])).shape == (2, 2)


@pytest.mark.parametrize(("results", "expected"), [([0, 0], [None, None]), ([0, 4], [0, 4])])
def test_a_formula_that_was_never_calculated_is_blank_and_not_zero(results, expected, recwarn):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["dose", "twice"])
        for row, (dose, result) in enumerate(zip([0, 2], results, strict=True), 1):
            sheet.write(row, 0, dose)
            sheet.write_formula(row, 1, f"=2*A{row + 1}", None, result)
    assert [None if pd.isna(cell) else cell for cell in read_table(file)["twice"]] == expected
    assert sum("2 formulas" in str(warning.message) for warning in recwarn) == (None in expected)


def test_parquet_keeps_its_types():
    frame = pd.DataFrame(
        {
            "died": [True, False, True],
            "stay": pd.to_timedelta(["36h", "90min", "0s"]).as_unit("us"),
            "grade": pd.Categorical(["low", "high", "mid"], ["low", "mid", "high"], ordered=True),
            "country": ["NA", "ZA", None],
        }
    )
    pd.testing.assert_frame_equal(read_table(io.BytesIO(frame.to_parquet())), frame)


@pytest.mark.parametrize("end", [b"/>", b"></c>"])
def test_far_away_formatting_is_harmless(end):
    book = workbook(Data=[["a", "b"], [1, 2]])
    book["Data"]["XFD1048576"].font = openpyxl.styles.Font(bold=True)
    file = io.BytesIO()
    with zipfile.ZipFile(saved(book)) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb'(r="XFD1048576"[^>]*?)( ?/>|></c>)', rb"\1" + end, old.read(name)))
    assert read_table(file).shape == (1, 2)


def test_repeated_rows_in_open_document_count_towards_the_limit(tmp_path):
    FRAME.to_excel(tmp_path / "small.ods", index=False, engine="odf")
    with zipfile.ZipFile(tmp_path / "small.ods") as small, zipfile.ZipFile(tmp_path / "big.ods", "w") as big:
        for name in small.namelist():
            repeated = b'<table:table-row table:number-rows-repeated="900000"'
            big.writestr(name, small.read(name).replace(b"<table:table-row", repeated))
    with pytest.raises(InputError, match="2,000,000 rows"):
        read_table(tmp_path / "big.ods")


def test_size_limits_hold_for_files_and_for_what_they_unpack_to(monkeypatch):
    file = saved(workbook(Data=[["a", "b"], *[[1, 2]] * 5_000]))
    monkeypatch.setattr(_grid, "MAX_BYTES", 2 * len(file.getvalue()))
    with pytest.raises(InputError, match="unpacks to more than"):
        read_table(file)
    with pytest.raises(InputError, match="file is more than"):
        read_table(io.BytesIO(b"1\n" * MAX_BYTES))


def test_the_row_and_column_limits_are_exact():
    def wide(count):
        return io.BytesIO(("\n".join([",".join(f"c{n}" for n in range(count)), ",".join("1" * count)])).encode())

    assert read_table(wide(1_000)).shape == (1, 1_000)
    with pytest.raises(InputError, match="1,001 columns"):
        read_table(wide(1_001))
    assert len(read_table(io.BytesIO(b"x\n" + b"1\n" * 2_000_000))) == 2_000_000
    with pytest.raises(InputError, match="2,000,000 rows"):
        read_table(io.BytesIO(b"x\n" + b"1\n" * 2_000_001))
