"""The report's first page: the verdict or the main findings, the key figures, and the main caveats."""

from engine.analyses.performance import ValidatedRule
from engine.analyses.policy import Adoption, MatrixAdoption
from engine.report._document import SIMULATED, Blocks, Bullets, Fields, KeyFigures, Section, Text, cautions, part
from engine.report._validation import VALIDATION_SECTIONS
from engine.study import StudyStore
from engine.text import validation as validation_text
from engine.text.costs import rule_text
from engine.text.decision import (
    adoption_cautions,
    adoption_finding,
    adoption_title,
    conditions_text,
    looks_text,
    out_of_date,
    rejection_title,
    support_text,
)
from engine.text.matrix import triage_finding
from engine.wording import day, quoted, shortened

_MOST_FINDINGS, _MOST_CAVEATS = 6, 5
_LONGEST_USE = 300  # characters; the first section has it whole


def first_page(
    contents: StudyStore, sections: list[Section], rule: ValidatedRule | None, *, is_the_verdicts: bool
) -> Blocks:
    """Write the summary. `is_the_verdicts` says whether the validated `rule` is that of the verdict in force."""
    decision = contents.decision
    adoption, rejection = decision.adopted, decision.rejected
    caveats = _caveats(sections)
    if adoption:
        yield from _adopted(adoption, decision.changes_since_adoption(adoption))
        stated = support_text(adoption), looks_text(adoption)
        caveats += [text for text in adoption_cautions(adoption) if text not in stated]
    elif matrix := decision.adopted_matrix:
        yield Text("The decision", "heading")
        yield Text(f"Adopt {quoted(matrix.policy_name)}{' on conditions' if matrix.conditions else ''}.", "finding")
        yield _signed(matrix, "", triage_finding(contents.matrix_policies.get(matrix.policy).costs[0][1]))
    elif rejection:
        yield Text("The decision", "heading")
        yield Text(rejection_title(rejection), "finding")
        yield Fields({"Why": _one_line(rejection.why), "Taken by": f"{rejection.who} on {day(rejection.when)}."})
    if rule:
        yield from part(
            "Performance" if is_the_verdicts else f"Performance of {quoted(rule.score.name)}",
            lambda: _performance(rule),
        )
    if not (adoption or rejection or decision.adopted_matrix):
        findings = [
            line for section in sections if section.title not in VALIDATION_SECTIONS for line in _findings(section)
        ]
        if findings or not rule:
            yield Text("Further findings" if rule else "Main findings", "heading")
            yield Bullets(findings[:_MOST_FINDINGS] or ["This study has no result yet."])
        if rule:
            yield Text("No decision has been recorded.")
    caveats = list(dict.fromkeys(caveats))
    further = " The sections hold further caveats." if len(caveats) > _MOST_CAVEATS else ""
    yield Text("Main caveats", "heading")
    yield Bullets(
        [
            *caveats[:_MOST_CAVEATS],
            f"The results describe this study's cases and people, and may not hold for others.{further}",
        ]
    )


def _caveats(sections: list[Section]) -> list[str]:
    found = [(section.title, text) for section in sections for text in section.texts("caution")]
    about_people = [text for _, text in found if text.endswith(SIMULATED)]
    return about_people + [f"{text} ({title})" for title, text in found if text not in about_people]


def _findings(section: Section) -> list[str]:
    lines, subject = [], section.title
    for block in section.blocks:
        if isinstance(block, Text) and block.style == "heading":
            subject = block.text
        elif isinstance(block, Text) and block.style == "finding":
            lines.append(f"{subject} — {block.text}")
    return lines


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _adopted(adoption: Adoption, changed: list[str]) -> Blocks:
    yield Text("The decision", "heading")
    yield Text(adoption_title(adoption), "finding")
    yield from cautions([f"{out_of_date(changed)} The figures here are those of the decision."] if changed else [])
    yield _signed(
        adoption, support_text(adoption), f"{adoption_finding(adoption)} {looks_text(adoption)} {adoption.beside}"
    )


def _signed(adoption: Adoption | MatrixAdoption, support: str, effect: str) -> Fields:
    texts = {
        "Conditions": conditions_text(adoption),
        "Why": _one_line(adoption.why),
        "Taken by": f"{adoption.who} on {day(adoption.when)}. {support}",
        "What it does": effect,
    }
    return Fields({name: text.strip() for name, text in texts.items() if text})


def _performance(rule: ValidatedRule) -> Blocks:
    if use := rule.plan.background.intended_use:
        yield Fields({"Intended use": shortened(_one_line(use), _LONGEST_USE)})
    yield Text(validation_text.finding(rule.score), "plain")
    yield KeyFigures(list(validation_text.key_figures(rule).values()))
    is_recalibrated = rule.score.sample.scorer.calibrator and not rule.score.is_trained_here
    yield Text(
        f"With 95% intervals. The last three are for the rule: {rule_text(rule.point)}. "
        f"{'Its risk is a recalibrated one; the figures judge the score as supplied. ' if is_recalibrated else ''}"
        f"{validation_text.basis(rule.score, rule.words)}",
        "note",
    )
    gaps = validation_text.subgroup_findings(rule.subgroups)[:1] if rule.plan.subgroups else []
    if lines := gaps + [validation_text.against(rule, rival) for rival in rule.rivals[-2:]]:
        yield Bullets(lines)
