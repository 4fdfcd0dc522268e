"""The field's terms, each in plain words. Pages show these at the term, and Help lists them."""

import re

GLOSSARY: dict[str, dict[str, str]] = {
    "Evaluate a model": {
        "AUC": "How often a case with the event outscores one without it. 0.5 is chance, and 1 is perfect.",
        "Balanced accuracy": "The average of sensitivity and specificity.",
        "Brier score": "The mean squared error of the risks. Lower is better.",
        "Calibration": "Whether the risks come true: of those given 20%, about 20% should have the event.",
        "Calibration slope": "Under 1, the risks are too extreme. Over 1, they are too cautious.",
        "Capacity": "The most cases that can be flagged, such as 12 in every 100.",
        "Censored": "Followed for less than the horizon without the event, so that the outcome is not known.",
        "Control limits": "The range that a figure stays within while nothing has changed.",
        "Cost ratio": "How many false alarms are as bad as one miss.",
        "Decision curve": "Net benefit at each threshold, beside flagging everybody and flagging nobody.",
        "Discrimination": "How well the score ranks cases with the event above those without.",
        "Equalised odds gap": "The wider of the gaps in sensitivity and in the false positive rate.",
        "False positive rate": "Of the cases without the event, the share that is flagged.",
        "FEU": "A published search for models that trade AUC against the parity gap and GESD.",
        "Fidelity": "The share of unseen decisions that a rebuilt model predicts.",
        "Flagged": "Picked out by the rule, for whatever action follows.",
        "GESD": "The gap between groups in how far a small change to a case moves its explanation.",
        "Net benefit": "Events caught, after paying for the false alarms at the cost ratio.",
        "NPV": "Negative predictive value: of the cases not flagged, the share without the event.",
        "O:E": "Observed events over those that the risks predict. 1 is ideal.",
        "Parity gap": "The highest group's flag rate, less the lowest's.",
        "PPV": "Positive predictive value: of the flagged cases, the share with the event.",
        "Prevalence": "The share of cases with the event.",
        "Recalibration": "Correcting a score's risks so that they come true, without changing its ranking.",
        "RECAST": "A published way to rebuild a hidden model from its decisions and its advice.",
        "Recourse": "What a refused person would have to change to be accepted.",
        "Reductions": "Training a model again and again with weights, until it keeps a limit on a gap.",
        "Reweighing": "Training with weights that make the event equally common in every group.",
        "Sensitivity": "Of the cases with the event, the share that is flagged.",
        "Specificity": "Of the cases without the event, the share that is left alone.",
        "Test rows": "Cases put aside before any choice, to check it once at the end.",
        "Threshold": "The score from which a case is flagged.",
        "Workload": "The share of cases that is flagged or sent for review.",
    },
    "Elicit preferences": {
        "DT-PBO": "A published method that learns a decision tree from choices between pairs.",
        "Importance": "An attribute's share of all the difference that the attributes make.",
        "Likely rank": "The range that an option's true place probably lies in.",
        "Part-worth": "What one level of an attribute adds to an option's value.",
        "Segment": "A set of people whose choices clearly differ from the others'.",
        "Trade-off": "How much of one attribute people would give up for one more unit of another.",
    },
    "Run a safe trial": {
        "Breach": "A case whose safety outcome fell beyond the limit set for it.",
        "Lost to follow-up": "Enrolled, but with an outcome that will never be known.",
        "Margin": "How much worse than standard care an outcome may be before it counts as harm.",
        "Operating characteristics": "What a design does over many simulated trials, in each of several scenarios.",
        "SafeOpt-CPC": "A method that tries only actions likely to be safe, within a budget of breaches.",
        "Safety budget": "The harm beyond standard care's that the trial may cause before it falls back to it.",
    },
    "Everywhere": {
        "Interval": "The range that the true figure probably lies in. Unless it says otherwise, 19 times in 20.",
        "Points": "Percentage points: from 70% to 75% is 5 points. In a choice study, a scale of value.",
    },
}
_MEANINGS = {term.casefold(): meaning for terms in GLOSSARY.values() for term, meaning in terms.items()}
_TERMS = re.compile(
    rf"(?<!\w)({'|'.join(map(re.escape, sorted(_MEANINGS, key=len, reverse=True)))})(?:e?s)?(?!\w)", re.I
)


def meaning_of(heading: str) -> str:
    """Explain the first term in a heading, or give ""."""
    return _MEANINGS[found[1].casefold()] if (found := _TERMS.search(heading)) else ""
