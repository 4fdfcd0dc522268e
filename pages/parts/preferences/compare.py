"""The question, with the tree growing beside it."""

from functools import partial

import streamlit as st

from engine._wording import counted
from engine.preferences._interview import Interview, Question
from engine.preferences._presses import answer_to, undo_of
from engine.preferences._progress import Progress, progress
from pages.parts.answering import draw_buttons
from pages.parts.preferences import simulation, words
from pages.parts.preferences.cards import draw_cards
from pages.parts.preferences.tree import draw_tree
from pages.parts.preferences.view import View


def draw(view: View) -> None:
    st.fragment(_draw, run_every=simulation.PACE_SECONDS if simulation.is_playing(view) else None)(view)


def _draw(view: View) -> None:
    simulation.step(view)
    interview = view.read()
    question, status = interview.ask(), progress(interview)
    left, right = st.columns([9, 11], gap="medium")
    with left, st.container(key="pair"):
        if question is None:
            st.success("Every pair has been asked. There is nothing more to compare.")
        else:
            draw_cards(interview, question.first, question.second, name_column=view.listing.name_column)
        if view.simulated:
            simulation.draw_controls(view, view.simulated, interview)
        else:
            _buttons(view, interview, question)
        _progress(status)
    with right:
        _tree_panel(view, interview, is_finished=question is None)


def _buttons(view: View, interview: Interview, question: Question | None) -> None:
    draw_buttons(
        f"{view.key}-{len(interview.answers)}-{question}",
        (lambda verdict: view.write(partial(answer_to, question=question, verdict=verdict))) if question else None,
        partial(view.write, partial(undo_of, shown=interview)) if interview.answers else None,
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
        st.session_state["next_view"] = {"view": "Which is best?"}
        st.rerun()


def _tree_panel(view: View, interview: Interview, *, is_finished: bool) -> None:
    hidden = view.elicitation.setup.hide_tree
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Tentative rules**", width="stretch")
        words.draw(view, interview)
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
        draw_tree(interview)
