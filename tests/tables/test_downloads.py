import io

import openpyxl
import pandas as pd

from engine.tables import as_csv, as_excel, undefused

TEXTS = ["=1+1", "{=1+1}", "@SUM(A1)", "+44 20", "-x", "http://example.org", "Zoë", "a;=1+1"]
FRAME = pd.DataFrame({"=name": TEXTS, "value": -1.5, "blank": None})


def test_csv_defuses_text_and_leaves_numbers():
    back = pd.read_csv(io.BytesIO(as_csv(FRAME)), encoding="utf-8-sig")
    assert not back["'=name"].str.contains("(?:^|;)[=@+-]").any()
    assert list(map(undefused, back["'=name"])) == TEXTS
    assert (back["value"] == -1.5).all()


def test_excel_holds_text_as_text():
    sheet = openpyxl.load_workbook(io.BytesIO(as_excel({"Ranking": FRAME})))["Ranking"]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"]] == [
        (text, "s", None) for text in ["=name", *TEXTS]
    ]
    assert (sheet["B2"].value, sheet["C2"].value) == (-1.5, None)
