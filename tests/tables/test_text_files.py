import csv
import gzip
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError, InputWarning
from engine.tables import read_table

CLEAN = "name,price,parking\nCafé Zoë,1250.5,Yes\nNorth Ward,980,No\nOld Mill,15300.75,Yes\n"
EXPECTED = pd.DataFrame(
    {"name": ["Café Zoë", "North Ward", "Old Mill"], "price": [1250.5, 980, 15300.75], "parking": ["Yes", "No", "Yes"]}
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(text, **options):
    return read_table(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


@pytest.mark.parametrize(
    "text",
    {
        "clean": CLEAN,
        "tabs": CLEAN.replace(",", "\t"),
        "bars": CLEAN.replace(",", "|"),
        "semicolons and decimal commas": GERMAN,
        "thousands marks": GERMAN.replace("1250", "1.250").replace("15300", "15.300"),
        "spaces in thousands": GERMAN.replace("15300", "15\u00a0300"),
        "currency": CLEAN.replace("1250.5", '"$1,250.50"').replace("980", "$980"),
        "declared separator": "sep=;\r\n" + GERMAN,
        "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
        "old Mac": CLEAN.replace("\n", "\r"),
        "byte-order mark": CLEAN.encode("utf-8-sig"),
        "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
        "gzip": gzip.compress(CLEAN.encode(), mtime=0),
        "title": "Sites for the clinic\n" + CLEAN,
        "padded title": "Sites,,\n,,\n" + CLEAN,
        "title with commas": "Sites, north and south, 2024\n\n" + CLEAN,
        "captions": "Exported:,2024-05-01\nBy:,Estates\n\n" + CLEAN,
        "comments": "# made by a script, version 2\n# do not edit\n" + CLEAN,
        "plain-text rule": CLEAN.replace(",", " | ").replace("parking", "parking\n-- | -- | --"),
        "padding": CLEAN.replace(",", " ,  "),
        "padded quotes": CLEAN.replace(",Yes", ', "Yes"'),
        "blank rows": CLEAN.replace("\n", "\n\n") + ",,\n",
        "blank columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
        "units row": CLEAN.replace("parking\n", "parking\n,(EUR),\n"),
        "repeated header": CLEAN.replace("Old", "name,price,parking\nOld"),
        "letter case": CLEAN.replace("75,Yes", "75,yes "),
        "R": '"name" "price" "parking"\n"Café Zoë" 1250.5 "Yes"\n"North Ward" 980 "No"\n"Old Mill" 15300.75 "Yes"\n',
        "Markdown": "".join(
            f"| {line.replace(',', ' | ')} |\n"
            for line in CLEAN.replace("parking", "parking\n---,---:,---").splitlines()
        ),
        "code fence": f"```csv\n{CLEAN}```\n",
    }.items(),
    ids=lambda case: case[0],
)
def test_ordinary_forms_read_as_the_clean_file_does(text):
    pd.testing.assert_frame_equal(read(text[1]), EXPECTED)


@pytest.mark.parametrize(
    "ending",
    [
        "Total,17531.25,\n",
        "\nPrices exclude tax\n",
        "Source: estates office,,\n",
        "* estimated\n(3 rows)\n",
        "Prices were collected by telephone in May\n",
        "\nTotal,17531.25,\n\nNote: prices vary, by season, and by site, too\n",
    ],
)
def test_totals_and_notes_are_left_out_and_named(ending):
    with pytest.warns(InputWarning, match=r"Left out as .*row \d"):
        pd.testing.assert_frame_equal(read(CLEAN + ending), EXPECTED)


@pytest.mark.parametrize("ending", ["Station,,\n", "Station\n", "\nStation,12,No\n", "Total,12,No\n", "Note 10,12,No"])
def test_a_last_row_of_data_is_kept(ending):
    assert len(read(CLEAN + ending)) == 4


def test_a_row_taken_for_a_total_can_be_kept():
    assert read("knee,cost\nPartial,10\nRevision,30\nTotal,20\n", last_row=4)["cost"].tolist() == [10, 30, 20]


def test_repeated_and_empty_headers_get_names_of_their_own():
    assert list(read("a,a,,a (2)\n1,2,3,4\n")) == ["a", "a (3)", "Column 3", "a (2)"]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (",price\nA,1\nB,2\n", ["Column 1", "price"]),
        ("country,2019,2020\nChile,5,6\nPeru,7,8\n", ["country", "2019", "2020"]),
        ("Paints\n\nname,colour\nAda,red\nBob,blue\n", ["name", "colour"]),
        ("name,,size\nAda,red,small\nBob,blue,large\n", ["name", "Column 2", "size"]),
        ("Source,Quality\nWell,good\nRiver,poor\n", ["Source", "Quality"]),
        ("Name:,Colour:\nAda,red\nBob,blue\n", ["Name:", "Colour:"]),
        ("Drug,10 mg,20 mg\nA,1,2\nB,3,4\n", ["Drug", "10 mg", "20 mg"]),
        ("Ward,2024-01-31\nA,1\nB,3\n", ["Ward", "2024-01-31"]),
        ("City\nParis, France\nRome, Italy\n", ["City"]),
        ("Phone model\niPhone 15\nPixel 8\n", ["Phone model"]),
        ("grade,cost\nPoor,1\nAverage,2\n", ["grade", "cost"]),
        ("brand,price\nShell,1.6\nTotal,1.4\n", ["brand", "price"]),
        ("film,year\nHeat,1995\nAlien: Romulus,\n", ["film", "year"]),
        ('"a" "b"\n"1" 5 "x"\n"2" 6 "y"\n', ["Column 1", "a", "b"]),
        ("full name\nAda Byron\nBob Stone\n", ["full name"]),
        ("price\n1,5\n2,25\n", ["price"]),
    ],
)
def test_the_header_is_found_and_no_row_is_lost(text, columns):
    table = read(text)
    assert (list(table), len(table)) == (columns, 2)


