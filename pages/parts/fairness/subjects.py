"""Whose decisions the page can look at: a saved policy's, the Costs sliders', or those in a log."""

from dataclasses import dataclass

from engine.costs._rules import Rule
from engine.policies._terms import Terms
from engine.study._contents import Contents
from engine.study._logs import LogListing


@dataclass(frozen=True)
class Subject:
    id: str  # of the analysis or log
    log: LogListing | None = None
    terms: Terms | None = None  # a policy's; the sliders' are read when they are needed
    rule: Rule | None = None
    policy: str | None = None  # its id

    @property
    def key(self) -> str:
        return self.policy or self.id


def policy_title(name: str) -> str:
    return f"Saved policy: {name}"


def sliders_title(analysis_name: str) -> str:
    return f"Costs sliders: {analysis_name}"


def log_title(log: LogListing) -> str:
    return f"Uploaded: {log.name}"


def subjects(contents: Contents) -> dict[str, Subject]:
    """By title, the likeliest first."""
    analyses, adopted = contents.analyses, contents.decision.adopted
    saved = {policy.analysis for policy in analyses.shortlist}
    return (
        {
            policy_title(each.name): Subject(each.analysis, None, each.terms, each.rule, each.id)
            for each in sorted(analyses.shortlist, key=lambda each: bool(adopted and adopted.policy.id == each.id))[
                ::-1
            ]
        }
        | {
            sliders_title(each.name): Subject(each.id)
            for each in analyses.listings[::-1]
            if not (each.recipe.is_found and each.id in saved)
        }
        | {log_title(each): Subject(each.id, each) for each in contents.logs.listings[::-1]}
    )
