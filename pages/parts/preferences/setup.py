"""Setting up a question, with options from a table, from levels or from ranges."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd
import streamlit as st

from engine.checks import checked_name
from engine.errors import InputError
from engine.preferences import (
    ElicitationSettings,
    Goal,
    ModelName,
    OptionColumns,
    OptionTable,
    RangeSpace,
    TableSpace,
    Way,
    check_count,
    combinations,
    default_noise_to_prior,
    readable_step,
)
from engine.storage import StudyRow
from engine.study import StudyStore
from engine.tables import Table, typed_list
from engine.wording import counted, named, quoted
from pages.parts import drafts, forms, layout, studies
from pages.parts.display import explained, plain
from pages.parts.drafts import remembered
from pages.parts.forms import has_picks, kept, lasting_multiselect, number_box, withdrawn
from pages.parts.layout import title_row
from pages.parts.tables.reading import ChosenTable
from pages.parts.tables.step import table_step

T = TypeVar("T")
_MOST_LEVELS_OFFERED = 12
_EXAMPLE = "Name,Price,Weight,Battery\nAlder,$900,1.2 kg,long\nBirch,$650,1.9 kg,short\nCedar,$780,1.4 kg,long"
_HEAD_START = "This gives the model a head start. Answers that go the other way overrule it, and are pointed out."
_EASY_ATTRIBUTES = 12
_GOALS: dict[Goal, str] = {"both": "Both", "best": "The best option", "rank": "A full ranking"}
_MODELS: dict[ModelName, str] = {"hybrid": "Lines, steps and rules", "tree": "Plain tree (DT-PBO)"}


@dataclass(frozen=True)
class Draft:
    make_space: Callable[[], TableSpace | RangeSpace]
    goal: Goal = "both"
    name_column: str | None = None
    table: ChosenTable | None = None


def row_count(key: str, *, start: int, most: int) -> int:
    return min(start + drafts.value(f"{key}-added", 0), most)


def add_row_button(key: str, label: str) -> None:
    added = f"{key}-added", drafts.value(f"{key}-added", 0) + 1
    st.button(label, type="tertiary", icon=":material/add:", on_click=drafts.keep, args=added)


def by_name(rows: list[tuple[str, T]]) -> dict[str, T]:
    names = [name for name, _ in rows]
    if repeats := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{quoted(repeats[0])} is named twice. Give each line a name of its own.")
    return dict(rows)


def point_out_unfinished(names: list[str], needs: str) -> None:
    if names:
        st.warning(plain(f"Not used yet: {named(names)}. Each line needs {needs}."))


def ask_directions(table: Table, attributes: list[str], key: str, why: str = _HEAD_START) -> dict[str, Way]:
    ordered = [name for name in attributes if table.kinds[name] in ("number", "date")]
    levels = [
        (name, level)
        for name in attributes
        if name not in ordered and len(found := table.frame[name].dropna().unique()) <= _MOST_LEVELS_OFFERED
        for level in found
    ]
    with st.expander(
        "Say which way is better (optional)", any(has_picks(f"{way}-{key}") for way in ("higher", "lower", "best"))
    ):
        st.caption(why)
        left, middle, right = st.columns(3)
        with left:
            higher = lasting_multiselect("Higher (or later) is better", ordered, key=f"higher-{key}")
        with middle:
            others = [name for name in ordered if name not in higher]
            lower = lasting_multiselect("Lower (or earlier) is better", others, key=f"lower-{key}")
        with right:
            best = lasting_multiselect(
                "Best levels, from the top down", levels, key=f"best-{key}", format_func=": ".join
            )
    directions: dict[str, Way] = dict.fromkeys(higher, "higher") | dict.fromkeys(lower, "lower")
    return directions | {name: [level for other, level in best if other == name] for name, _ in best}


def draw_from_table(study: StudyStore | None) -> Draft | None:
    st.markdown("One row for each option, and a column for each thing that matters: price, size, a description.")
    chosen = table_step("options", example=_EXAMPLE, study=study)
    if chosen is None:
        return None
    table, key = chosen.table, chosen.source
    check_count(len(table.frame))
    columns = list(table.frame)
    guess = remembered("name-column", chosen.identity, lambda: OptionTable(table).likely_name_column())
    left, right = st.columns([1, 3], gap="medium")
    name_column = left.selectbox(
        "The options' names are in",
        [None, *columns],
        0 if guess is None else columns.index(guess) + 1,
        lambda name: "(none: number them)" if name is None else name,
        **kept(f"name-{key}-{guess}"),
    )
    likely = remembered("attributes", chosen.identity, lambda: OptionTable(table).attributes())
    with right:
        attributes = lasting_multiselect(
            "Attributes that the rules may use",
            [name for name in columns if name != name_column or name in likely],
            default=likely,
            key=f"attributes-{key}",
        )
    unused = [name for name in columns if name not in (name_column, *attributes)]
    texts, personal = remembered(
        "private",
        chosen.identity,
        lambda: (OptionColumns(table.frame).likely_texts(), OptionColumns(table.frame).personal()),
    )
    also_shown = (
        lasting_multiselect(
            "Also show on the cards",
            unused,
            default=texts,
            key=f"shown-{key}",
            help="The other columns are only in your own tables and downloads.",
        )
        if unused
        else []
    )
    if exposed := [name for name in personal if name in (name_column, *attributes, *also_shown)]:
        st.warning(f"{plain(named(exposed))} may identify people, and will be on every phone and in the report.")
    if (rows := len(attributes) + len(also_shown)) > _EASY_ATTRIBUTES:
        st.info(f"Each card will show {rows} things, which is a lot to weigh. Take some out.")
    directions = ask_directions(table, attributes, key)

    def make_space() -> TableSpace:
        return TableSpace.checked(
            OptionTable(table).with_names(name_column),
            attributes=attributes,
            directions=directions,
            units=table.units,
            merge_duplicates=True,
            also_shown=also_shown,
        )

    return Draft(make_space, name_column=name_column, table=chosen)


def draw_from_levels(_study: StudyStore | None) -> Draft | None:
    st.markdown("Every combination of the levels becomes an option.")
    hints = [("Price", "$10, $20, $30"), ("Delivery", "next day, within a week"), ("Warranty", "none, 1 year, 3 years")]
    rows = []
    for row in range(row_count("levels", start=3, most=20)):
        left, right = st.columns([1, 3])
        hint = hints[row] if row < len(hints) else ("", "")
        name = left.text_input(f"Attribute {row + 1}", **kept(f"attribute-{row}"), placeholder=hint[0])
        text = right.text_input(
            f"Levels of attribute {row + 1}, with semicolons or commas between",
            **kept(f"levels-{row}"),
            placeholder=hint[1],
        )
        rows.append((name.strip(), typed_list(text)))
    add_row_button("levels", "Add an attribute")
    levels = by_name([(name, values) for name, values in rows if name and values])
    if not levels:
        return None
    point_out_unfinished(
        [name or values[0] for name, values in rows if bool(name) != bool(values)], "a name and levels"
    )

    ruled_out = _ruled_out({row: line for row, line in enumerate(rows) if all(line)})
    table = remembered("combinations", (levels, ruled_out), lambda: combinations(levels, ruled_out))
    understood = " ".join(f"{name}: {' / '.join(values)}." for name, values in levels.items())
    st.markdown(f"**{counted(len(table.frame), 'option')}.** {plain(understood)}")
    check_count(len(table.frame))
    directions = ask_directions(table, list(levels), "levels")
    return Draft(
        lambda: TableSpace.checked(
            OptionTable(table).with_names(None), attributes=list(levels), directions=directions, units=table.units
        )
    )


def _ruled_out(lines: dict[int, tuple[str, list[str]]]) -> list[list[tuple[str, str]]]:
    # By the attribute's line and not its name, so that renaming it changes nothing.
    offered = [(line, level) for line, (_, levels) in lines.items() for level in levels]
    rules, broken = [], []
    rows = range(row_count("ruled-out", start=1, most=50))
    with st.expander("Rule out combinations", any(has_picks(f"ruled-out-{row}") for row in rows)):
        st.caption("A combination is dropped when it has all the levels of one line.")
        for row in rows:
            key = f"ruled-out-{row}"
            rule = lasting_multiselect(
                f"Never together, line {row + 1}",
                offered,
                key=key,
                format_func=lambda pick: f"{lines[pick[0]][0]}: {pick[1]}",
            )
            if gone := withdrawn(key, offered):  # the rest of the line alone would rule out far more
                broken += [level for _, level in gone]
            else:
                rules.append([(lines[line][0], level) for line, level in rule])
        add_row_button("ruled-out", "Add a line")
    if broken:
        st.warning(
            plain(f"A line that rules out {named(broken)} is not applied, as that level is gone. Choose it again.")
        )
    return rules


def draw_from_ranges(_study: StudyStore | None) -> Draft | None:
    st.markdown("Weighpoint proposes points inside the ranges, and closes in on the best.")
    rows, unfinished, units = [], [], {}
    for row in range(row_count("ranges", start=2, most=RangeSpace.MAX_RANGES)):
        boxes = st.columns([3, 2, 2, 2, 2])
        hint = "" if row else "Room temperature"
        name = boxes[0].text_input(f"Setting {row + 1}", **kept(f"range-{row}"), placeholder=hint)
        name = name.strip()
        unit, numbers = boxes[4].text_input("Unit", **kept(f"unit-{row}")).strip(), []
        for box, label, hint in zip(boxes[1:4], ("Lowest", "Highest", "Step"), ("", "", "Automatic"), strict=True):
            with box:
                numbers.append(number_box(label, placeholder=hint, **kept(f"{label}-{row}")))
        low, high, step = numbers
        if name and low is not None and high is not None:
            rows.append((name, (low, high, readable_step(low, high) if step is None else step)))
            units[name] = unit
        elif name or low is not None or high is not None:
            unfinished.append(name or f"Setting {row + 1}")
    add_row_button("ranges", "Add a setting")
    if not rows:
        return None
    point_out_unfinished(unfinished, "a name, a lowest and a highest value")
    ranges = by_name(rows)
    RangeSpace.checked(ranges)
    table = Table(pd.DataFrame(columns=list(ranges)), dict.fromkeys(ranges, "number"), units)
    directions = ask_directions(table, list(ranges), "ranges")
    return Draft(lambda: RangeSpace.checked(ranges, directions=directions, units=units), goal="best")


_SOURCES = {
    "A table": draw_from_table,
    "Attributes and levels": draw_from_levels,
    "Numeric ranges": draw_from_ranges,
}


def draw(study: StudyRow | None, *, can_go_back: bool) -> None:
    with title_row("Which option do you prefer, and why?"):
        layout.back_or_demos("preferences", can_go_back=can_go_back)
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
            contents.questions.check_unasked(question)
            table = contents.add_table(draft.table.name, draft.table.table) if draft.table else None
            elicitation = contents.questions.start(
                question, space, settings, name_column=draft.name_column, table=table
            )
            if hide_tree:
                elicitation.hide_tree(True)
            studies.go_to(study.name, "preferences", question=elicitation.workshop.subject)


def _advanced(goal: Goal) -> ElicitationSettings:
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
    return ElicitationSettings(goal, model, ratio, None if depth is None else int(depth))
