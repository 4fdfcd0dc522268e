"""SPSS, Stata and SAS files, with their labels and their declared codes for missing values."""

import io
import re
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from engine.errors import InputError
from engine.tables._codebook import Codebook
from engine.tables._grid import MAX_ROWS, Grid, check_shape
from engine.tables._labels import shown
from engine.tables._parquet import arrow_grid
from engine.wording import shortened

# By what a file starts with: the program, and pyreadstat's reader for it.
_KINDS = {
    rb"\$FL[23]": ("SPSS", "read_sav"),
    rb"<stata_dta>|[h-s][\x01\x02]\x01": ("Stata", "read_dta"),
    rb"\x00{12}\xc2\xea\x81\x60": ("SAS", "read_sas7bdat"),
    rb"HEADER RECORD\*{7}LIB": ("SAS transport", "read_xport"),
}
_XPORT_RECORD = 80  # bytes; the format states no number of rows


def statistical_kind(raw: bytes) -> tuple[str, str] | None:
    return next((kind for start, kind in _KINDS.items() if re.match(start, raw)), None)


def statistical_grid(raw: bytes, kind: tuple[str, str], encoding: str | None) -> Grid:
    import pyreadstat  # both are slow to import
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    program, reader = kind
    if reader == "read_xport" and len(raw) % _XPORT_RECORD:
        raise InputError(f"The {program} file is cut short. Export it again.")
    failures = pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError, LookupError

    def read(**options: object) -> tuple[pd.DataFrame, Any]:
        try:
            return process.submit(getattr(pyreadstat, reader), io.BytesIO(raw), encoding=encoding, **options).result()
        except (*failures, BrokenProcessPool) as error:
            cause = "" if isinstance(error, BrokenProcessPool) else f" ({shortened(str(error), 80)})"
            raise InputError(
                f"The {program} file cannot be read{cause}. It may be damaged, cut short or protected by a password. "
                "Export it again; or, if its text is the trouble, name its encoding."
            ) from error

    with ProcessPoolExecutor(1) as process:  # a damaged file can crash the C reader, and would take the server with it
        declared = read(metadataonly=True, **({"user_missing": True} if program == "SPSS" else {}))[1]
        check_shape(declared.number_rows or 0, declared.number_columns)
        frame, about = read(row_limit=MAX_ROWS + 1) if not declared.number_rows else read()
    check_shape(*frame.shape)
    if frame.empty or len(frame) < (declared.number_rows or 0):
        raise InputError(f"The {program} file has no rows, or is cut short. Export it again.")
    singles = [name for name, stored in about.readstat_variable_types.items() if stored == "float"]
    grid = arrow_grid(pa.Table.from_pandas(frame.astype(dict.fromkeys(singles, "float32")), preserve_index=False))
    codebook = Codebook(about.column_names_to_labels, about.variable_value_labels).for_columns(frame)
    return replace(
        grid, labels=codebook.names, value_labels=codebook.values, declared_missing=_declared_missing(declared)
    )


def _declared_missing(about: Any) -> dict[str, list[str]]:
    def text(span: dict[str, object]) -> str:
        return shown(span["lo"]) if span["lo"] == span["hi"] else f"{shown(span['lo'])} to {shown(span['hi'])}"

    return {name: list(map(text, spans)) for name, spans in about.missing_ranges.items()}
