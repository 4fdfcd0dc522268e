"""The top of the page: its title, its menus and the finding."""

from dataclasses import replace

import streamlit as st

from engine.analyses.guesses import label_columns, likely_events, number_columns
from engine.analyses.thresholds import PRACTICE, AnalysisConfig, Noun, Practice, Words, cheaper_score
from engine.figures import cost_by_threshold, icon_chart
from engine.tables import label_counts
from engine.text.cost_tables import account
from engine.text.costs import (
    cautions,
    cheaper_score_text,
    headline,
    looks_reversed,
    restrictions,
    reversed_practice,
    robustness,
    unproven,
    verdict,
)
from engine.wording import counted, named
from pages.parts import drafts, forms, studies
from pages.parts.costs import live, sliders
from pages.parts.costs.view import CostsView
from pages.parts.display import chart, explained, plain
from pages.parts.drafts import remembered
from pages.parts.forms import bound_choice, kept, number_box
from pages.parts.layout import ask_before_deleting, title_row
from pages.parts.setup.analysis import set_up_again

TITLE = "Costs and threshold"
_NOUNS = {
    "case": ("One row is a", "patient"),
    "miss": ("An event that is not flagged is a", "missed sepsis"),
    "false_alarm": ("A flag without the event is a", "needless work-up"),
}


def draw_header(view: CostsView) -> None:
    with title_row(TITLE):
        draw_score_picker(view)
        if st.button("Your words"):
            _words(view)
        draw_practice_button(view)
        room = view.analyses.room_of(view.listing.id)
        if not view.listing.config.is_found and st.button("See the room" if room.is_planned else "Ask a room"):
            studies.go_to(view.study.name, "workshop", workshop=room.subject)
        draw_set_up_menu(view)
    draw_whose_cases(view)


def draw_whose_cases(view: CostsView) -> None:
    if view.contents.monitor.is_a_revision(view.listing.id):
        st.info("These are the monitored cases that a new version was chosen on. The first cases are under Set-up.")


def draw_score_picker(view: CostsView) -> None:
    if len(names := list(view.analysis.fitted)) > 1:
        name = view.analysis.score_name(view.settings.score)
        tie = view.tied("score", name, view.use_score)
        st.selectbox("Score", names, names.index(name), label_visibility="collapsed", width=240, **tie)


def draw_practice_button(view: CostsView) -> None:
    if st.button("Current practice"):
        _practice(view)


def draw_set_up_menu(view: CostsView) -> None:
    with st.popover("Set-up"):
        _analyses(view)


def _analyses(view: CostsView) -> None:
    titles = {listing.id: listing.name for listing in view.analyses.listings}
    bound_choice("This study's analyses", titles, view.listing.id, key="analysis", width=360)
    st.caption(f"From {plain(view.listing.table)}, {counted(len(view.analysis.table.frame), 'row')}.")
    st.button("Change the set-up", on_click=forms.show, args=(drafts.page(), "change"), width="stretch")
    st.button("New analysis", on_click=forms.show, args=(drafts.page(),), width="stretch")
    if st.button("Delete this analysis", width="stretch"):
        _delete(view)


@st.dialog("Your words")
def _words(view: CostsView) -> None:
    with st.form("words", border=False):
        nouns = {}
        for field, (label, example) in _NOUNS.items():
            before: Noun = getattr(view.words, field)
            left, right = st.columns([3, 2])
            one = " ".join(left.text_input(label, before.one, max_chars=40, placeholder=example).split()) or before.one
            many = right.text_input("Plural", max_chars=50, placeholder=before.many, key=f"plural-{field}").strip()
            nouns[field] = Noun(one, many) if many else before if one == before.one else Noun.of(one)
        unit = st.text_input("Costs are in", view.words.unit, max_chars=20, placeholder="€, bed-days, or nothing")
        if st.form_submit_button("Save", type="primary") and view.set(words=Words(**nouns, unit=unit.strip())):
            st.rerun()


@st.dialog("What is done today?")
def _practice(view: CostsView) -> None:
    table, before = view.analysis.table, view.settings.practice
    st.markdown("Name the column that shows who is flagged today, and the finding is set against that.")
    numbers = number_columns(table)
    usable = {*numbers, *label_columns(table)} - set(view.analysis.config.outcome.columns)
    columns = [name for name in table.frame if name in usable]
    column = st.selectbox(
        "Column", columns, columns.index(before.column) if before and before.column in columns else None
    )
    before = before if before and before.column == column else None
    practice = None
    with explained():
        practice = _flags_in(view, column, before) if column else None
        if practice and table.frame[column].hasnans:
            is_no_flag = st.checkbox(
                "A blank means that the case was not flagged",
                bool(before and before.blank_is_no_flag),
                help="Otherwise the two are compared on the cases with a value.",
            )
            practice = replace(practice, blank_is_no_flag=is_no_flag)
        if practice and view.sample.is_reversed(practice):
            st.warning(plain(reversed_practice(practice)))
    with st.container(horizontal=True):
        if forms.submit("Compare with this", type="primary"):
            if practice is None:
                st.error("Say which column shows the flags, and when it means a flag.")
            elif view.set(practice=practice):
                st.rerun()
        if view.settings.practice and st.button("Stop comparing") and view.set(practice=None):
            st.rerun()


