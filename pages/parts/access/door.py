"""What must happen outside a page's script: giving each browser its cookie, and guarding and compressing files."""

from urllib.parse import quote, urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from pages.parts.access import rules

_FOR_FACILITATORS = ("/media/", "/_stcore/upload_file/", "/_stcore/metrics")
_COOKIE_DAYS = 90


class Door:
    def __init__(self, app: ASGIApp) -> None:
        self._app, self._compressing = (
            app,
            GZipMiddleware(app, compresslevel=4),
        )  # Streamlit sends its scripts as they are

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        browser = rules.browser_of(request.cookies.get(rules.COOKIE))
        if scope["type"] == "websocket":
            needs_login = await run_in_threadpool(rules.needs_login, request)
            MutableHeaders(scope=scope)[rules.LOGIN_HEADER] = "yes" if needs_login else "no"  # replaces the client's
            with rules.open_socket(send, browser):
                return await (self._app if _is_own_page(request) else WebSocketClose(1008))(scope, receive, send)
        if _is_guarded(request) and not await run_in_threadpool(rules.may_pass, request, browser):
            return await PlainTextResponse("Sign in as a facilitator first.", 403)(scope, receive, send)

        if "/answer/" not in scope["path"] and (redirect := _older_link(request)):
            return await redirect(scope, receive, send)

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                _add_headers(MutableHeaders(scope=message), is_known=browser is not None, is_tls=_is_tls(request))
            await send(message)

        return await (self._compressing if "/static/" in scope["path"] else self._app)(scope, receive, send_with_cookie)


def _is_own_page(request: HTTPConnection) -> bool:
    """Streamlit would judge any other origin by asking an outside service for this computer's address."""
    origin = request.headers.get("origin")
    return origin is None or urlsplit(origin).netloc == request.headers.get("host")


def _is_guarded(request: HTTPConnection) -> bool:
    path = request.scope["path"].removeprefix(urlsplit(rules.public_url()).path)
    return path.startswith(_FOR_FACILITATORS)


def _older_link(request: HTTPConnection) -> Response | None:
    """Send a link of the form /?token=… on to the participants' page, with whatever a panel has added to it."""
    if not (token := request.query_params.get("token")):
        return None
    rest = urlencode([(name, value) for name, value in request.query_params.multi_items() if name != "token"])
    return RedirectResponse(f"{urlsplit(rules.public_url()).path}/answer/{quote(token, safe='')}?{rest}".rstrip("?"))


def _is_tls(request: HTTPConnection) -> bool:
    return request.scope["scheme"] == "https"


def _add_headers(headers: MutableHeaders, *, is_known: bool, is_tls: bool) -> None:
    if not headers.get("content-type", "").startswith("text/html"):
        return
    headers["Cache-Control"] = "no-store"  # a shared cache must not give two phones one cookie
    headers["Referrer-Policy"] = "same-origin"
    if not is_known:
        lasting = f"Max-Age={_COOKIE_DAYS * 86400}; Path=/; HttpOnly; SameSite=Lax{'; Secure' if is_tls else ''}"
        headers.append("Set-Cookie", f"{rules.COOKIE}={rules.new_cookie()}; {lasting}")
