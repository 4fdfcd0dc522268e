"""The report on a choice study: its methods and its results."""

from functools import partial

from engine.choices import ChoiceModel
from engine.figures import compared_part_worths_chart, importance_chart, part_worths_chart, tree_chart
from engine.preferences import segment_tree
from engine.report._document import Blocks, Chart, KeyFigures, TableBlock, Text, cautions, part
from engine.study import StudyStore
from engine.text import choices as text
from engine.text.preferences import sentences
from engine.wording import counted

_FEWEST_OPTIONS = 12  # of a room's question; among fewer, the ranking says it all


def blocks(contents: StudyStore) -> Blocks:
    questions = {listing.id for listing in contents.questions.listings}
    for subject, name in contents.choice_subjects.items():
        if subject not in questions or contents.questions.open(subject).workshop.has_options(_FEWEST_OPTIONS):
            yield from part(name, partial(_study, contents, subject))


def _study(contents: StudyStore, subject: str) -> Blocks:
    everyone, plan = contents.choice_model(subject), contents.choices.plan(subject)
    model = plan.applied_to(everyone)
    per = text.likely_per(model, plan.per)
    yield Text(text.finding(model), "finding")
    yield KeyFigures(text.key_figures(everyone, model, per))
    yield Text(f"{text.sample_text(model)} {text.methods(model)}")
    if left_out := len(everyone.choices.respondents) - len(model.choices.respondents):
        yield Text(
            f"These results leave out {counted(left_out, 'respondent')} whom the quality checks flag.", "caution"
        )
    yield from cautions(model.notes)
    yield Chart("Importance, with 95% intervals", importance_chart(model))
    yield Chart("Part-worths, with 95% intervals", part_worths_chart(model))
    yield TableBlock("Part-worths", text.part_worths_table(model))
    yield Text(text.PART_WORTHS_NOTE, "note")
    if per:
        yield from part("", partial(_trade_offs, model, per))
    yield from _segments(model)
    for column in [plan.by] if plan.by in list(model.choices.background) else list(model.choices.background)[:1]:
        yield from part("", partial(_groups, model, str(column)))
    if plan.options:
        yield TableBlock("Predicted shares", text.shares_table(model, text.offered(model, plan.options)))
        yield Text(text.SHARES_NOTE, "note")
    yield Text(text.quality_finding(everyone))
    yield TableBlock("Quality checks", text.quality_table(everyone))
    if everyone.without_flagged is not everyone:
        yield TableBlock("With and without the flagged", text.with_and_without(everyone, per))


def _trade_offs(model: ChoiceModel, per: str) -> Blocks:
    yield Text(text.trade_offs_finding(model, per), "finding")
    yield TableBlock(f"Trade-offs in {per}", text.trade_offs_table(model, per))
    yield Text(text.TRADE_OFFS_NOTE, "note")


def _segments(model: ChoiceModel) -> Blocks:
    yield Text(text.segments_finding(model), "finding")
    if len(model.segment_list) == 1:
        return
    yield TableBlock("Segments", text.segments_table(model))
    yield Chart("Part-worths by segment", compared_part_worths_chart(model.segment_part_worths))
    for segment in model.segment_list:
        if sentences(tree := segment_tree(model, segment)):
            yield Chart(f"The tree of {segment.name.lower()}", tree_chart(tree))
    yield Text(f"{text.SEGMENTS_NOTE} {text.SEGMENT_TREE_NOTE}", "note")


def _groups(model: ChoiceModel, column: str) -> Blocks:
    groups = model.by(column)
    yield Text(text.groups_finding(groups))
    if groups.p_value is not None:
        yield TableBlock(f"Importance by {column}", text.importance_table(groups.models))
