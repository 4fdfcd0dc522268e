"""A participant's phone without the browser: it speaks Streamlit's protocol over a real WebSocket."""

import asyncio
import random
import re
import secrets
import time
from contextlib import suppress

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from pages.parts.access.rules import COOKIE

PACE_SECONDS = 5


class Phone:
    def __init__(self, port: int, token: str, number: int) -> None:
        self._url, self._token = f"ws://127.0.0.1:{port}/_stcore/stream", token
        self.cookie, self._random = secrets.token_hex(32), random.Random(number)
        self.acknowledged: dict[int, tuple[str, str, str]] = {}  # by the answer's position
        self.waits: list[float] = []
        self.is_answering = False
        self.faults: list[str] = []

    async def run(self) -> None:
        """Until it is cancelled. It reconnects, as a browser does."""
        await asyncio.sleep(self._random.uniform(0, PACE_SECONDS))
        while True:
            with suppress(OSError, WebSocketException):
                async with connect(
                    self._url, additional_headers={"Cookie": f"{COOKIE}={self.cookie}"}, proxy=None, open_timeout=60
                ) as socket:
                    await self._answer(socket)
            self.is_answering = False
            await asyncio.sleep(self._random.uniform(0.5, 2))

    async def _answer(self, socket: ClientConnection) -> None:
        await self._rerun(socket)
        if "Start" in self._buttons:
            await self._rerun(socket, press="Start")
        if self._saved <= max(self.acknowledged, default=-1):
            self.faults.append("It was taken back to a question that had been acknowledged.")
        self.is_answering = True
        due = time.monotonic() + self._random.uniform(1, PACE_SECONDS)
        watched = time.monotonic()
        while True:
            await asyncio.sleep(min(due, watched + self._watch_seconds) - time.monotonic())
            if time.monotonic() < due:
                watched = time.monotonic()
                await self._rerun(socket, fragment=self._fragment)
                continue
            position, names, label = self._saved, self._names, self._random.choice(["First", "Second"])
            await self._rerun(socket, press=label)
            # From when it was due, so that a slow poll before it counts too.
            self.waits.append(time.monotonic() - due)
            due = max(due + PACE_SECONDS, time.monotonic() + 1)
            if self._saved == position + 1:
                self.acknowledged[position] = names[0], names[1], label.lower()
            else:
                self.faults.append("A press was not counted.")

    async def _rerun(self, socket: ClientConnection, *, press: str = "", fragment: str = "") -> None:
        request = BackMsg()
        request.rerun_script.query_string = f"token={self._token}"
        request.rerun_script.is_auto_rerun = bool(fragment)
        if press:
            button, fragment = self._buttons[press]
            request.rerun_script.widget_states.widgets.add(id=button, trigger_value=True)
        request.rerun_script.fragment_id = fragment
        if not fragment:
            self._buttons: dict[str, tuple[str, str]] = {}  # by label: its id and its fragment's
        await socket.send(request.SerializeToString())
        while True:
            message = ForwardMsg.FromString(await socket.recv(decode=False))
            if message.HasField("script_finished") and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                return
            self._note(message)

    def _note(self, message: ForwardMsg) -> None:
        element = message.delta.new_element
        if message.HasField("auto_rerun"):
            self._fragment, self._watch_seconds = message.auto_rerun.fragment_id, message.auto_rerun.interval
        elif element.HasField("button"):
            self._buttons[element.button.label] = element.button.id, message.delta.fragment_id
        elif element.HasField("progress"):
            self._saved = int(element.progress.text.split()[0])
        elif names := re.findall(r'class="name"[^>]*>([^<]*)<', element.html.body):
            self._names = names
