"""Setting up a question: its options, its wording and its goal."""

import streamlit as st

from engine.preferences._settings import Goal, ModelName, Settings, default_noise_to_prior
from engine.study._catalogue import StudyRow
from engine.study._names import checked_name
from pages.parts import demos, forms, studies
from pages.parts.choices import kept
from pages.parts.layout import title_row
from pages.parts.numbers import number_box
from pages.parts.preferences import from_levels, from_ranges, from_table
from pages.parts.text import explained

_SOURCES = {
    "A table": from_table.draw,
    "Attributes and levels": from_levels.draw,
    "Numeric ranges": from_ranges.draw,
}
_GOALS: dict[Goal, str] = {"both": "Both", "best": "The best option", "rank": "A full ranking"}
_MODELS: dict[ModelName, str] = {"hybrid": "Tree and scorecard", "tree": "Plain tree (DT-PBO)"}


def draw(study: StudyRow | None, *, can_go_back: bool) -> None:
    with title_row("Which option do you prefer, and why?"):
        demos.back_or_demos("preferences", can_go_back=can_go_back)
    st.header("1. The options")
    source = st.segmented_control(
        "They come from",
        list(_SOURCES),
        default="A table",
        required=True,
        label_visibility="collapsed",
        **kept("options-from"),
    )
    draft = None
    with explained():
        draft = _SOURCES[source](studies.open_contents())
    if draft is None:
        return

    st.header("2. The question")
    left, right = st.columns(2, gap="medium")
    question = left.text_input(
        "What should people be asked?",
        "Which option do you prefer?",
        **kept("wording"),
        help="The option they pick is the one that moves up. For example: Which patient message is more urgent?",
    )
    goals = list(_GOALS)
    goal = right.radio(
        "What do you want to find?",
        goals,
        goals.index(draft.goal),
        _GOALS.__getitem__,
        horizontal=True,
        **kept(f"goal-{draft.goal}"),
    )
    hide_tree = st.checkbox("Hide the tree until the end, so that it cannot sway the answers", **kept("hide"))
    with st.expander("Advanced"):
        settings = _advanced(goal)
    if forms.submit("Start comparing", type="primary"):
        with explained():
            question, space = checked_name("question", question), draft.make_space()
            study = study or studies.new_study(question)
            contents = studies.contents(study.id)
            contents.check_unasked(question)
            table = contents.add_table(draft.table.name, draft.table.table) if draft.table else None
            elicitation = contents.start_elicitation(
                question, space, settings, name_column=draft.name_column, table=table
            )
            if hide_tree:
                elicitation.hide_tree(True)
            studies.go_to(study.name, "preferences", question=elicitation.workshop.subject)


def _advanced(goal: Goal) -> Settings:
    left, middle, right = st.columns(3, gap="medium")
    model = left.radio(
        "Model",
        list(_MODELS),
        format_func=_MODELS.__getitem__,
        **kept("model"),
        help="The plain tree is the published form. It gives all options in a box one value, ignores which way "
        "is better, and needs many more answers to find the best.",
    )
    with middle:
        ratio = number_box(
            "Noise-to-prior ratio",
            low=0.01,
            high=100,
            placeholder=f"{default_noise_to_prior(model):.2f}",
            help="The variance of an answer's noise over the prior variance of an option's value. Raise it if answers "
            "are often slips; each one then moves the model less.",
            **kept("noise"),
        )
    with right:
        depth = number_box(
            "Most conditions in a rule (depth)",
            low=1,
            high=6,
            whole=True,
            placeholder="Automatic",
            help="4, except for the plain tree on ranges, which needs 12.",
            **kept("depth"),
        )
    return Settings(goal, model, ratio, None if depth is None else int(depth))
