"""A draft's last two steps: its size and rules with the readiness check, then its scenarios, protocol and locking."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date, timedelta

import pandas as pd
import streamlit as st

from engine.analyses.guesses import likely_time, number_columns
from engine.study import (
    Characterising,
    CheckedDraft,
    DesignEvidence,
    StudyStore,
    TrialDesign,
    TrialDraft,
    TrialListing,
    design_evidence,
)
from engine.tables import Table, checked_text
from engine.text.trial_design import (
    allocation_table,
    characteristics_note,
    characteristics_table,
    checks_table,
    design_figures,
    doubts,
    guarantee,
    power_caution,
    sample_size_text,
    scenario_scale,
    scenarios_table,
    verdict,
)
from engine.trials import (
    MOST_SCENARIOS,
    Actions,
    Change,
    Protocol,
    Shift,
    StoppingRules,
    TrialMethod,
    WhatIf,
    as_times,
    checked_scenarios,
)
from engine.wording import listed
from pages.parts import drafts, forms, jobs, studies
from pages.parts.display import explained, key_figures, plain, show_table
from pages.parts.drafts import remembered
from pages.parts.forms import kept, number_box
from pages.parts.tables.step import table_step
from pages.parts.trial.view import DraftView, document_buttons

_ESTIMATED, _RANDOM, _LOGGED = (
    "By judgement; estimate the chances",
    "At random, alike for all",
    "With chances that were logged",
)
_CHANGES: dict[Change, str] = {
    "none": "Nothing",
    "population": "The kind of case, at one time",
    "outcomes": "Standard care's outcomes, at one time",
    "drift": "Its outcomes, gradually",
}
_METHODS: dict[TrialMethod, str] = {"adapted": "Adapted SafeOpt-CPC", "published": "As published, in our rebuild"}


def ask_planned(saved: int, key: str) -> int:
    typed = number_box(
        "Planned cases",
        saved,
        low=1,
        high=Protocol.MOST_PLANNED,
        whole=True,
        required=True,
        **kept(f"{key}-planned"),
        width=160,
    )
    return int(typed or saved)  # a mistyped box keeps its form from being sent


def ask_largest_step(actions: Actions, saved: int | None, key: str) -> int | None:
    if not actions.is_amount.any():
        return None
    about = (
        "How many values of the grid a case may go beyond standard care, or beyond an action that has gone well. "
        "Without a limit, even the first case may be given a far one."
    )
    offered = list(dict.fromkeys([1, 2, 3, 5, 10, saved or 0, 0]))
    steps = st.selectbox(
        "Largest step",
        offered,
        offered.index(saved or 0),
        lambda each: str(each or "No limit"),
        help=about,
        width=160,
        **kept(f"{key}-step"),
    )
    return steps or None


def ask_stopping(saved: StoppingRules, key: str) -> StoppingRules:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        grades = list(dict.fromkeys([0, 3, 4, 5, saved.grade or 0]))
        grade = st.selectbox(
            "Stop at an adverse event",
            grades,
            grades.index(saved.grade or 0),
            lambda each: f"From grade {each}" if each else "Never by itself",
            help="In a case that left standard care.",
            width=220,
            **kept(f"{key}-grade"),
        )
        for_harm = st.checkbox(
            "Stop for harm",
            saved.for_harm,
            help="Once known outcomes have used up a safety budget.",
            **kept(f"{key}-harm"),
        )
        about = "At half and three quarters of the cases, if no action can still reach the worthwhile gain."
        for_futility = st.checkbox("Stop for futility", saved.for_futility, help=about, **kept(f"{key}-futility"))
    return StoppingRules(for_harm, for_futility, grade or None)


def ask_purpose(aim: str, eligibility: str, key: str) -> dict[str, str]:
    boxes = zip(st.columns(2), ("aim", "eligibility"), (aim, eligibility), strict=True)
    return {
        part: checked_text(column.text_area(part.capitalize(), text, 90, 2_000, **kept(f"{key}-{part}")), part).strip()
        for column, part, text in boxes
    }


def draw(view: DraftView) -> None:
    draft = view.draft
    assert draft.treatment
    assert draft.endpoints
    saved = draft.design or TrialDesign(stopping=StoppingRules(True, bool(draft.endpoints.worthwhile)))
    key, alpha = view.key("design", draft.design), saved.alpha
    purpose = ask_purpose(draft.aim, draft.eligibility, view.key("purpose", (draft.aim, draft.eligibility)))
    with st.container(horizontal=True, gap="medium"):
        planned = ask_planned(saved.planned, key)
        if not all(each.is_yes_no for each in draft.endpoints.safety):
            about = (
                "The share of the planned cases that may, on average, do worse than under standard care by more "
                "than the margin."
            )
            typed = number_box(
                "Tolerated rate",
                round(100 * alpha, 10),
                unit="%",
                low=0.5,
                high=50,
                required=True,
                **kept(f"{key}-alpha"),
                help=about,
                width=180,
            )
            alpha = typed / 100 if typed else alpha
        largest_step = ask_largest_step(draft.treatment.actions, saved.largest_step, key)
    stopping = ask_stopping(saved.stopping, key)
    in_force = saved.shift != Shift() or saved.population or drafts.value(f"{key}-differs", False)
    with st.expander("How the history differs from the cases to come", bool(in_force)):
        taken = {
            *draft.treatment.actions.columns,
            *(each.column for each in (*draft.endpoints.safety, draft.endpoints.objective)),
        }
        shift = _ask_shift(view.table, saved.shift, taken, key)
        population = (
            None if shift is None or shift.change == "population" else _ask_population(view, saved.population, key)
        )
    drafts.keep(f"{key}-differs", shift != Shift() or population)
    with st.expander(
        "Advanced",
        bool(saved.learns_from_history or saved.method != "adapted" or drafts.value(f"{key}-advanced", False)),
    ):
        is_warm = st.checkbox(
            "Learn from all the history's departures from standard care",
            saved.learns_from_history,
            help="Otherwise only actions that did clear harm are learned from. The others mislead if they were not "
            "assigned at random, but cannot break the guarantee.",
            **kept(f"{key}-warm"),
        )
        methods = list(_METHODS)
        method = st.radio(
            "How actions are chosen",
            methods,
            methods.index(saved.method),
            _METHODS.__getitem__,
            **kept(f"{key}-method"),
        )
    drafts.keep(f"{key}-advanced", is_warm or method != "adapted")
    if shift is None:
        st.info("Finish saying how the history differs from the cases to come.")
        return
    design = TrialDesign(planned, alpha, largest_step, stopping, shift, population, is_warm, method)
    found = _checked(view, replace(draft, design=design))
    _draw_readiness(found)
    view.save_button(4, key, lambda: {"design": design, **purpose})
    with st.expander("Readiness check", not found.can_start), st.container(width=900):
        show_table(checks_table(found.state.protocol, found.readiness), alt="The readiness check")
        for note in found.evidence.notes:
            st.caption(plain(note))


def _checked(view: DraftView, draft: TrialDraft) -> CheckedDraft:
    with st.spinner("Checking…"):
        return remembered("readiness", draft, lambda: view.contents.trials.check(draft))


def _draw_readiness(found: CheckedDraft) -> None:
    protocol, readiness = found.state.protocol, found.readiness
    key_figures(design_figures(protocol, readiness))
    finding = plain(verdict(protocol, found.state.baseline, readiness))
    if found.can_start:
        st.markdown(f"{finding} {plain(sample_size_text(protocol, readiness))}")
    else:
        st.error(finding)
    for doubt in doubts(protocol, readiness):
        st.warning(plain(doubt))


def _ask_shift(table: Table, saved: Shift, taken: Collection[str], key: str) -> Shift | None:
    """Give None while a question is open."""
    left, right = st.columns(2, gap="large")
    with left:
        first, chance = 2 if saved.chance_column else int(saved.is_randomised), None
        how = st.radio(
            "Where past cases did not get standard care, that was decided",
            (_ESTIMATED, _RANDOM, _LOGGED),
            first,
            **kept(f"{key}-policy"),
        )
        if how == _LOGGED:
            numbers = [name for name in number_columns(table) if name not in taken]
            place = numbers.index(saved.chance_column) if saved.chance_column in numbers else None
            chance = st.selectbox("The chance of the action taken is in", numbers, place, **kept(f"{key}-chance"))
    with right:
        changes = list(_CHANGES)
        change = st.radio(
            "What changed during the history?",
            changes,
            changes.index(saved.change),
            _CHANGES.__getitem__,
            **kept(f"{key}-change"),
        )
        timing = (None, 0.0) if change == "none" else _ask_timing(table, change, saved, taken, key)
    return (
        None
        if timing is None or (how == _LOGGED and chance is None)
        else Shift(how == _RANDOM, chance, change, *timing)
    )


def _ask_timing(
    table: Table, change: Change, saved: Shift, taken: Collection[str], key: str
) -> tuple[str, float] | None:
    offered = [name for name, kind in table.kinds.items() if kind in ("date", "number") and name not in taken]
    guess = (
        saved.time_column
        or likely_time(offered)
        or next((name for name in offered if table.kinds[name] == "date"), None)
    )
    place = offered.index(guess) if guess in offered else None
    if (name := st.selectbox("The date or order of a case is in", offered, place, **kept(f"{key}-time"))) is None:
        return None
    if change == "drift":
        st.caption("Older rows then count less, and the trial needs about one new control row for each case.")
        return name, 0
    label, column = f"The change holds from {plain(name)}", table.frame[name]
    before = saved.since if name == saved.time_column and saved.change != "drift" else None
    if table.kinds[name] == "number":
        since = number_box(label, before, **kept(f"{key}-since-{name}"))
        return None if since is None else (name, since)
    first = None if before is None else date(1970, 1, 1) + timedelta(before)
    day = st.date_input(label, first, column.min(), column.max(), **kept(f"{key}-since-{name}"))
    return None if day is None else (name, float(as_times(pd.Series([pd.Timestamp(day)]))[0]))


def _ask_population(view: DraftView, saved: str | None, key: str) -> str | None:
    """Give the name of a stored sample of the cases to come, if they are another population."""
    if not st.checkbox("The cases to come are another population", bool(saved), **kept(f"{key}-other")):
        return None
    added = drafts.value(f"{key}-population", saved)
    if added in view.contents.table_names:
        st.markdown(f"The history is weighed to be like **{plain(added)}**.")
        st.button("Use another sample", on_click=drafts.keep, args=(f"{key}-population", None))
        return added
    st.markdown("Bring a sample of them, with the context columns. Until then, the history is not weighed.")
    chosen = table_step("target", example="Weight\n88\n93", study=view.contents)
    if chosen and st.button("Use this sample"):
        drafts.keep(f"{key}-population", view.contents.add_table(chosen.name, chosen.table))
        st.rerun()
    return None


def draw_protocol(view: DraftView) -> None:
    draft, found = view.draft, _checked(view, view.draft)
    _draw_readiness(found)
    st.header("Operating characteristics")
    show_table(scenarios_table(draft.protocol, found.evidence.scenarios), alt="The scenarios")
    with st.expander("Edit the scenarios"), explained():
        _edit_scenarios(view, found.evidence.scenarios)
    evidence = design_evidence(view.contents, draft, found.evidence)
    if found.can_start:
        draw_characteristics(view.contents, draft, evidence)
    st.header(f"Protocol, version {draft.version}")
    st.markdown(plain(guarantee(found.state)))
    if missing := [part for part, text in (("aim", draft.aim), ("eligibility", draft.eligibility)) if not text]:
        st.warning(f"A board will expect the {listed(missing)}. Fill that in under Design.")
    with st.container(horizontal=True):
        document_buttons(view.study, draft, "protocol", "protocol")
    with st.form(f"lock-{draft.id}-{draft.version}", enter_to_submit=False), explained():
        st.markdown("Once the board has approved this version, lock it. A later change is an amendment.")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            approval = st.text_input("The approval's reference", max_chars=200, width=320)
            is_sent = forms.submit(
                f"Lock version {draft.version} and start", in_form=True, disabled=not found.can_start
            )
        if is_sent:
            listing = view.contents.trials.lock(draft, approval, evidence.characteristics)
            studies.go_to(view.study.name, "trial", trial=listing.id)


def draw_characteristics(contents: StudyStore, trial: TrialDraft | TrialListing, evidence: DesignEvidence) -> None:
    request = Characterising.of(trial, evidence.scenarios)
    label = f"Simulate {request.runs:,} trials of each"
    if found := evidence.characteristics or jobs.result_on_request(
        contents.jobs, request, label, "The simulation", is_main=True
    ):
        if caution := power_caution(found):
            st.warning(plain(caution))
        show_table(characteristics_table(trial.protocol, found), alt="The operating characteristics")
        show_table(allocation_table(found), alt="Cases on each action")
        st.caption(characteristics_note(found))


def _edit_scenarios(view: DraftView, saved: tuple[WhatIf, ...]) -> None:
    protocol, key = view.draft.protocol, view.key("scenarios", saved)
    st.markdown(
        "Give each outcome's change from standard care. The next action is one step up, or the first other named "
        "treatment; each step down does the opposite."
    )
    count = st.selectbox(
        "Number of scenarios", range(1, MOST_SCENARIOS + 1), len(saved) - 1, width=200, **kept(f"{key}-count")
    )
    with st.form(key, border=False, enter_to_submit=False):
        before = [*saved, *(WhatIf(f"Scenario {place + 1}") for place in range(len(saved), count))][:count]
        scenarios = tuple(_ask_scenario(protocol, each, f"{key}-{place}") for place, each in enumerate(before))
        if forms.submit("Save the scenarios", in_form=True):
            view.contents.trials.revise(view.draft.id, scenarios=checked_scenarios(protocol, scenarios))
            st.rerun()


def _ask_scenario(protocol: Protocol, saved: WhatIf, key: str) -> WhatIf:
    sizes: dict[str, dict[str, float]] = {"next": {}, "beyond": {}}
    with st.container(horizontal=True, border=True, vertical_alignment="bottom"):
        name = st.text_input("Scenario", saved.name, 80, width=280, **kept(f"{key}-name"))
        for (part, found), before in zip(sizes.items(), (saved.at_next, saved.beyond), strict=True):
            for column, measure in protocol.by_column.items():
                factor, unit = scenario_scale(measure)
                first = round(factor * before.get(column, 0), 10)
                typed = number_box(
                    f"{plain(column)}, {part}", first, unit=unit, width=170, **kept(f"{key}-{part}-{column}")
                )
                found |= {column: round(typed / factor, 12)} if typed else {}
        about = "How many more cases are enrolled before a case's outcomes are in."
        delay = number_box(
            "Delay in cases",
            saved.delay,
            low=0,
            high=protocol.planned,
            whole=True,
            help=about,
            width=140,
            **kept(f"{key}-delay"),
        )
    return WhatIf(name, sizes["next"], sizes["beyond"], int(delay or 0))
