"""What was answered? The answers, those at odds with the model first, each open to change."""

from functools import partial

import streamlit as st

from engine._wording import counted, shortened
from engine.preferences._explanations import disagreements
from engine.preferences._exports import answers_export, described
from engine.preferences._interview import Interview
from engine.preferences._presses import change_of
from engine.preferences._table_space import TableSpace
from pages.parts.charts import show_rows
from pages.parts.downloads import table_downloads
from pages.parts.preferences import importing
from pages.parts.preferences.cards import draw_cards
from pages.parts.preferences.view import View

_VERDICTS = {"first": "First", "equal": "About equal", "second": "Second", "skip": "Skip"}


def draw(view: View) -> None:
    interview = view.read()
    if interview.answers:
        _review(view, interview)
    else:
        st.info("No answers yet. Give some under **Compare**, or import earlier ones here.")
    if isinstance(interview.space, TableSpace):
        with st.expander("Import earlier answers"):
            importing.draw(view, interview)


def _review(view: View, interview: Interview) -> None:
    at_odds = disagreements(interview).index.tolist()
    total = counted(len(interview.fit.wins), "answer")
    if at_odds:
        st.subheader(f"{len(at_odds)} of {total} {'goes' if len(at_odds) == 1 else 'go'} against the ranking.")
        st.markdown("Each may be a slip, or a reason that the attributes do not capture. The furthest out come first.")
    else:
        st.subheader(f"The ranking agrees with {'the' if len(interview.fit.wins) == 1 else 'all'} {total}.")
    table = answers_export(interview)
    order = list(dict.fromkeys([*at_odds, *range(len(table))]))
    left, right = st.columns([9, 11], gap="medium")
    with left:
        pairs = [
            f"{number}. {shortened(first, 30)} or {shortened(second, 30)}"
            for number, (first, second) in enumerate(_names_of_pairs(interview), 1)
        ]
        position = st.selectbox("Answer to look at", order, format_func=pairs.__getitem__, key=f"review-{view.key}")
        answer = interview.answers[position]
        draw_cards(interview, answer.first, answer.second, name_column=view.listing.name_column)
        key = f"change-{view.key}-{position}-{answer}"
        st.segmented_control(
            "The answer given (press another to change it)",
            list(_VERDICTS),
            default=answer.verdict,
            required=True,
            format_func=_VERDICTS.__getitem__,
            key=key,
            on_change=lambda: view.write(
                partial(change_of, shown=interview, position=position, verdict=st.session_state[key])
            ),
        )
    with right:
        table.insert(1, "Against the ranking", ["yes" if flagged else "" for flagged in table.index.isin(at_odds)])
        show_rows(table.loc[order], alt="All answers")
        table_downloads("answers", {"Answers": lambda: answers_export(interview)})


def _names_of_pairs(interview: Interview) -> list[tuple[str, str]]:
    ids = interview.answer_table()[["first", "second"]]
    options = list({*ids["first"], *ids["second"]})
    names = dict(zip(options, described(interview, options), strict=True))
    return [(names[first], names[second]) for first, second in ids.itertuples(index=False)]
