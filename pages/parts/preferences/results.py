"""The tabs of results: the ranking, the rules, why one option is above another, and new options."""

from functools import partial

import streamlit as st

from engine.errors import InputError
from engine.figures import difference_chart, ranking_chart, scorecard_chart, tree_graph
from engine.preferences import NOT_SCORED, ElicitationState, OptionTable, Results
from engine.tables import as_csv, matched, not_judged, with_units
from engine.text.preferences import (
    CAVEAT,
    answers_export,
    cautions,
    described,
    finding,
    ranking_export,
    ranking_figures,
    readable,
    sentences,
    unfamiliar,
    with_options,
    with_tiers,
)
from engine.wording import counted, named, quoted, unused_name
from pages.parts import drafts
from pages.parts.display import (
    ROWS_SHOWN,
    bullets,
    chart,
    download,
    explained,
    plain,
    show_rows,
    show_table,
    table_downloads,
)
from pages.parts.drafts import remembered
from pages.parts.forms import kept
from pages.parts.layout import draw_finding
from pages.parts.preferences.cards import draw_cards, draw_tree
from pages.parts.preferences.view import QuestionView, has_answers, ranking_of
from pages.parts.tables.step import table_step

_CHARTED = 12
_CHARTED_ATTRIBUTES = 6
_OFFERED = 1_000


def draw_ranking(view: QuestionView) -> None:
    state = view.read()
    if not has_answers(state, then="the ranking appears here"):
        return
    ranking = ranking_of(state, follow_tree=bool(drafts.widget_value(f"follow-tree-{view.key}")))
    options = readable(view.shown_options(state), state.space.units)
    draw_finding(finding(ranking, partial(described, state)), ranking_figures(state, ranking), cautions(state))
    left, right = st.columns(2, gap="medium")
    with left:
        chart(
            ranking_chart(ranking.head(_CHARTED), described(state, ranking.index[:_CHARTED])),
            key="ranking",
            alt="The leading options' values",
        )
        st.caption("Bars are 90% intervals. A hollow dot was never compared itself.")
    with right:
        show_rows(
            with_options(with_tiers(ranking, ROWS_SHOWN), options.loc[ranking.index[:ROWS_SHOWN]]),
            alt="The ranking",
            height=min(38 + 35 * len(ranking), 400),
        )
        more = f" The download holds all {len(ranking):,}." if len(ranking) > ROWS_SHOWN else ""
        st.caption(f"“=” marks options that the model cannot tell apart.{more}")
    with st.container(horizontal=True, vertical_alignment="center"):
        table_downloads(
            "ranking", {"Ranking": lambda: ranking_export(ranking, options), "Answers": lambda: answers_export(state)}
        )
        st.toggle(
            "Follow the tree",
            help="Orders the tree's last boxes first, and options within each. Easier to defend, but less accurate.",
            **kept(f"follow-tree-{view.key}"),
        )
    with st.expander("Why is one option above another?", key="why", on_change="rerun") as fold:
        if fold.open:
            _draw_why(view, state)


def draw_rules(view: QuestionView) -> None:
    state = view.read()
    if not has_answers(state, then="the rules appear here"):
        return
    if view.elicitation.setup.hide_tree and state.ask() is not None:
        st.info("The rules are hidden until the end, so that they cannot sway the answers.")
        st.button("Reveal them now", on_click=view.elicitation.hide_tree, args=(False,))
        return
    tree = state.tree
    if rules := sentences(tree):
        st.subheader(plain(rules[0]))
        left, right = st.columns([9, 11], gap="medium")
        with left:
            st.markdown(bullets(rules[1:]))
            st.markdown(CAVEAT)
            with st.container(horizontal=True):
                download("Tree (Graphviz)", "tree.dot", lambda: tree_graph(tree).source)
                download(
                    "Rules (text)",
                    "rules.txt",
                    lambda: "\n".join([view.listing.name, "", *rules, "", CAVEAT, "", str(tree), ""]),
                )
        with right:
            draw_tree(state)
    else:
        draw_tree(state)
    if state.settings.model == "hybrid":
        _scorecard(state)


