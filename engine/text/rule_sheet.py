"""A policy as plain text, for whoever puts it into a protocol or a records system. Every number is exact."""

from collections.abc import Iterator

import numpy as np

from engine.analyses.policy import Adoption, MatrixAdoption, MatrixPolicy, Policy, needed_columns
from engine.analyses.thresholds import Analysis, Scorer, operating_point_of
from engine.models import Layers, Model, Quantity, Sigmoid
from engine.tables import Codebook, with_units
from engine.text.costs import rule_clauses, rule_text, staffing
from engine.text.decision import USES_THE_GROUP, conditions_text
from engine.text.matrix import about_the_model, by_truth
from engine.wording import capitalised, day, quoted


def rule_sheet(analysis: Analysis, policy: Policy, adoption: Adoption | None, about_its_file: str) -> str:
    point = operating_point_of(analysis.sample(policy.settings.score), policy.settings, policy.rule)
    scorer, steps = point.sample.scorer, analysis.table.steps
    return _sheet(
        policy.name,
        adoption if adoption and adoption.policy.id == policy.id else None,
        {
            "The rule": [f"{rule_text(point)}.", staffing(point), USES_THE_GROUP if policy.rule.by_group else ""],
            "Exactly": [f"{capitalised(clause)}." for clause in rule_clauses(scorer, policy.rule)],
            "The event": [f"{analysis.config.outcome.text}."],
            "Columns that it needs": [
                f"{with_units(needed_columns(analysis, policy), analysis.table.units)}.",
                about_its_file,
            ],
            "Not decided": [
                "A case gets no decision if it has a group or label that the first table lacked, a number far outside "
                "that table's, or a blank where it had none."
            ],
            "The table is first prepared": [step.text for step in steps if not isinstance(step, Codebook)],
            "The model's risk": list(_formula(scorer)),
        },
    )


def matrix_rule_sheet(policy: MatrixPolicy, adoption: MatrixAdoption | None) -> str:
    return _sheet(
        policy.name,
        adoption if adoption and adoption.policy == policy.id else None,
        {
            "The rule": ["Multiply each class's probability by its costs, and take the action whose sum is least."],
            "The costs": by_truth(policy.matrix, policy.matrix.costs).to_string(index=False).splitlines(),
            "The probabilities": [about_the_model(policy)],
        },
    )


def _sheet(name: str, adoption: Adoption | MatrixAdoption | None, parts: dict[str, list[str]]) -> str:
    status = (
        f"Adopted by {adoption.who} on {day(adoption.when)}. {conditions_text(adoption)}"
        if adoption
        else "Not adopted."
    )
    blocks = ("\n  ".join([title, *filter(None, lines)]) for title, lines in parts.items() if lines)
    return "\n\n".join([f"{name}\n{status.strip()}", *blocks]) + "\n"


def _formula(scorer: Scorer) -> Iterator[str]:
    """Write a logistic regression in the table's own units. No other model fits on a page."""
    if not isinstance(model := scorer.source, Model):
        return
    layers, line = model.predictor, scorer.calibrator
    has_dates = any(isinstance(feature, Quantity) and feature.is_date for feature in model.encoder.features)
    if not isinstance(layers, Layers) or len(layers.weights) > 1 or not isinstance(line, Sigmoid) or has_dates:
        yield "The model has no short formula. Score a table with: weighpoint apply STUDY TABLE --output FILE"
        return
    weights = iter(line.slope * layers.weights[0][:, 0])
    yield "risk = 1 / (1 + exp(−total)), where the total is the sum of:"
    yield f"{line.slope * (layers.biases[0][0] + model.offset) + line.intercept:+.10g}"
    for feature in model.encoder.features:
        if isinstance(feature, Quantity):
            yield f"{next(weights) / feature.scale:+.10g} × ({feature.name} − {feature.median:.10g}), 0 if blank"
            conditions = ["blank"] if feature.marks_blanks else []
        else:
            conditions = [*map(quoted, feature.levels), "blank"]
        for condition, weight in zip(conditions, weights, strict=False):
            if not np.isclose(weight, 0, atol=1e-12):
                yield f"{weight:+.10g} if {feature.name} is {condition}"
