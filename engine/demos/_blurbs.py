"""How Home describes a demo."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Blurb:
    title: str
    question: str
    about: str
