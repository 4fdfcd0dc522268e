"""Who is in the room: the link and its check, and each person's answers."""

import time
from datetime import UTC, datetime, timedelta
from functools import partial
from html import escape
from typing import Any
from urllib.parse import urlsplit

import pandas as pd
import segno
import streamlit as st

from engine.preferences import ElicitationState, StoppingRule
from engine.rounding import rounded, with_interval
from engine.storage import NOT_IN_THE_ROOM, Link, Person
from engine.study import Attendee, PairWorkshop, consent_version
from engine.system import is_loopback, reachable_hosts, web_address
from engine.tables import as_csv
from engine.text.cost_ratio import ratios_table
from engine.text.preferences import described
from engine.text.workshop import all_answers, ranking_table
from engine.wording import counted
from pages.parts.access import rules
from pages.parts.display import bullets, download, explained, plain, table_downloads
from pages.parts.forms import tied
from pages.parts.layout import ask_before_deleting
from pages.parts.preferences.cards import draw_tree
from pages.parts.workshop.survey import draw_design
from pages.parts.workshop.view import WorkshopView

_PATIENCE_SECONDS = 30
_DROPPED_AFTER = timedelta(minutes=30)  # without an answer
_CAUSES = """
- **A firewall** on this computer may block the port. Allow Python to accept incoming connections.
- **Guest and hospital Wi-Fi** often isolates devices from each other. Put this computer and the phones on one hotspot.
- **The phone is on mobile data,** or either device is on a VPN. Or try another address above, if there is one.
- **If no network will do,** run Weighpoint on a server that everyone can reach, or pass one tablet round.
"""


def draw_arrivals(view: WorkshopView) -> None:
    left, right = st.columns([2, 3], gap="large")
    attendees = view.workshop.attendees()
    with left:
        if link := _link(view):
            _room_check(view, link)
            if parameter := view.workshop.plan.survey.panel_parameter:
                st.caption(plain(f"The panel must add ?{parameter}= and each person's id to the link."))
    with right:
        with st.container(horizontal=True):
            if st.button("Set up a survey"):
                st.session_state["chosen"] = "Change the survey"
                st.rerun()  # a dialog that opened here would close at the next refresh
            if link:
                own = st.context.url.rpartition("/workshop")[0] if st.context.url else _address(view)
                st.link_button("Preview it", f"{own}/answer/{link.token}?preview=1")
        _progress(view, attendees)
        draw_design(view)
        if attendees:
            _people(view, attendees)


def draw_projected(view: WorkshopView) -> None:
    link, phase = view.workshop.link, view.workshop.plan.phase
    if link is None or phase == "finished":
        st.header("The questions are closed. Thank you.")
        _progress(view, view.workshop.attendees())
        return
    left, right = st.columns(2, gap="large", vertical_alignment="center")
    with left:
        _code(view, link)
    with right:
        st.header("Scan the code with your phone's camera" if phase == "open" else "The questions are paused")
        _progress(view, view.workshop.attendees())


def _link(view: WorkshopView) -> Link | None:
    if view.contents.shares.level() == "read":
        st.info("Only those who may edit the study see its link.")
        return None
    if (link := view.workshop.link) is None:
        st.info("The link is closed, so nobody can join or answer.")
        st.button("Open a new link", on_click=view.save, args=(view.workshop.replace_link,))
    return link


def _addresses() -> dict[str, str]:
    if rules.public_url():
        return {rules.public_url(): "the public address"}
    port = st.get_option("server.port")
    return {web_address(host, port): name for host, name in reachable_hosts(rules.listening_on()).items()}


def _address(view: WorkshopView) -> str:
    offered, chosen = _addresses(), view.workshop.plan.address
    return chosen if chosen in offered else next(iter(offered))


def _url(view: WorkshopView, link: Link) -> str:
    return f"{_address(view)}/answer/{link.token}"


