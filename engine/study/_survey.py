"""What makes a workshop a survey: consent, screening, the design, the fielding, and its own words and pictures."""

import base64
import hashlib
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from urllib.parse import quote

from engine.errors import InputError
from engine.preferences import Blocks
from engine.wording import quoted

_PICTURE_PIXELS, _MOST_PIXELS = 400, 50_000_000


@dataclass(frozen=True)
class BackgroundQuestion:
    """A question that is asked before the first choice. An answer among the `ineligible` ends the survey."""

    text: str
    answers: tuple[str, ...]
    ineligible: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(set(self.answers)) < 2:
            raise InputError(f"{quoted(self.text)} needs two or more answers, with semicolons between.")
        if not set(self.ineligible) < set(self.answers):
            raise InputError(f"The answers that end the survey must be some of those to {quoted(self.text)}, not all.")

    @property
    def key(self) -> str:
        """Its field in a form. It follows the words, so a form that was open during an edit is not misread."""
        return f"about-{consent_version(self.text)}"


def consent_version(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8] if text else ""


@dataclass(frozen=True)
class Survey:
    consent: str = ""
    earlier_consents: tuple[str, ...] = ()  # so that every recorded version can still be read
    background: tuple[BackgroundQuestion, ...] = ()
    has_practice: bool = False
    has_repeat: bool = False  # of the first question, at the end and with its sides swapped
    offers_neither: bool = False
    design: Blocks = ()  # without one, questions are adaptive
    panel_parameter: str = ""  # of the link, which holds a participant's id
    redirect: str = ""  # at the end; {id} stands for the panel id
    closes: date | None = None  # the last day, by the server's clock
    quota: int | None = None
    language: str = "en"
    wording: dict[str, str] = field(default_factory=dict)  # by key, the sentences that replace ours
    icon_arrays: tuple[str, ...] = ()  # attributes, in per cent

    def __post_init__(self) -> None:
        if self.redirect and not re.fullmatch(r"https?://[\w.-]+(:\d+)?([/?#]\S*)?", self.redirect):
            raise InputError(
                "The address to finish at must be a whole one, such as https://panel.example/done?id={id}."
            )
        if not re.fullmatch(r"[\w-]{0,40}", self.panel_parameter, re.ASCII) or self.panel_parameter in (
            "token",
            "preview",
        ):
            raise InputError("Name the link's parameter with letters, digits and underscores, such as PROLIFIC_PID.")
        if not re.fullmatch(r"[a-zA-Z]{2,3}(-[a-zA-Z0-9]{2,8})*", self.language):
            raise InputError("Give the language as a tag such as en, de or pt-BR.")
        if len({question.text for question in self.background}) < len(self.background):
            raise InputError("Two background questions have the same words. Reword one.")

    @property
    def consent_version(self) -> str:
        return consent_version(self.consent)

    @property
    def is_past_its_date(self) -> bool:
        return self.closes is not None and date.today() > self.closes

    def is_answered_by(self, answers: Mapping[str, str]) -> bool:
        return all(answers.get(question.text) in question.answers for question in self.background)

    def screens_out(self, answers: Mapping[str, str]) -> bool:
        return any(answers.get(question.text) in question.ineligible for question in self.background)

    def admits(self, joining: "Joining") -> bool:
        return not (joining.has_withdrawn or self.screens_out(joining.background))

    def finishing_address(self, panel_id: str) -> str:
        return self.redirect.replace("{id}", quote(panel_id if self.panel_parameter else "", safe=""))


@dataclass(frozen=True)
class Joining:
    """What a participant said before their first choice."""

    role: str = ""
    consent: str = ""  # the version that they agreed to
    background: dict[str, str] = field(default_factory=dict)
    when: datetime | None = None
    has_withdrawn: bool = False  # they declined a later consent, or a later question screened them out


def small_picture(name: str, content: bytes) -> str:
    """Shrink an option's picture for a phone, which also drops its metadata. Returns a JPEG in Base64."""
    from PIL import Image, ImageOps  # slow to import

    try:
        picture = Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "WEBP", "GIF"])
        if picture.width * picture.height > _MOST_PIXELS:
            raise InputError(f"{quoted(name)} has more than {_MOST_PIXELS:,} pixels. Make it smaller.")
        small = ImageOps.exif_transpose(picture).convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{quoted(name)} cannot be read as a picture. Save it as PNG or JPEG.") from error
    small.thumbnail((_PICTURE_PIXELS, _PICTURE_PIXELS))
    on_white = Image.alpha_composite(Image.new("RGBA", small.size, "white"), small).convert("RGB")
    on_white.save(file := io.BytesIO(), "JPEG", quality=75)
    return base64.b64encode(file.getvalue()).decode()
