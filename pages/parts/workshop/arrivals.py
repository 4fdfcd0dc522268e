"""The QR code, the room check, and how far everyone is."""

import time
from html import escape
from typing import Any
from urllib.parse import urlsplit

import pandas as pd
import segno
import streamlit as st

from engine._addresses import is_loopback, reachable_hosts, web_address
from engine._wording import counted
from engine.study._links import Link
from engine.study._workshop import Attendee
from pages.parts.access import rules
from pages.parts.choices import tied
from pages.parts.workshop.view import View

_PATIENCE_SECONDS = 30
_CAUSES = """
- **A firewall** on this computer may block the port. Allow Python to accept incoming connections.
- **Guest and hospital Wi-Fi** often isolates devices from each other. Put this computer and the phones on one hotspot.
- **The phone is on mobile data,** or either device is on a VPN. Or try another address above, if there is one.
- **If no network will do,** run Weighpoint on a server that everyone can reach, or pass one tablet round.
"""


def draw(view: View) -> None:
    left, right = st.columns([2, 3], gap="large")
    attendees = view.workshop.attendees()
    with left:
        if link := _link(view):
            _room_check(view, link)
    with right:
        _progress(view, attendees)
        if attendees:
            _people(view, attendees)


def draw_projected(view: View) -> None:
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


def _link(view: View) -> Link | None:
    if (link := view.workshop.link) is None:
        st.info("The link is closed, so nobody can join or answer.")
        st.button("Open a new link", on_click=view.workshop.replace_link)
    return link


def _addresses() -> dict[str, str]:
    if rules.public_url():
        return {rules.public_url(): "the public address"}
    port = st.get_option("server.port")
    return {web_address(host, port): name for host, name in reachable_hosts(rules.listening_on()).items()}


def _address(view: View) -> str:
    offered, chosen = _addresses(), view.workshop.plan.address
    return chosen if chosen in offered else next(iter(offered))


def _code(view: View, link: Link) -> None:
    url = f"{_address(view)}/?token={link.token}"
    picture = segno.make(url, error="m").png_data_uri(scale=8, border=3)
    link_to = f'<a href="{escape(url)}" target="_blank">{escape(url)}</a>'
    st.html(f'<div class="qr"><img src="{picture}" alt="The QR code of the link below"><p>{link_to}</p></div>')


def _room_check(view: View, link: Link) -> None:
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


def _answered(view: View, attendees: list[Attendee[Any]]) -> list[int]:
    number = view.workshop.plan.round
    return [view.workshop.count(each.rounds[number]) if number in each.rounds else 0 for each in attendees]


def _progress(view: View, attendees: list[Attendee[Any]]) -> None:
    wanted, answered = view.workshop.plan.questions, _answered(view, [each for each in attendees if each.is_counted])
    if not answered:
        st.subheader("Nobody has joined yet.")
        return
    done = sum(count >= wanted for count in answered)
    st.subheader(f"{counted(len(answered), 'person has', 'people have')} joined, and {done:,} finished.")
    share = sum(min(count, wanted) for count in answered) / (wanted * len(answered))
    st.progress(share, f"{counted(sum(answered), 'answer')} saved")


def _people(view: View, attendees: list[Attendee[Any]]) -> None:
    plan = view.workshop.plan
    table = pd.DataFrame(
        {
            "Name": [each.person.name + " (left out)" * (not each.is_counted) for each in attendees],
            **({"Role": [each.role for each in attendees]} if plan.roles else {}),
            "Answers": _answered(view, attendees),
        }
    )
    bar = st.column_config.ProgressColumn(format=f"%d of {plan.questions}", min_value=0, max_value=plan.questions)
    st.dataframe(table, alt="Who has joined, and how far they are", hide_index=True, column_config={"Answers": bar})