def _flags_in(view: CostsView, name: str, before: Practice | None) -> Practice | None:
    """The first guess is the one under which the flagged have the event more often."""
    table = view.analysis.table
    column = table.frame[name]
    if table.kinds[name] != "number" or column.nunique() <= 2:
        labels = list(label_counts(column, purpose="a record of flags"))
        guess = likely_events(labels)
        if view.sample.is_reversed(Practice(name, tuple(guess))):
            guess = []
        chosen = st.multiselect(
            "Flagged when it is", labels, [each for each in before.labels if each in labels] if before else guess
        )
        return Practice(name, tuple(chosen)) if chosen else None
    falls = not before.rises if before else view.sample.is_reversed(Practice(name, threshold=float(column.median())))
    left, right = st.columns(2)
    rises = left.selectbox(
        "Flagged when it is",
        (True, False),
        int(falls),
        {True: "at least", False: "at most"}.__getitem__,
        key=f"rises-{name}",
    )
    with right:
        threshold = number_box(
            "This value",
            before.threshold if before else None,
            key=f"practice-{name}",
            unit=table.units.get(name, ""),
            low=column.min(),
            high=column.max(),
        )
    return None if threshold is None else Practice(name, threshold=threshold, rises=rises)


def _delete(view: CostsView) -> None:
    def delete() -> None:
        view.analyses.delete(view.listing.id)
        studies.choose(view.study.name, analysis=None)

    if users := studies.contents(view.study.id).users_of_analysis(view.listing.id):
        st.warning(plain(f"This analysis is needed for {named(users)}. Remove those first."))
        return
    people = sum(bool(each.rounds) for each in view.settings_store.workshop.attendees())
    answers = f" **So will the either-or answers of {counted(people, 'person', 'people')}.**" if people else ""
    lost = (
        f"**{plain(view.listing.name)}** will be erased, with its models, costs, audits and searches.{answers} Its "
        "table stays in the study, until you delete it on Home."
    )
    ask_before_deleting("Delete the analysis?", lost, delete)


def draw_cautions(view: CostsView) -> None:
    point = view.point
    with st.container(key="cautions", gap="xsmall"):
        if PRACTICE in point.pairs and not point.is_on_all_cases(
            PRACTICE
        ):  # the figures above cannot be set against it
            st.markdown(plain(headline(point)))
        if doubt := unproven(point):
            st.warning(plain(doubt))
        if limits := restrictions(point):
            st.markdown(plain(limits))
        for caution in cautions(point):
            st.warning(plain(caution))
        if cheaper := remembered("cheaper-score", point, lambda: cheaper_score(view.analysis, point)):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.warning(plain(cheaper_score_text(*cheaper, view.words)))
                st.button("Use that score", on_click=view.use_score, args=(cheaper[0],))
        if repaired := _offer_a_repair(view):
            set_up_again(view, repaired)


def _offer_a_repair(view: CostsView) -> AnalysisConfig | None:
    config, scorer = view.analysis.config, view.sample.scorer
    if looks_reversed(view.sample) and scorer.source in config.columns:
        columns = tuple(
            replace(each, rises=not each.rises) if each == scorer.source else each for each in config.columns
        )
        return replace(config, columns=columns) if st.button("Read the score the other way") else None
    if view.sample.is_off_level and not scorer.calibrator and st.button("Calibrate it"):
        return replace(config, calibration="platt")
    return None


def draw_threshold(view: CostsView) -> None:
    point = view.point
    people = drafts.widget_value("crowd") or 1000
    live.draw(view, people=people)
    sliders.draw_typed(view)
    draw_cautions(view)
    sliders.draw_advanced(view)
    with st.expander("Method and pictures", key="method", on_change="rerun") as fold:
        if not fold.open:
            return
        st.markdown(plain(f"{headline(point)} {verdict(point)} {robustness(point)}"))
        st.caption(plain(account(point, view.analysis)))
        st.segmented_control(
            "Squares in the grid", (100, 1000), default=1000, required=True, format_func="{:,}".format, **kept("crowd")
        )
        left, right = st.columns(2, gap="medium")
        with left:
            chart(icon_chart(point, people), key="icons", alt="The icon array")
        with right:
            chart(cost_by_threshold(point), key="cost-by-threshold", alt="The cost of each threshold")
