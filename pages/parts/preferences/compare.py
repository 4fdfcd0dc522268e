"""The tab on which people answer, with the simulated person and attributes from words."""

from functools import partial

import streamlit as st

from engine.demos import SLIP_RATE, Demo
from engine.preferences import (
    ElicitationState,
    Mention,
    OptionColumns,
    Progress,
    Question,
    StoppingRule,
    TableSpace,
    Tree,
    common_words,
)
from engine.wording import counted
from pages.parts.answering import draw_buttons
from pages.parts.display import explained, plain
from pages.parts.drafts import remembered
from pages.parts.preferences.cards import draw_cards, draw_tree
from pages.parts.preferences.view import QuestionView

PACE_SECONDS = 0.15
_TREE_HEIGHT = 400  # pixels; it stays, so that nothing moves as the tree grows


def is_playing(view: QuestionView) -> bool:
    return st.session_state.get("playing") == view.key


def step(view: QuestionView) -> None:
    if view.simulated and is_playing(view):
        if len(view.read().answers) >= st.session_state["play_until"] or view.read().ask() is None:
            _play(None)
        view.write(view.simulated.simulated_answer)


def _play(key: str | None, until: int = 0) -> None:
    st.session_state.update(playing=key, play_until=until)
    st.rerun()  # the whole page, because that is what starts and stops the timer


def draw_controls(view: QuestionView, demo: Demo, state: ElicitationState) -> None:
    answered = len(state.answers)
    with st.container(horizontal=True):
        if is_playing(view):
            if st.button("Pause", type="primary"):
                _play(None)
        else:
            remaining = Progress.BUDGET - answered % Progress.BUDGET
            if st.button(f"Play {remaining} answers" if remaining > 1 else "Play", type="primary"):
                _play(view.key, answered + remaining)
            st.button("One answer", on_click=view.write, args=(demo.simulated_answer,))
            start_again = partial(ElicitationState.undo_of, shown=state, count=answered)
            st.button("Start again", on_click=view.write, args=(start_again,), disabled=not answered)
    st.caption("A program answers here by a rule that the model is not told. Its answers are kept apart from yours.")
    with st.expander("Reveal the hidden rule"):
        st.markdown(f"{demo.hidden_rule} About {SLIP_RATE:.0%} of the answers are slips.")
        if answered:
            st.markdown(
                f"By that rule, the model's first choice ranks "
                f"{demo.true_rank_of_leader(state)} of {len(state.options)}."
            )


def draw_words(view: QuestionView, state: ElicitationState) -> None:
    space = state.space
    columns = (
        remembered("text-columns", view.listing.id, lambda: OptionColumns(space.table).texts())
        if isinstance(space, TableSpace)
        else []
    )
    if columns and st.button("Use words in the text", size="small"):
        _dialog(view, sorted(columns, key=lambda name: name == view.listing.name_column))


@st.dialog("Turn words into an attribute", on_dismiss="rerun")
def _dialog(view: QuestionView, columns: list[str]) -> None:
    space = view.elicitation.setup.space
    assert isinstance(space, TableSpace)
    st.markdown(
        "The model learns wording slowly. Name the words that matter, to give it a head start. Your answers are kept."
    )
    column = st.selectbox("Text", columns)
    with st.form("words", border=False), explained():
        typed = st.text_input("Words or phrases, with commas between", placeholder="chest pain, breathless")
        st.caption(
            "Any one of them counts, in any letter case. "
            "“bleed” also finds “bleeding”, and “pain” also finds “no pain”."
        )
        if st.form_submit_button("Add the attribute", type="primary"):
            mention = Mention.typed(column, typed)
            view.elicitation.change_mentions(add=mention)
            st.toast(f"The rules can now use: {plain(mention.name)}.")
            st.rerun()
    for name, mention in space.mention_names.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"{plain(name)} ({counted(int(space.options[name].sum()), 'option')})", width="stretch")
            st.button("Remove", f"remove-{name}", on_click=view.elicitation.change_mentions, kwargs={"remove": mention})
    if ideas := remembered("words", (view.listing.id, column), lambda: common_words(space.table[column])):
        st.caption(f"Words that recur in this text: {plain(', '.join(ideas))}.")


def draw(view: QuestionView) -> None:
    st.fragment(_draw, run_every=PACE_SECONDS if is_playing(view) else None)(view)


def _draw(view: QuestionView) -> None:
    step(view)
    state = view.read()
    question, status = state.ask(), StoppingRule(state).progress()
    left, right = st.columns([9, 11], gap="medium")
    with left, st.container(key="pair"):
        if question is None:
            st.success("Every pair has been asked. There is nothing more to compare.")
        else:
            draw_cards(state, question.first, question.second, name_column=view.listing.name_column)
        if view.simulated:
            draw_controls(view, view.simulated, state)
        else:
            _buttons(view, state, question)
        _progress(status)
    with right:
        _tree_panel(view, state, is_finished=question is None)


def _buttons(view: QuestionView, state: ElicitationState, question: Question | None) -> None:
    draw_buttons(
        f"{view.key}-{len(state.answers)}-{question}",
        (
            lambda verdict, seconds: view.write(
                partial(ElicitationState.answer_to, question=question, verdict=verdict, seconds=seconds)
            )
        )
        if question
        else None,
        partial(view.write, partial(ElicitationState.undo_of, shown=state)) if state.answers else None,
    )


def _progress(status: Progress) -> None:
    text = f"{counted(status.answered, 'answer')} saved"
    if not status.is_complete:
        text += f". Expect to need up to {status.budget}."
    st.progress(1.0 if status.is_complete else status.answered / status.budget, text)
    if not status.is_complete:
        return
    if status.leader_is_clear:
        st.markdown("**You could stop here.** A much better option is unlikely to turn up.")
    elif not status.is_exhausted:
        st.markdown("That is the usual number of answers. The ranking says how sure the result is.")
    if st.button("See the ranking"):
        st.session_state["next_view"] = {"view": "Ranking"}
        st.rerun()


def _tree_panel(view: QuestionView, state: ElicitationState, *, is_finished: bool) -> None:
    hidden = view.elicitation.setup.hide_tree
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Decision tree** (tentative)", width="stretch")
        draw_words(view, state)
        st.toggle(
            "Hide until the end",
            hidden,
            key=f"hide-{view.listing.id}-{hidden}",
            on_change=view.elicitation.hide_tree,
            args=(not hidden,),
            help="Seeing the rules can sway the answers.",
        )
    if hidden and not is_finished:
        st.info("The tree is hidden, so that it cannot sway the answers. Switch it back on when you have finished.")
    else:
        draw_tree(state, before=_tree_before(view, state), height=_TREE_HEIGHT)


def _tree_before(view: QuestionView, state: ElicitationState) -> Tree | None:
    """Give the tree that this window showed before the last answer, or None if it did not see that answer given."""
    count, tree = len(state.answers), state.tree
    shown = st.session_state["trees"] = {
        place: own for place, own in st.session_state.get("trees", {}).items() if place == (view.key, count - 1)
    } | {(view.key, count): tree}
    return shown.get((view.key, count - 1))
