"""What was answered? The answers, those at odds with the model first, each open to change."""

from functools import partial

import streamlit as st

from engine._wording import counted, shortened
from engine.preferences._explanations import disagreements
from engine.preferences._exports import answers_export, described
from engine.preferences._imports import contradicting, imported_answers, likely_columns, not_yet_given
from engine.preferences._interview import Interview
from engine.preferences._presses import change_of
from engine.preferences._table_space import TableSpace
from pages.parts.charts import show_table
from pages.parts.downloads import table_downloads
from pages.parts.preferences.cards import draw_cards
from pages.parts.preferences.view import View
from pages.parts.table_step import table_step
from pages.parts.text import explained

_FIRST_WON = "(no column: the first option won)"
_VERDICTS = {"first": "First", "equal": "About equal", "second": "Second", "skip": "Skip"}


def draw(view: View) -> None:
    interview = view.read()
    if interview.answers:
        _review(view, interview)
    else:
        st.info("No answers yet. Give some under **Compare**, or import earlier ones here.")
    if isinstance(interview.space, TableSpace):
        with st.expander("Import earlier answers"):
            _import(view, interview)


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
        draw_cards(view, interview, answer.first, answer.second)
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
        show_table(table.loc[order], alt="All answers")
        table_downloads("answers", {"Answers": lambda: answers_export(interview)})


def _names_of_pairs(interview: Interview) -> list[tuple[str, str]]:
    ids = interview.answer_table()[["first", "second"]]
    options = list({*ids["first"], *ids["second"]})
    names = dict(zip(options, described(interview, options), strict=True))
    return [(names[first], names[second]) for first, second in ids.itertuples(index=False)]


def _import(view: View, interview: Interview) -> None:
    ids = interview.options.index
    st.markdown(
        "One row for each answer: the names of the two options, and *first*, *second*, *equal*, *skip* or the "
        "chosen name. Two columns, winner and loser, will do as well."
    )
    chosen = table_step(f"import-{view.key}", example=f"First,Second,Answer\n{ids[0]},{ids[1]},second", as_text=True)
    if chosen is None:
        return
    columns = list(chosen.table.frame)
    guesses = likely_columns(columns)
    says_who_won = None not in guesses[:2] and "winner" in str(guesses[0]).lower()
    choices = [columns, columns, [*columns, _FIRST_WON]]
    labels = ("First option (or winner)", "Second option (or loser)", "Answer")
    first, second, answer = (
        box.selectbox(
            label,
            offered,
            offered.index(guess) if guess else None,
            key=f"{label}-{chosen.identity}",
            placeholder="Choose a column",
        )
        for box, label, offered, guess in zip(
            st.columns(3), labels, choices, (*guesses[:2], _FIRST_WON if says_who_won else guesses[2]), strict=True
        )
    )
    if first is None or second is None or answer is None:
        return
    answer = None if answer == _FIRST_WON else answer
    with explained():
        verdicts = imported_answers(chosen.table.frame, ids, first=first, second=second, answer=answer)
        new = not_yet_given(verdicts, interview.answers)
        if len(new) < len(verdicts):
            st.info(f"Already stored: {len(verdicts) - len(new):,} of this table's {counted(len(verdicts), 'answer')}.")
        if clashes := contradicting(new, interview.answers):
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
