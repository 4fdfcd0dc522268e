"""What a rule does to a crowd: an icon array. It is plain HTML, which redraws much faster than a chart."""

import base64
from html import escape

import numpy as np

from engine._rounding import rounded
from engine.costs._rules import FLAG, PASS
from engine.costs._tally import Counts
from engine.figures._style import BLUE, MID_BLUE, ORANGE, PALE_GREY, PURPLE
from engine.policies._advice import Advice

_COLUMNS = {100: 10, 1000: 40}


def whole_people(counts: np.ndarray, people: int) -> np.ndarray:
    """Scaled and rounded so that they still add up, by the largest remainders."""
    exact = counts * people / counts.sum()
    whole = np.floor(exact).astype(int)
    whole[np.argsort(whole - exact, kind="stable")[: people - whole.sum()]] += 1
    return whole


def crowd(advice: Advice, people: int) -> list[tuple[float, str, str]]:
    """The count, name and colour of each kind of case."""
    tally, words = advice.tally, advice.terms.words
    alone, scale = Counts(*tally.table[::-1, [FLAG, PASS]].ravel().tolist()), people / len(tally.events)
    scaled: list = [count * scale for count in alone.cells]
    shown = Counts(*scaled) if tally.deferred else alone.per(people)
    reviewed = f"reviewed ({rounded((tally.counts.missed - alone.missed) * scale)} of them missed)"
    return [
        (shown.caught, "caught", BLUE),
        (shown.missed, words.miss.many, ORANGE),
        (shown.false_alarms, words.false_alarm.many, MID_BLUE),
        *([(tally.deferred * scale, reviewed, PURPLE)] if tally.deferred else []),
        (shown.cleared, "rightly left alone", PALE_GREY),
    ]


def icon_array(advice: Advice, people: int) -> str:
    kinds, columns = crowd(advice, people), _COLUMNS[people]
    counts, _, colors = zip(*kinds, strict=True)
    places = np.split(np.arange(people), whole_people(np.array(counts), people).cumsum()[:-1])
    paths = "".join(
        f'<path fill="{color}" d="{"".join(f"M{at % columns} {at // columns}h.84v.84h-.84" for at in own)}"/>'
        for color, own in zip(colors, places, strict=True)
    )
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {columns} {people // columns}">{paths}</svg>'
    legend = "".join(
        f'<span><i style="background: {color}"></i><b>{rounded(count)}</b> {escape(name)}</span>'
        for count, name, color in kinds
    )
    picture = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    return f'<div class="crowd"><p>{legend}</p><img alt="A square for each of {people:,} cases" src="{picture}"></div>'
