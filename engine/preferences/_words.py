"""Turning words in free text into yes-or-no attributes."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine._wording import listed
from engine.errors import InputError

# Scripts without spaces between words (Chinese, Japanese, Thai) are matched anywhere.
_WORD_START = r"(?<![0-9A-Za-zÀ-ɏͰ-ԯ])"
_TEXTS_SAMPLED = 2_000


@dataclass(frozen=True)
class Mention:
    """Whether a text holds any of the phrases, in any letter case. "bleed" also finds "bleeding"."""

    column: str
    phrases: tuple[str, ...]

    @classmethod
    def typed(cls, column: str, text: str) -> "Mention":
        """From phrases separated by commas, semicolons, lines or "or"."""
        pieces = (" ".join(piece.split()).strip("\"“”'") for piece in re.split(r"[,;\n]|\s+or\s+", text))
        phrases = tuple(dict.fromkeys(piece for piece in pieces if piece.strip("- ")))
        if not phrases:
            raise InputError("Type at least one word or phrase, such as: chest pain, breathless.")
        return cls(column, phrases)

    @property
    def name(self) -> str:
        return f"mentions {listed(self.phrases, most=len(self.phrases), last='or')}"

    @property
    def pattern(self) -> str:
        forms = (
            r"[\s-]+".join(map(re.escape, re.split(r"[\s-]+", phrase.replace("’", "'")))) for phrase in self.phrases
        )
        return f"(?i:{_WORD_START}(?:{'|'.join(forms)}))".replace("'", "['’]")

    def found_in(self, texts: pd.Series) -> np.ndarray:
        search = re.compile(self.pattern).search
        return np.array([bool(search(text)) for text in texts.astype("str").fillna("").tolist()], bool)


def common_words(texts: pd.Series) -> list[str]:
    """Words that recur in some of the texts but not in most, as ideas for attributes."""
    # Importing scikit-learn takes longer than drawing the whole page.
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(
        stop_words="english", token_pattern=r"\b[^\W\d]{4,}\b", binary=True, min_df=2, max_df=0.5, max_features=12
    )
    try:
        counter.fit(texts.dropna().astype("str")[:_TEXTS_SAMPLED])
    except ValueError:  # no word qualifies
        return []
    return counter.get_feature_names_out().tolist()
