"""The answers so far: reviewing, changing and importing them."""

from functools import partial

import streamlit as st

from engine.preferences import (
    ElicitationState,
    TableSpace,
    contradicting,
    disagreements,
    imported_answers,
    likely_columns,
    not_yet_given,
)
from engine.text.preferences import answers_export, described
from engine.wording import counted, shortened
from pages.parts.display import explained, show_rows, table_downloads
from pages.parts.preferences.cards import draw_cards
from pages.parts.preferences.view import QuestionView
from pages.parts.tables.reading import ChosenTable
from pages.parts.tables.step import table_step

_FIRST_WON = "(no column: the first option won)"
_VERDICTS = {"first": "First", "equal": "About equal", "second": "Second", "skip": "Skip"}


def draw_importing(view: QuestionView, state: ElicitationState) -> None:
    ids = state.options.index
    st.markdown(
        "One row for each answer: the names of the two options, and *first*, *second*, *equal*, *skip* or the "
        "chosen name. Two columns, winner and loser, will do as well."
    )
    chosen = table_step(f"import-{view.key}", example=f"First,Second,Answer\n{ids[0]},{ids[1]},second", as_text=True)
    if chosen is None:
        return
    first, second, answer = _choose_columns(chosen)
    if first is None or second is None or answer is None:
        return
    answer = None if answer == _FIRST_WON else answer
    with explained():
        verdicts = imported_answers(chosen.table.frame, ids, first=first, second=second, answer=answer)
        new = not_yet_given(verdicts, state.answers)
        if len(new) < len(verdicts):
            st.info(f"Already stored: {len(verdicts) - len(new):,} of this table's {counted(len(verdicts), 'answer')}.")
        if clashes := contradicting(new, state.answers):
            st.warning(
                f"For {counted(clashes, 'pair')}, another answer is stored already. After the import both count."
            )
        if new:
            st.button(
                f"Import {counted(len(new), 'answer')}",
                type="primary",
                on_click=view.write,
                args=(lambda now: now.answered(not_yet_given(verdicts, now.answers)),),
            )


def _choose_columns(chosen: ChosenTable) -> tuple[str | None, str | None, str | None]:
    columns = list(chosen.table.frame)
    first, second, answer = likely_columns(columns)
    # Only a column called "winner" says that the first option won. Otherwise the user must.
    if first and second and first.lower() == "winner":
        answer = _FIRST_WON

    def choose(label: str, offered: list[str], guess: str | None) -> str | None:
        index = offered.index(guess) if guess else None
        return st.selectbox(label, offered, index, key=f"{label}-{chosen.identity}", placeholder="Choose a column")

    with st.container(horizontal=True):
        return (
            choose("First option (or winner)", columns, first),
            choose("Second option (or loser)", columns, second),
            choose("Answer", [*columns, _FIRST_WON], answer),
        )


def draw(view: QuestionView) -> None:
    state = view.read()
    if state.answers:
        _review(view, state)
    else:
        st.info("No answers yet. Give some under **Compare**, or import earlier ones here.")
    if isinstance(state.space, TableSpace):
        with st.expander("Import earlier answers"):
            draw_importing(view, state)


def _review(view: QuestionView, state: ElicitationState) -> None:
    at_odds = disagreements(state).index.tolist()
    total = counted(len(state.fit.wins), "answer")
    if at_odds:
        st.subheader(f"{len(at_odds)} of {total} {'goes' if len(at_odds) == 1 else 'go'} against the ranking.")
        st.markdown("Each may be a slip, or a reason that the attributes do not capture. The furthest out come first.")
    else:
        st.subheader(f"The ranking agrees with {'the' if len(state.fit.wins) == 1 else 'all'} {total}.")
    table = answers_export(state)
    order = list(dict.fromkeys([*at_odds, *range(len(table))]))
    left, right = st.columns([9, 11], gap="medium")
    with left:
        pairs = [
            f"{number}. {shortened(first, 30)} or {shortened(second, 30)}"
            for number, (first, second) in enumerate(_names_of_pairs(state), 1)
        ]
        position = st.selectbox("Answer to look at", order, format_func=pairs.__getitem__, key=f"review-{view.key}")
        answer = state.answers[position]
        draw_cards(state, answer.first, answer.second, name_column=view.listing.name_column)
        key = f"change-{view.key}-{position}-{answer}"
        st.segmented_control(
            "The answer given (press another to change it)",
            list(_VERDICTS),
            default=answer.verdict,
            required=True,
            format_func=_VERDICTS.__getitem__,
            key=key,
            on_change=lambda: view.write(
                partial(ElicitationState.change_of, shown=state, position=position, verdict=st.session_state[key])
            ),
        )
    with right:
        table.insert(1, "Against the ranking", ["yes" if flagged else "" for flagged in table.index.isin(at_odds)])
        show_rows(table.loc[order], alt="All answers")
        table_downloads("answers", {"Answers": lambda: answers_export(state)})


def _names_of_pairs(state: ElicitationState) -> list[tuple[str, str]]:
    ids = state.answer_table()[["first", "second"]]
    options = list({*ids["first"], *ids["second"]})
    names = dict(zip(options, described(state, options), strict=True))
    return [(names[first], names[second]) for first, second in ids.itertuples(index=False)]
