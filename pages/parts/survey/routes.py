"""The participants' addresses, with their guards on where a post comes from, its size and its rate."""

import base64
import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import jinja2
from markupsafe import Markup
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from engine.errors import InputError, StorageError
from engine.storage import Link, Links
from engine.study import PairWorkshop
from engine.system import APP_FOLDER, reachable_hosts
from engine.text.survey import Sentences
from engine.threads import one_thread
from pages.parts import studies
from pages.parts.access import rules
from pages.parts.connection import database
from pages.parts.survey.helpers import Helpers, in_a_thread
from pages.parts.survey.visit import Preview, Screen, Visit

_FOLDER = APP_FOLDER / "assets" / "survey"
_SCRIPT = (_FOLDER / "page.js").read_text(encoding="utf-8")
_STYLE = "".join(path.read_text(encoding="utf-8") for path in (_FOLDER.parent / "cards.css", _FOLDER / "page.css"))
_POLICY = (
    f"default-src 'none'; script-src 'sha256-{base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()}'; "
    "style-src 'unsafe-inline'; img-src 'self' data:; connect-src 'self'; form-action 'self'; frame-ancestors 'self'; "
    "base-uri 'none'"
)
_TEMPLATE = jinja2.Environment(loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True, trim_blocks=True).get_template(
    "page.html", globals={"script": Markup(_SCRIPT), "style": Markup(_STYLE)}
)
_SCOPE = ("type", "method", "scheme", "client", "server", "path", "headers", "query_string", "path_params")
_MOST_BYTES = 8_000
_RIGHT_TO_LEFT = ("ar", "fa", "he", "ur", "ps", "yi", "ckb")
_BY_SCRIPT, _WATCHING = "x-weighpoint-script", "x-weighpoint-watching"
_NOT_OPEN = "It has been closed or replaced, or was mistyped. Scan the code again, or ask the facilitator."