@pytest.mark.parametrize("above", ["Site,Costs,\n", "Site,Facts,Facts\n"])
def test_a_group_header_is_left_out_with_a_warning(above):
    with pytest.warns(InputWarning, match="above the header: row 1"):
        pd.testing.assert_frame_equal(read(above + CLEAN), EXPECTED)


def test_words_in_the_first_row_of_data_do_not_make_it_the_header():
    with pytest.warns(InputWarning, match="“Unlimited” in row 2|“None” in 1 row"):
        assert list(read("Plan,Fee,Excess\nBasic,None,Unlimited\nB,20,300\nC,30,100\n")) == ["Plan", "Fee", "Excess"]


def test_a_blank_row_in_a_table_of_words_starts_no_new_table():
    assert len(read("Name,Colour,\nA,red,\nB,blue,\nE,grey,\n\nC,green,nice\nD,pink,ok\n")) == 5


def test_stray_quotation_marks_that_swallow_rows_are_pointed_out():
    with pytest.warns(InputWarning, match="row 2 of “note” seems to hold whole rows"):
        read('name\tnote\tn\nA\t"big one\t1\nB\tok\t2\nC\t15" wide\t3\nD\tx\t4\n')


def test_a_table_without_a_header_keeps_its_first_row():
    with pytest.warns(InputWarning, match="without a header"):
        assert read("A,1\nB,2\nC,3\n")["Column 2"].tolist() == [1, 2, 3]


def test_the_header_row_can_be_given():
    assert read("a,b\nc,d\ne,f\n", header_row=2).to_dict("list") == {"c": ["e"], "d": ["f"]}
    assert len(read("a,b\nc,d\n", header_row=0)) == 2


def test_another_encoding_can_be_named():
    assert read("miasto,n\nŁódź,1\n".encode("cp1250"), encoding="cp1250")["miasto"].tolist() == ["Łódź"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n,,\n\n", "empty"),
        (b"name,price\n", "no rows of data"),
        (b"%PDF-1.7 ...", "PDF"),
        (b"\x89PNG\r\n", "picture"),
        (b"\x80\x04\x95\x05", "pickle"),
        (b"<html><table></table></html>", "web page"),
        (b'[{"a": 1}]', "JSON"),
        (bytes(range(256)), "not a table"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0 cut short", "damaged"),
        (b"PAR1\x15 cut short", "damaged"),
        (b"\x1f\x8b cut short", "damaged"),
        (b'a,b\n1,2\n3,"open\n5,6\n', "row 3 starts with a quotation mark"),
        (b"name,price\nA,1\nB,1,250\nC,3\n", "Row 3 has 3 cells, but the header has 2"),
    ],
)
def test_an_unusable_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"encoding": "nonsense"}, "encoding"),
        ({"header_row": 40}, "Row 40"),
        ({"decimal": ";"}, "decimal"),
        ({"types": {"price": "float"}}, "float"),
        ({"types": {"cost": "number"}}, "cost"),
    ],
)
def test_a_wrong_argument_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        read(CLEAN, **options)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot be opened"):
        read_table(tmp_path / "absent.csv")


WORDS = st.text("abcxyzéñ ,;\t\"'\n", min_size=1, max_size=12).map(lambda text: f"w{text}w")


@pytest.mark.filterwarnings("ignore:.*seems to hold whole rows")
@given(
    rows=st.lists(
        st.tuples(WORDS, st.integers(-(10**9), 10**9), st.integers(-(10**7), 10**7)), min_size=2, max_size=12
    ),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    grouped=st.booleans(),
    title=st.sampled_from(["", "A title\n", "A title\n\n"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_dialect_gives_back_what_was_written(rows, separator, decimal, grouped, title, newline, encoding):
    marks = str.maketrans(".,", ",.") if decimal == "," else {}
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=newline)
    writer.writerow(["label", "count", "amount"])
    for label, count, cents in rows:
        writer.writerow([label, count, format(cents / 100, ",.2f" if grouped else ".2f").translate(marks)])
    table = read((title + text.getvalue()).encode(encoding), types={"label": "text"})
    assert list(table.itertuples(index=False, name=None)) == [(a, b, cents / 100) for a, b, cents in rows]


@pytest.mark.filterwarnings("ignore::engine.errors.InputWarning")
@given(st.binary(max_size=60) | st.text('0123456789.,;"\n\r\t -/$%ab', max_size=80).map(str.encode))
def test_any_bytes_give_a_table_or_an_input_error(content):
    try:
        table = read(content)
    except InputError:
        return
    assert len(table)
    assert table.columns.is_unique
