"""A participant's phone without the browser: it sends the requests that the page's script does."""

import asyncio
import html
import random
import re
import secrets
import time
from urllib.parse import urlencode

from pages.parts.access.rules import COOKIE


class Phone:
    def __init__(self, ports: list[int], token: str, number: int, pace: float) -> None:
        self._ports, self._path, self._pace = ports, f"/answer/{token}", pace
        self.cookie, self._random = secrets.token_hex(32), random.Random(number)
        self.acknowledged: dict[int, tuple[str, str, str]] = {}  # by the answer's position
        self.waits: list[float] = []
        self.joined: float | None = None
        self.faults: list[str] = []

    async def run(self, arrival: float) -> None:
        """Arrive within so many seconds, and answer until cancelled."""
        await asyncio.sleep(self._random.uniform(0, arrival))
        await self._send(None)
        page = await self._send({"action": "join"})
        self.joined = time.monotonic()
        due = self.joined + self._random.uniform(0.5, 1.5) * self._pace
        while True:
            await asyncio.sleep(due - time.monotonic())
            fields = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page))
            first, second = map(html.unescape, re.findall(r'class="name"[^>]*>([^<]*)<', page))
            position, verdict = int(fields["mark"].partition("-")[0]), self._random.choice(["first", "second"])
            page = await self._send(fields | {"action": verdict})
            self.waits.append(time.monotonic() - due)
            due = max(due + self._pace, time.monotonic() + 1)
            if f'<progress value="{position + 1}"' in page and 'role="alert"' not in page:
                self.acknowledged[position] = first, second, verdict
            else:
                self.faults.append("A press was not counted.")

    async def _send(self, form: dict[str, str] | None) -> str:
        """Try any of the servers until one answers, as the page does behind a load balancer."""
        body = urlencode(form or {})
        head = (
            f"{'POST' if form else 'GET'} {self._path} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n"
            f"Cookie: {COOKIE}={self.cookie}\r\nContent-Length: {len(body)}\r\n"
        ) + "X-Weighpoint-Script: 1\r\n" * bool(form)
        while True:
            try:
                reader, writer = await asyncio.open_connection("127.0.0.1", self._random.choice(self._ports))
                try:
                    writer.write(f"{head}\r\n{body}".encode())
                    reply = (await reader.read()).decode()
                finally:
                    writer.close()
            except OSError:
                reply = ""
            if reply.startswith("HTTP/1.1 200") and "</main>" in reply:
                return reply
            await asyncio.sleep(self._random.uniform(0.25, 1))