def _scorecard(state: ElicitationState) -> None:
    table = Results(state.fit).scorecard()
    if table.empty:
        return
    st.subheader("The scorecard")
    st.markdown(
        "The tree sums the ranking up. In detail, each attribute adds or takes away points, and those "
        "that move the points most come first. An option one point ahead is chosen about three times in four. "
        "Small bars may be chance."
    )
    attributes = list(table.groupby("attribute", sort=False))
    for start in range(0, min(len(attributes), _CHARTED_ATTRIBUTES), 3):
        for column, (name, levels) in zip(st.columns(3), attributes[start : start + 3], strict=False):
            with column:
                st.markdown(f"**{plain(name)}**")
                figure = scorecard_chart(levels, reach=max(table["points"].abs().max(), 0.1))
                chart(figure, key=f"scorecard-{name}", alt=f"Points for each level of {name}")
    with st.expander("The whole scorecard as a table"):
        show_table(table.round(2).rename(columns=str.capitalize), alt="The scorecard")


def _draw_why(view: QuestionView, state: ElicitationState) -> None:
    ranking = ranking_of(state)
    ids = {str(option): option for option in ranking.index}
    offered = list(ids)[:_OFFERED]
    labels = remembered(
        "labels", state, lambda: dict(zip(offered, described(state, ranking.index[:_OFFERED]), strict=True))
    )
    runner_up = min(int((ranking["rank"] == 1).sum()), len(offered) - 1)
    names = [
        column.selectbox(
            label,
            offered,
            index,
            lambda name: labels.get(name, name),
            key=f"why-{label}-{view.key}",
            accept_new_options=len(ids) > _OFFERED,
        )
        or ""
        for column, label, index in zip(st.columns(2), ("One option", "Another"), (0, runner_up), strict=True)
    ]
    with explained():
        known = matched(names, ids)
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"There is no option {quoted(unknown[0])}. Type its name as the ranking spells it.")
        higher, lower = sorted((ids[known[name]] for name in names), key=lambda option: -ranking.at[option, "value"])
        if higher == lower:
            st.info("Choose two different options.")
            return
        rows = state.row_of(higher), state.row_of(lower)
        first, second = (plain(quoted(name)) for name in described(state, (higher, lower)))
        parts = Results(state.fit).difference(*rows)
        if ranking.at[higher, "rank"] == ranking.at[lower, "rank"]:
            st.subheader(f"The model cannot tell {first} from {second}.")
        else:
            st.subheader(f"{first} is {parts['points'].sum():.2f} points above {second}.")
            chance = min(Results(state.fit).chance_of_order(*rows), 0.99)
            st.markdown(f"By the model, the chance that this order is right is {chance:.0%}.")
        left, right = st.columns([9, 11], gap="medium")
        with left:
            draw_cards(state, *rows, name_column=view.listing.name_column)
        with right:
            chart(difference_chart(parts[parts["points"].abs() > 1e-9]), key="why-parts", alt="The parts of the gap")


def draw_scoring(view: QuestionView) -> None:
    state = view.read()
    if not has_answers(state, then="new options can be scored here"):
        return
    needed = state.space.needed_columns
    if not needed:
        st.info("These options have no attributes, so the answers say nothing about other options.")
        return
    st.markdown(f"Bring a table of new options with the columns {plain(with_units(needed, state.space.units))}.")
    example = state.options[needed].head(2).reset_index(drop=True)
    example.insert(0, unused_name(view.listing.name_column or "Name", needed), ["New 1", "New 2"][: len(example)])
    download("Template", "new options.csv", lambda: as_csv(example))
    chosen = table_step(f"score-{view.key}", example=example.to_csv(index=False))
    if chosen is None:
        return
    with explained():
        own_names = matched([view.listing.name_column or ""], chosen.table.frame).values()
        name_column = next(iter(own_names), None) or OptionTable(chosen.table).likely_name_column()
        options = OptionTable(chosen.table).with_names(name_column)
        scored = remembered(
            "scores", (state, chosen.identity), lambda: Results(state.fit).scores(options, chosen.table.units)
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
        if is_scored.any() and (cautions := unfamiliar(options[is_scored], state.space)):
            st.warning(bullets(cautions))
        table_downloads("scores", {"Scores": lambda: table})
