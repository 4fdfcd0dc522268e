"""How do new options score? A table of options that took no part."""

import streamlit as st

from engine._wording import counted, named, unused_name
from engine.preferences._explanations import unfamiliar
from engine.preferences._exports import ranking_export, readable
from engine.preferences._guesses import likely_name_column
from engine.preferences._options import with_names
from engine.preferences._ranking import NOT_SCORED, scores
from engine.tables._downloads import as_csv
from engine.tables._matching import matched
from engine.tables._new_rows import not_judged, with_units
from pages.parts.charts import ROWS_SHOWN, show_rows
from pages.parts.downloads import download, table_downloads
from pages.parts.memory import remembered
from pages.parts.preferences.view import View, has_answers
from pages.parts.tables.step import table_step
from pages.parts.text import bullets, explained, plain


def draw(view: View) -> None:
    interview = view.read()
    if not has_answers(interview, then="new options can be scored here"):
        return
    needed = interview.space.needed_columns
    if not needed:
        st.info("These options have no attributes, so the answers say nothing about other options.")
        return
    st.markdown(f"Bring a table of new options with the columns {plain(with_units(needed, interview.space.units))}.")
    example = interview.options[needed].head(2).reset_index(drop=True)
    example.insert(0, unused_name(view.listing.name_column or "Name", needed), ["New 1", "New 2"][: len(example)])
    download("Template", "new options.csv", lambda: as_csv(example))
    chosen = table_step(f"score-{view.key}", example=example.to_csv(index=False))
    if chosen is None:
        return
    with explained():
        own_names = matched([view.listing.name_column or ""], chosen.table.frame).values()
        name_column = next(iter(own_names), None) or likely_name_column(chosen.table)
        options = with_names(chosen.table, name_column)
        scored = remembered(
            "scores", (interview, chosen.identity), lambda: scores(interview.fit, options, chosen.table.units)
        )
        table = ranking_export(scored, readable(options.drop(columns=name_column or []), chosen.table.units))
        leaders = table.loc[table["Rank"] == 1, "Option"]
        is_scored = scored["rank"].notna().to_numpy()
        if is_scored.any():
            st.subheader(f"Best of {counted(is_scored.sum(), 'new option')}: {plain(named(leaders, most=3))}.")
        if not is_scored.all():
            st.warning(
                plain(not_judged("scored", chosen.table.frame.index[~is_scored], scored[NOT_SCORED][~is_scored]))
            )
        show_rows(table.head(ROWS_SHOWN), alt="The new options' scores")
        st.caption("Values are on the ranking's scale, on which 0 is the average of the original options.")
        if is_scored.any() and (cautions := unfamiliar(options[is_scored], interview.space)):
            st.warning(bullets(cautions))
        table_downloads("scores", {"Scores": lambda: table})