def _code(view: WorkshopView, link: Link) -> None:
    url = _url(view, link)
    picture = segno.make(url, error="m").png_data_uri(scale=8, border=3)
    link_to = f'<a href="{escape(url)}" target="_blank">{escape(url)}</a>'
    st.html(f'<div class="qr"><img src="{picture}" alt="The QR code of the link below"><p>{link_to}</p></div>')


def _room_check(view: WorkshopView, link: Link) -> None:
    offered, address = _addresses(), _address(view)
    if len(offered) > 1:
        st.selectbox(
            "The address that the code carries",
            list(offered),
            list(offered).index(address),
            lambda each: f"{each} ({offered[each]})",
            **tied(f"address-{view.workshop.subject}", address, view.workshop.set_address),
        )
    if is_loopback(urlsplit(address).hostname or "") and not rules.public_url():
        is_offline = not is_loopback(rules.listening_on())
        st.warning(
            "**Phones cannot reach this computer.** "
            + (
                "Connect it to the room's network."
                if is_offline
                else "Nothing is lost if you start Weighpoint again with\n\n`--host 0.0.0.0`\n\n"
            )
            + " Until then, the link works in this computer's browser."
        )
    elif link.reached:
        st.success(
            "Room check passed: another device opened the link at "
            f"{time.strftime('%H:%M', time.localtime(link.reached))}."
        )
    else:
        st.info("**Room check:** scan the code with one phone. No other device has opened it yet.")
        since = st.session_state.setdefault(f"waiting-{link.token}", time.monotonic())
        with st.expander("The phone does not arrive?", expanded=time.monotonic() - since > _PATIENCE_SECONDS):
            st.markdown(_CAUSES)
    _code(view, link)


def _answered(view: WorkshopView, attendees: list[Attendee[Any]]) -> list[int]:
    number = view.workshop.plan.round
    return [view.workshop.count(each.rounds[number]) if number in each.rounds else 0 for each in attendees]


def _progress(view: WorkshopView, attendees: list[Attendee[Any]]) -> None:
    wanted, answered = view.workshop.plan.total, _answered(view, [each for each in attendees if each.is_counted])
    if not answered:
        st.subheader("Nobody has joined yet.")
        return
    done = sum(count >= wanted for count in answered)
    st.subheader(f"{counted(len(answered), 'person has', 'people have')} joined, and {done:,} finished.")
    share = sum(min(count, wanted) for count in answered) / (wanted * len(answered))
    st.progress(share, f"{counted(sum(answered), 'answer')} saved")


def _people(view: WorkshopView, attendees: list[Attendee[Any]]) -> None:
    plan, record = view.workshop.plan, _record(view, attendees)
    statuses = record["Status"].value_counts()
    st.markdown(f"Still answering: {statuses.get('answering', 0):,}. Dropped out: {statuses.get('dropped out', 0):,}.")
    table = record[["Name", *(["Role"] if plan.roles else []), "Status", "Answers"]]
    bar = st.column_config.ProgressColumn(format=f"%d of {plan.total}", min_value=0, max_value=plan.total)
    st.dataframe(table, alt="Who has joined, and how far they are", hide_index=True, column_config={"Answers": bar})
    texts = [*plan.survey.earlier_consents, *filter(None, [plan.survey.consent])]
    consents = pd.DataFrame({"Version": map(consent_version, texts), "Text": texts})
    table_downloads("participants", {"Participants": lambda: record, "Consent texts": lambda: consents})


def _record(view: WorkshopView, attendees: list[Attendee[Any]]) -> pd.DataFrame:
    plan, heard, now = view.workshop.plan, view.workshop.last_heard(), datetime.now(UTC)
    rows = []
    for each, count in zip(attendees, _answered(view, attendees), strict=True):
        has_left = plan.is_over or now - heard.get(each.person.id, now) > _DROPPED_AFTER
        status = "finished" if count >= plan.total else "dropped out" if has_left else "answering"
        own = {
            "Name": each.person.name + (" (left out)" if not each.is_counted else ""),
            "Role": each.role,
            "Status": status if plan.survey.admits(each.joining) else "withdrew, or is ineligible",
            "Answers": count,
            "Consent version": each.joining.consent,
            "Joined (UTC)": each.joining.when and f"{each.joining.when:%Y-%m-%d %H:%M:%S}",
        }
        rows.append(
            own
            | {f"{text} (asked)" if text in own else text: answer for text, answer in each.joining.background.items()}
        )
    return pd.DataFrame(rows)


