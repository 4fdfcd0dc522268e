"""Starting the server. It answers at once, so that the browser fetches its scripts while the engine is imported."""

import asyncio
import gc
import importlib
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from types import ModuleType
from urllib.parse import urlsplit

from starlette.formparsers import MultiPartParser
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from engine.tables import MAX_BYTES
from pages.parts.access import rules

_IMPORTING = threading.Lock()  # two threads that import the same packages can each get half of one
_LOADED: dict[str, ModuleType] = {}
_FRAME, _SURVEY = "pages.parts.frame", "pages.parts.survey.routes"


def load() -> dict[str, ModuleType]:
    """Import the pages and the engine, or wait for the thread that is doing so."""
    with _IMPORTING:
        if not _LOADED:
            try:
                _LOADED.update({name: importlib.import_module(name) for name in (_FRAME, _SURVEY)})
                gc.freeze()  # or every full collection would walk the libraries, and hold up a click
            finally:
                gc.enable()
    return _LOADED


async def _loaded(name: str) -> ModuleType:
    return (_LOADED or await asyncio.to_thread(load))[name]


async def _watch() -> None:
    await asyncio.gather(rules.watch(), (await _loaded(_FRAME)).watch(), (await _loaded(_SURVEY)).HELPERS.watch())


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    if rules.everyone_signs_in() and not rules.allowed_emails():
        rules.secret()
    # Streamlit holds an upload in memory anyway. Passing it through the disk would only fail when that is full.
    MultiPartParser.spool_max_size = 2 * MAX_BYTES
    watching = asyncio.create_task(_watch())
    yield
    watching.cancel()
    (await _loaded(_SURVEY)).HELPERS.stop()


def routes() -> list[Route]:
    """Give the routes of the participants' pages."""

    def endpoint(name: str) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            return await getattr(await _loaded(_SURVEY), name)(request)

        return respond

    start = f"{urlsplit(rules.public_url()).path}/answer/{{token}}"
    return [
        Route(start, endpoint("answer"), methods=["GET", "POST"]),
        Route(f"{start}/{{row:int}}.jpg", endpoint("picture")),
    ]
