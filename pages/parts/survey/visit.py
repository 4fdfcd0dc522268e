"""One request of a participant: what their press does, and which screen they then see."""

import math
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from engine.costs import Dilemma, EitherOr
from engine.errors import InputError
from engine.preferences import ElicitationState, RangeSpace, StoppingRule
from engine.rounding import rounded
from engine.storage import Link, Person
from engine.study import Asked, ElicitationListing, PairWorkshop, Plan, Reply, StudyStore, Workshop
from engine.text.cost_ratio import own_cautions
from engine.text.preferences import gist, sentences
from engine.text.survey import Sentences
from pages.parts.card_html import dilemma_html, pair_html

_PRACTISING, _PREVIEWING = Person("practice", "Practice"), Person("preview", "Preview")
_MOST_KEY_LENGTH, _MOST_SECONDS = 64, 86_400


@dataclass(frozen=True)
class Screen:
    kind: str  # a macro of the template
    values: dict[str, Any] = field(default_factory=dict)
    notice: str = ""
    watch: str = ""  # if the page waits for the facilitator: what it shows now


@dataclass
class Visit:
    link: Link
    contents: StudyStore
    browser: str | None
    query: Mapping[str, str]
    form: Mapping[str, str]  # empty for a GET

    @cached_property
    def _question(self) -> ElicitationListing | None:
        return next((each for each in self.contents.questions.listings if each.id == self.link.subject), None)

    @cached_property
    def workshop(self) -> Workshop[Any, Any]:
        if self._question:
            return self.contents.questions.opened(self._question).workshop
        return self.contents.workshop(self.link.subject)

    @cached_property
    def plan(self) -> Plan:
        return self.workshop.plan

    @cached_property
    def say(self) -> Sentences:
        return Sentences(self.plan.survey.wording)

    @cached_property
    def title(self) -> str:
        return self._question.name if self._question else self.contents.question(self.link.subject)

    @property
    def panel_id(self) -> str:
        return " ".join(self.query.get(self.plan.survey.panel_parameter, "").split())

    @cached_property
    def holder(self) -> Person | None:
        """Whoever has this device. With another's panel id, that is nobody."""
        person = self.workshop.seats.holder(self.browser) if self.browser else None
        return None if person and self.panel_id and self.panel_id.casefold() != person.name.casefold() else person

    @cached_property
    def seated(self) -> Person | None:
        return self.holder if self.holder and self.workshop.has_joined(self.holder, self.plan) else None

    @property
    def is_over(self) -> bool:
        return self.plan.is_over

    @property
    def is_paused(self) -> bool:
        return self.plan.phase == "paused"

    @property
    def watched(self) -> str:
        plan = self.plan
        return f"{self.is_over}-{self.is_paused}-{plan.round}-{plan.total}-{self.seated and self.seated.id}"

    def state_of(self, person: Person) -> Any:
        return self.workshop.read(person, self.plan.round)

    def carried(self) -> dict[str, str]:
        """The hidden fields that every form sends back."""
        return {}

    def after_the_press(self) -> Screen | None:
        """Act on the form. None if the screen is then simply the present one."""
        action = self.form.get("action", "")
        if self.browser is None:
            return self._message("no_cookie")
        if action == "decline":
            return self._turned_away("declined")
        if action in ("agree", "join"):
            return self._obstacle() or (self._join() if action == "join" else self._join_form())
        person = self.holder if action == "hand_over" else self.seated
        if person is None or self.form.get("seat") != person.id:
            return self.screen(notice="not_counted")
        if self.form.get("mark") == "practice" and action != "hand_over":
            return self.screen(has_practised=True)
        try:
            self._store(person, action)
        except InputError:
            return self.screen(notice="not_counted", has_practised=True)
        return self.screen(has_practised=True) if action == "undo" else None

    def _store(self, person: Person, action: str) -> None:
        form = self.form
        if action == "hand_over":
            self.workshop.seats.hand_over(person, self.browser or "")
            self.holder = self.seated = None
            return
        try:
            number, seconds = int(form["round"]), float(form.get("seconds") or "nan")
        except (KeyError, ValueError) as error:
            raise InputError("The form is incomplete.") from error
        if not 0 < len(key := form.get("key", "")) <= _MOST_KEY_LENGTH or not 1 <= number <= self.plan.round:
            raise InputError("The form is incomplete.")
        reply = Reply(action, round(seconds, 2) if math.isfinite(seconds) and 0 <= seconds < _MOST_SECONDS else None)
        self.workshop.reply(person, number, form.get("mark", ""), reply, key=key)

    def screen(self, *, notice: str = "", has_practised: bool = False) -> Screen:
        if (person := self.seated) is None:
            return replace(self._obstacle() or self._join_form(), notice=notice and self.say(notice))
        plan, workshop, state = self.plan, self.workshop, self.state_of(person)
        asked, count = workshop.asked(state, person, plan), workshop.count(state)
        fields = {"seat": person.id, "round": plan.round, "mark": workshop.mark(state, asked), "key": uuid.uuid4().hex}
        values = {"person": person, "count": count, "total": plan.total, "fields": fields | self.carried()}
        notice = notice and self.say(notice)
        if asked is None or self.is_over:
            values |= {
                "is_done": asked is None,
                "result": self._own_result(state) if plan.shows_own_result and count else None,
                "redirect": plan.survey.finishing_address(self.panel_id) if asked is None else "",
            }
            return Screen("end", values, notice, self.watched)
        if self.is_paused:
            return Screen("pause", values, notice, self.watched)
        values["replies"] = workshop.replies(plan)
        if plan.survey.has_practice and plan.round == 1 and not (count or has_practised):
            state = workshop.rehearsed(
                _PRACTISING, ["first"] if isinstance(asked, Dilemma) else [], plan
            )  # unlike the first
            cards = self._cards(state, workshop.asked(state, _PRACTISING, plan) or asked)
            fields = fields | self.carried() | {"mark": "practice"}
            return Screen("question", values | {"heading": self.say("practice"), "cards": cards, "fields": fields})
        heading = self.say("question", number=count + 1, total=plan.total)
        heading = f"{self.say('round', number=plan.round)} {heading}" if plan.round > 1 else heading
        return Screen(
            "question", values | {"heading": heading, "cards": self._cards(state, asked)}, notice, self.watched
        )

    def _message(self, key: str) -> Screen:
        return Screen("message", {"text": self.say(key)})

    def _turned_away(self, key: str) -> Screen:
        return self._message("withdrawn" if self.withdraw() else key)

    def withdraw(self) -> bool:
        return bool(self.holder and not self.seated and self.workshop.withdraw(self.holder))

    def why_not_join(self, name: str | None = None) -> str:
        if self.is_over:
            return "finished"
        if self.plan.survey.panel_parameter and not self.panel_id:
            return "no_panel_id"
        is_full = self.workshop.is_full(self.plan)
        return "full" if is_full and not self.workshop.may_return(self.browser or "", self.panel_id or name) else ""

    def _obstacle(self) -> Screen | None:
        """Give what must come before the join form: a refusal, or the consent."""
        version = self.plan.survey.consent_version
        if reason := self.why_not_join():
            return self._message(reason)
        if self.form.get("consent", "") != version:
            return Screen("consent", self._holders_values({"consent": version}))
        return None

    def _holders_values(self, fields: dict[str, str]) -> dict[str, Any]:
        seat = {"seat": self.holder.id} if self.holder else {}
        return {"person": self.holder, "fields": fields | seat | self.carried()}

    def _join_form(self, problem: str = "") -> Screen:
        values = self._holders_values({"consent": self.plan.survey.consent_version})
        values |= {"typed": self.form, "asks_name": not (self.holder or self.panel_id)}
        return Screen("join", values, problem and self.say(problem))

    def _join(self) -> Screen | None:
        """Seat the person, or give the screen that says why not."""
        survey, form, roles = self.plan.survey, self.form, self.plan.roles
        answers = {question.text: form.get(question.key, "") for question in survey.background}
        name, role = self.panel_id or form.get("name", ""), form.get("role")
        if survey.screens_out(answers):
            return self._turned_away("ineligible")
        if not survey.is_answered_by(answers) or (roles and role not in roles):
            return self._join_form("incomplete")
        try:
            self.seat(name, role, answers)
        except InputError:
            if reason := self.why_not_join(name):
                return self._message(reason)
            return self._message("id_taken") if self.panel_id else self._join_form("name_taken")
        return None

    def seat(self, name: str, role: str | None, answers: dict[str, str]) -> None:
        consent = self.form.get("consent", "")
        self.holder = self.seated = self.workshop.join(
            self.browser or "", name, role, consent=consent, background=answers
        )

    def _cards(self, state: Any, asked: Asked) -> str:
        if isinstance(asked, Dilemma):
            return dilemma_html(
                asked, self.contents.analyses.settings_store(self.link.subject).settings.words, self.say
            )
        assert isinstance(self.workshop, PairWorkshop)
        rows, pictures = (asked.first, asked.second), self.workshop.pictures
        return pair_html(
            state,
            rows,
            self.workshop.name_column,
            self.say,
            icon_arrays=self.plan.survey.icon_arrays,
            pictures={row: f"{self.link.token}/{row}.jpg?{len(pictures[row])}" for row in rows if row in pictures},
        )

    def _own_result(self, state: ElicitationState | EitherOr) -> dict[str, Any] | None:
        """Sentences that a facilitator cannot reword are left out in another language."""
        is_english = self.plan.survey.language.lower().startswith("en")
        if isinstance(state, EitherOr):
            if len(state.choices) < EitherOr.FEWEST_CHOICES:
                return None
            words = self.contents.analyses.settings_store(self.link.subject).settings.words
            ratio, low, high = map(rounded, state.ratio.numbers)
            nouns = {
                "miss": words.miss.one,
                "false_alarms": words.false_alarm.one if ratio == "1" else words.false_alarm.many,
            }
            return {
                "lines": [
                    self.say("own_ratio", ratio=ratio, low=low, high=high, **nouns),
                    *own_cautions(state) * is_english,
                ]
            }
        if not len(state.duels):
            return None
        space = state.space
        leaders = {
            self.say("option", number=option) if isinstance(space, RangeSpace) else str(option): gist(
                space, space.options.index.get_loc(option)
            )
            for option in StoppingRule(state).leading_options(3)
        }
        return {"leaders": leaders, "lines": sentences(state.tree)[:2] * is_english}


class Preview(Visit):
    """A facilitator's walk through the survey. The answers travel in the form, and nothing is stored."""

    @cached_property
    def _verdicts(self) -> list[str]:
        return self.form.get("rehearsal", "").split()

    @cached_property
    def holder(self) -> Person | None:
        return _PREVIEWING if self.form.get("seat") else None

    @cached_property
    def seated(self) -> Person | None:
        return self.holder

    @property
    def is_over(self) -> bool:
        return False

    is_paused = is_over

    @property
    def watched(self) -> str:
        return ""

    def state_of(self, person: Person) -> Any:
        return self.workshop.rehearsed(person, self._verdicts, self.plan)

    def carried(self) -> dict[str, str]:
        return {"rehearsal": " ".join(self._verdicts)}

    def why_not_join(self, _name: str | None = None) -> str:
        return ""

    def withdraw(self) -> bool:
        return False

    def seat(self, _name: str, _role: str | None, _answers: dict[str, str]) -> None:
        self.holder = self.seated = _PREVIEWING

    def _store(self, _person: Person, action: str) -> None:
        if action == "hand_over":
            self.holder, self.seated, self._verdicts = None, None, []
        else:
            self._verdicts.append(action)