def draw(view: WorkshopView) -> None:
    attendees, by_round = view.results()
    if not attendees:
        st.info("Nobody has joined yet.")
        st.button("Look again")
        return
    by_id = {each.person.id: each for each in attendees}
    left, right = st.columns([9, 11], gap="medium")
    with left:
        attendee = by_id[
            st.selectbox(
                "Participant", list(by_id), format_func=lambda each: by_id[each].person.name, key="participant"
            )
        ]
        _actions(view, attendee)
        _summary(view, attendee)
        st.button(
            "Bring this tab up to date",
            type="tertiary",
            icon=":material/refresh:",
            help="It stays still while you read.",
        )
        _downloads(view, attendees, by_round)
    if attendee.rounds and isinstance(latest := attendee.rounds[max(attendee.rounds)], ElicitationState):
        with right:
            draw_tree(latest)


def _actions(view: WorkshopView, attendee: Attendee[Any]) -> None:
    person, workshop = attendee.person, view.workshop
    with st.container(horizontal=True, gap="xsmall"), explained():
        if st.button("Leave out of the results" if attendee.is_counted else "Count in the results"):
            workshop.set_counted(person, not attendee.is_counted)
            st.rerun()
        if person.name in NOT_IN_THE_ROOM:
            return
        if st.button(
            "Let back in",
            help="For someone who has changed device, or lost their page. Their old device is signed out.",
        ):
            workshop.seats.let_back_in(person)
            st.success(f"They can now open the link on any device, and type **{plain(person.name)}** as their name.")
        if st.button("Erase", type="tertiary"):
            _erase(view, person)


def _summary(view: WorkshopView, attendee: Attendee[Any]) -> None:
    if not attendee.is_counted:
        st.info("Their answers are kept, but left out of the room's results.")
    lines = [f"Role: {attendee.role}"] if attendee.role else []
    for number, state in attendee.rounds.items():
        line = f"Round {number}: {counted(view.workshop.count(state), 'answer')}."
        if not isinstance(state, ElicitationState):
            line += f" Their ratio is {with_interval(state.ratio, rounded)}."
        elif len(state.duels):
            line += f" First for them: {described(state, StoppingRule(state).leading_options(1))[0]}."
            line += " The model foresaw their answers better than chance." * StoppingRule(state).beats_chance()
        lines.append(line)
    st.markdown(bullets(lines) or "No answers yet.")


def _downloads(view: WorkshopView, attendees: list[Attendee[Any]], by_round: dict[int, Any]) -> None:
    rounds = {
        (each.person.name, each.role, number): state
        for each in attendees
        if each.is_counted
        for number, state in each.rounds.items()
    }
    if not rounds:
        return
    if isinstance(view.workshop, PairWorkshop):
        rankings = {f"Ranking, round {number}": partial(ranking_table, group) for number, group in by_round.items()}
        table_downloads("everyone's answers", {"Answers": partial(all_answers, rounds), **rankings})
        if by_round:
            long_table = partial(view.contents.long_table, view.workshop.subject)
            download("Choices, in long format (CSV)", "choices.csv", lambda: as_csv(long_table()))
    else:
        table_downloads("everyone's ratios", {"Ratios": partial(ratios_table, rounds)})


def _erase(view: WorkshopView, person: Person) -> None:
    lost = (
        f"**{plain(person.name)}** will be erased from this study, with their name, role and every answer to any of "
        "its questions. This cannot be undone.\n\n:small[Downloads and exports made earlier still hold them.]"
    )
    ask_before_deleting("Erase this participant?", lost, lambda: view.workshop.seats.erase(person))
