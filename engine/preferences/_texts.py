"""Free text as an attribute: its letter n-grams for the values, and the words that it mentions for the tree."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from engine.errors import InputError
from engine.preferences._attributes import SplitCondition
from engine.tables import LONG_TEXT
from engine.wording import listed

# Scripts without spaces between words (Chinese, Japanese, Thai) are matched anywhere.
_WORD_START = r"(?<![0-9A-Za-zÀ-ɏͰ-ԯ])"
_UNSPACED = r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]"
_SAMPLED = 2_000
_WORDS = 12
_FEW_PHRASES, _MOST_LEVELS = 12, 50
_LETTERS_IN_ALL, _FEWEST_LETTERS = 2_000_000, 24  # in a large table only the start of each text is read


def is_long_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype) and column.str.len().mean() > LONG_TEXT


def words_per_text(column: pd.Series) -> float:
    texts = column.dropna().iloc[:: len(column) // _SAMPLED + 1].drop_duplicates().astype(object)
    return float((1 + texts.str.strip().str.count(r"\s+") + texts.str.count(_UNSPACED) / 2).mean())


def is_free_text(column: pd.Series) -> bool:
    """Whether a column holds phrases that are too varied to be levels. “Flat 1” and “Flat 2” are not."""
    if not isinstance(column.dtype, pd.StringDtype) or not column.count():
        return False
    sample = column.dropna().iloc[:: len(column) // _SAMPLED + 1]
    phrases = sample.str.replace(r"\d+", "", regex=True).nunique()
    if is_long_text(sample):
        return sample.nunique() > min(_FEW_PHRASES, len(sample) / 2)
    least, words = min(_MOST_LEVELS, max(len(sample) / 2, 5)), words_per_text(sample)
    return (phrases > least and words > 1.3) or (phrases > 1 and sample.nunique() > least and words > 3)


@dataclass(frozen=True)
class Mention:
    """Whether a text holds any of the phrases, in any letter case. "bleed" also finds "bleeding"."""

    column: str
    phrases: tuple[str, ...]

    @classmethod
    def typed(cls, column: str, text: str) -> "Mention":
        """Make a mention from phrases separated by commas, semicolons, lines or "or"."""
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
    """Find the words that recur in some of the texts but not in most."""
    from sklearn.feature_extraction.text import CountVectorizer  # slower to import than the page is to draw

    counter = CountVectorizer(
        stop_words="english", token_pattern=r"\b[^\W\d]{3,}\b", binary=True, min_df=2, max_df=0.7, max_features=_WORDS
    )
    try:
        counter.fit(texts.dropna().astype("str").iloc[:: len(texts) // _SAMPLED + 1])
    except ValueError:  # no word qualifies
        return []
    return counter.get_feature_names_out().tolist()


@dataclass(frozen=True, eq=False)
class TextScale:
    """A text's bin has a bit for each common word that it mentions. Those serve the tree, and carry no value."""

    name: str
    words: list[Mention]
    letters: int  # that are read of each text
    vectorizer: Any

    @classmethod
    def of(cls, name: str, column: pd.Series) -> "TextScale":
        from sklearn.feature_extraction.text import TfidfVectorizer  # slow to import

        texts = column.fillna("").drop_duplicates()
        letters = max(_LETTERS_IN_ALL // len(texts), _FEWEST_LETTERS)
        vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True, dtype=np.float32)
        vectorizer.fit([*texts.str[:letters].iloc[:: len(texts) // (5 * _SAMPLED) + 1], "none"])
        return cls(name, [Mention(name, (word,)) for word in common_words(column)], letters, vectorizer)

    def bins(self, column: pd.Series) -> np.ndarray:
        codes, texts = pd.factorize(column.astype("str").fillna(""))
        bits = (word.found_in(pd.Series(texts)).astype(int) << place for place, word in enumerate(self.words))
        return sum(bits, np.zeros(len(texts), int))[codes]

    def grams(self, column: pd.Series) -> csr_array:
        """Give each text's TF-IDF weights of 3 to 5 letters, scaled to a length of 1."""
        codes, texts = pd.factorize(column.astype("str").fillna("").str[: self.letters])
        return csr_array(self.vectorizer.transform(texts))[codes].astype(float)

    @cached_property
    def passes(self) -> np.ndarray:
        return (np.arange(2 ** len(self.words))[:, None] >> np.arange(len(self.words))) % 2 == 1

    @property
    def weights(self) -> np.ndarray:
        return np.zeros(len(self.words))

    def condition(self, position: int) -> SplitCondition:
        word = self.words[position].phrases[0]
        return SplitCondition(f"{self.name} mentions “{word}”", f"{self.name} lacks “{word}”")
