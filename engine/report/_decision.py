"""The report's first page, and its account of the shortlist."""

import pandas as pd

from engine._wording import counted, day
from engine.figures._line_up import line_up_chart
from engine.policies._adopted import Adoption
from engine.policies._grounds import out_of_date
from engine.report._document import Blocks, Bullets, Chart, Section, Table, Text, cautions
from engine.report._people import SIMULATED
from engine.study._contents import Contents

_MOST_FINDINGS, _MOST_CAVEATS = 8, 6


def first_page(contents: Contents, sections: list[Section]) -> Blocks:
    found = [(section.title, text) for section in sections for text in section.texts("caution")]
    about_people = [text for _, text in found if text.endswith(SIMULATED)]
    caveats = [f"{text} ({title})" for title, text in found if text not in about_people]
    if adoption := contents.decision.adopted:
        yield from _adopted(adoption, contents.decision.changes_since_adoption(adoption))
        caveats[:0] = [text for text in adoption.cautions if text not in (adoption.support, adoption.looks)]
    else:
        yield Text("Main findings", "heading")
        findings = [line for section in sections for line in _findings(section)]
        yield Bullets(findings[:_MOST_FINDINGS] or ["This study has no result yet."])
        if contents.analyses.listings:
            yield Text("No policy has been adopted.")
    caveats = list(dict.fromkeys([*about_people, *caveats]))
    further = " The sections hold further caveats." * (len(caveats) > _MOST_CAVEATS)
    yield Text("Main caveats", "heading")
    yield Bullets(
        [
            *caveats[:_MOST_CAVEATS],
            f"The results describe this study's cases and people, and may not hold for others.{further}",
        ]
    )


def _findings(section: Section) -> list[str]:
    lines, subject = [], section.title
    for block in section.blocks:
        if isinstance(block, Text) and block.style == "heading":
            subject = block.text
        elif isinstance(block, Text) and block.style == "finding":
            lines.append(f"{subject} — {block.text}")
    return lines


def _adopted(adoption: Adoption, changed: list[str]) -> Blocks:
    yield Text("The decision", "heading")
    yield Text(adoption.title, "finding")
    yield Text(adoption.score)
    yield from cautions(
        [out_of_date(changed) and f"{out_of_date(changed)} The figures here are those of the decision."]
    )
    yield Text(f"Taken by {adoption.who} on {day(adoption.when)}. {adoption.support}")
    yield Text("Why", "heading")
    yield Text(" ".join(adoption.why.split()))
    yield Text("What it does", "heading")
    yield Text(f"{adoption.finding} {adoption.looks} {adoption.beside}")
    yield Table("Per 1,000", adoption.table)
    yield Text(adoption.note, "note")


def shortlist(contents: Contents) -> Blocks:
    decision = contents.decision
    if line_up := decision.line_up:
        yield Text(line_up.finding, "finding")
        yield Table("The shortlist", line_up.table)
        yield Text(line_up.basis, "note")
        if line_up.left_out:
            yield Bullets(line_up.left_out)
        if len(line_up.policies) > 1:
            yield Chart("Misses against false alarms", line_up_chart(line_up))
        rows = [
            (
                each.name,
                f"{each.who}, {day(each.when)}",
                f"{each.why} {out_of_date(decision.changes_since_policy(each))}".strip(),
            )
            for each in contents.analyses.shortlist
        ]
        yield Table("Who shortlisted each", pd.DataFrame(rows, columns=["Policy", "Who and when", "Why"]))
        yield Text(f"In all, the study has had {counted(contents.analyses.look_count, 'look')} at test rows.")
    if earlier := decision.adoptions[: -1 if decision.adopted else None]:
        yield Text(f"The decision was withdrawn or taken again {counted(len(earlier), 'time')}.", "caution")
        rows = [(each.policy.name, f"{each.who}, {day(each.when)}", each.why) for each in earlier]
        yield Table("Earlier decisions", pd.DataFrame(rows, columns=["Policy", "Who and when", "Why"]))