class Allowance:
    """A token bucket for each key."""

    def __init__(self, burst: int, per_second: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._burst, self._per_second, self._clock = burst, per_second, clock
        self._full_at: dict[str, float] = {}
        self._swept = clock()

    def take(self, key: str) -> bool:
        now = self._clock()
        if now - self._swept > 60:
            self._full_at, self._swept = {each: full for each, full in self._full_at.items() if full > now}, now
        full_at = max(self._full_at.get(key, now), now) + 1 / self._per_second
        if is_allowed := full_at - now <= self._burst / self._per_second + 1e-9:
            self._full_at[key] = full_at
        return is_allowed


_PRESSES = Allowance(40, 4)
# A whole hall can share one address, and a cookie costs nothing to make up.
_JOININGS, _REQUESTS = Allowance(2_500, 5), Allowance(10_000, 1_000)


def _warm_up() -> None:
    with one_thread():
        database()


HELPERS = Helpers(_warm_up)


def _is_from_another_site(request: Request) -> bool:
    origin, hosts = request.headers.get("origin"), (request.headers.get("host"), urlsplit(rules.public_url()).netloc)
    is_foreign = origin is not None and (origin.partition("://")[2] or "null") not in hosts
    return is_foreign or request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none")


async def _read_form(request: Request) -> dict[str, str] | None:
    """None if it is too large."""
    body = b""
    async for part in request.stream():
        if len(body := body + part) > _MOST_BYTES:
            return None
    return dict(parse_qsl(body.decode(errors="replace")))


async def answer(request: Request) -> Response:
    browser, address = (
        rules.browser_of(request.cookies.get(rules.COOKIE)),
        request.client.host if request.client else "",
    )
    form: dict[str, str] | None = {}
    if request.method == "POST":
        if _is_from_another_site(request):
            return PlainTextResponse("This form must be sent from its own page.", 403)
        try:
            form = await _read_form(request)
        except ClientDisconnect:
            return Response(status_code=400)
        if form is None:
            return PlainTextResponse("This form is too large.", 413)
    assert form is not None
    is_allowed = _REQUESTS.take(address) and (request.method != "POST" or _PRESSES.take(browser or address))
    if not is_allowed or (form.get("action") == "join" and not _JOININGS.take(address)):
        return PlainTextResponse("That was too fast. Wait a moment, then try again.", 429, {"Retry-After": "2"})
    scope = {name: request.scope[name] for name in _SCOPE}
    if _BY_SCRIPT in request.headers and "preview" not in request.query_params:
        return await HELPERS.run(browser or "", _respond, scope, browser, form)
    return await in_a_thread(_respond, scope, browser, form)  # these may ask who is a facilitator, as only we can tell


@one_thread()
def _respond(scope: dict[str, Any], browser: str | None, form: dict[str, str]) -> Response:
    request, visit = Request(scope), None
    try:
        if (link := _link(request)) is None:
            return _page(request, None, Screen("message", {"title": "This link is not open", "text": _NOT_OPEN}), 404)
        is_preview = "preview" in request.query_params
        if is_preview and not rules.may_pass(request, browser):
            return PlainTextResponse("Sign in as a facilitator first.", 403)
        visit = (Preview if is_preview else Visit)(
            link, studies.contents(link.study_id), browser, request.query_params, form
        )
        if request.method == "POST":
            if (screen := visit.after_the_press()) is None and not (is_preview or _BY_SCRIPT in request.headers):
                return RedirectResponse(
                    f"{link.token}?{request.url.query}".rstrip("?"), 303
                )  # so a reload posts nothing
            return _page(request, visit, screen or visit.screen())
        if _BY_SCRIPT not in request.headers:
            _note_arrival(request, link, browser)
        elif request.headers.get(_WATCHING) == visit.watched:
            return Response(status_code=204, headers={"Cache-Control": "no-store"})
        return _page(request, visit, visit.screen())
    except StorageError as error:
        logging.error("A participant's request failed. %s", error)
        return _page(request, visit, Screen("trouble", {"fields": form}), 503)
    except InputError:  # its question has just been deleted
        return _page(request, None, Screen("message", {"title": "This link is not open", "text": _NOT_OPEN}), 404)


def _link(request: Request) -> Link | None:
    return Links(database()).find(request.path_params["token"].strip().lower())


def _note_arrival(request: Request, link: Link, browser: str | None) -> None:
    """Pass the room check, if this is another device than the facilitator's."""
    if link.reached is None and not rules.may_pass(request, browser):
        client = request.client.host if request.client else None
        if rules.public_url() or (client and client not in reachable_hosts(rules.listening_on())):
            with suppress(StorageError):
                Links(database()).note_reached(link)


def _page(request: Request, visit: Visit | None, screen: Screen, status: int = 200) -> Response:
    plan = vars(visit).get("plan") if visit else None  # after a failure, only if it had been read
    language, is_whole = plan.survey.language if plan else "en", _BY_SCRIPT not in request.headers
    is_sound = visit is not None and status == 200
    html = _TEMPLATE.render(
        screen=screen,
        plan=plan,
        say=Sentences(plan.survey.wording if plan else {}),
        title=visit.title if visit and is_sound else screen.values.get("title", "Weighpoint"),
        language=language,
        direction="rtl" if language.lower().partition("-")[0] in _RIGHT_TO_LEFT else "ltr",
        is_whole=is_whole,
        is_preview=isinstance(visit, Preview),
        is_over=visit and is_sound and visit.is_over,
        is_signed_in=visit and is_sound and is_whole and rules.everyone_signs_in() and rules.pass_holder(visit.browser),
    )
    return HTMLResponse(html, status, {"Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff"})


async def picture(request: Request) -> Response:
    return await run_in_threadpool(_picture, request)


def _picture(request: Request) -> Response:
    with suppress(StorageError, InputError):
        if link := _link(request):
            workshop = studies.contents(link.study_id).workshop(link.subject)
            if isinstance(workshop, PairWorkshop) and (picture := workshop.pictures.get(request.path_params["row"])):
                headers = {"Cache-Control": "private, max-age=86400", "X-Content-Type-Options": "nosniff"}
                return Response(base64.b64decode(picture), headers=headers, media_type="image/jpeg")
    return Response(status_code=404)
