"""The page's routes, and who may use each."""

import base64
import secrets
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from jinja2 import Environment, PackageLoader
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pulsegate.certificates import is_loopback
from pulsegate.errors import Refused
from pulsegate.gateway.metrics import Metrics
from pulsegate.gateway.requests import parse
from pulsegate.gateway.service import Gateway
from pulsegate.store.audit_export import as_csv
from pulsegate.web import pages, traces, wording
from pulsegate.web.sessions import LIFETIME_S, Session, Sessions, TooManyAttempts

Form = dict[str, str]
Handler = Callable[[Request, Form], Response]

_COOKIE = "pulsegate"
_LONGEST_FORM = 8192
_EXPORTED_ENTRIES = 100_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def build_app(gateway: Gateway) -> Starlette:
    site = _Site(gateway)
    views = {
        "/": pages.devices,
        "/devices/{id}": pages.device,
        "/people": pages.people,
        "/audit": pages.audit,
    }
    return Starlette(
        routes=[
            *(_route(path, site.private(partial(site.show, view))) for path, view in views.items()),
            _route("/audit.csv", site.private(site.export)),
            _route("/act", site.private(site.act), "POST"),
            _route("/sign-out", site.private(site.sign_out), "POST"),
            _route("/sign-in", site.sign_in, "GET", "POST"),
            _route("/metrics", site.metrics),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ]
    )


def _route(path: str, handle: Handler, *methods: str) -> Route:
    async def endpoint(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _LONGEST_FORM:
                return PlainTextResponse("The form is too large.", 413)
        if "%00" in str(request.url) or "\0" in request.url.path:
            return PlainTextResponse("There is no such page.", 404)
        form = dict(parse_qsl(body.decode(errors="replace")))
        try:
            response = await run_in_threadpool(handle, request, form)
        except TooManyAttempts:
            response = PlainTextResponse("Too many attempts. Wait a little.", 429)
        except Refused as refusal:
            response = PlainTextResponse(f"{refusal}.", 404)
        except OSError:
            response = PlainTextResponse("The store is out of reach; see the gateway's log.", 503)
        response.headers.update(_HEADERS)
        return response

    return Route(path, endpoint, methods=methods or ["GET"])


class _Site:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._sessions = Sessions(gateway.store.accounts)
        self._metrics = Metrics(gateway)
        self._scrapers: dict[str, str] = {}  # a session for each right Authorization header
        self._templates = Environment(loader=PackageLoader("pulsegate.web"), autoescape=True)
        self._templates.globals.update(wording=wording, svg=traces)
        self._templates.filters["moment"] = lambda at, form: f"{datetime.fromtimestamp(at):{form}}"

    def private(self, handle: Callable[[Request, Form, Session], Response]) -> Handler:
        def guarded(request: Request, form: Form) -> Response:
            session = self._sessions.find(request.cookies.get(_COOKIE, ""))
            if session is None:
                return RedirectResponse("/sign-in", 303)
            given = form.pop("token", "").encode()
            if request.method == "POST" and not secrets.compare_digest(
                given, session.form_token.encode()
            ):
                return PlainTextResponse("This form is out of date. Load the page again.", 403)
            return handle(request, form, session)

        return guarded

    def show(
        self, view: Callable[..., Any], request: Request, _: Form, session: Session
    ) -> Response:
        query = dict(request.query_params) | request.path_params
        context = view(self._gateway, session, query)
        if "x-refresh" not in request.headers:
            context["notice"], session.notice = session.notice, ""
        return self._render(
            view.__name__, session=session, query=query, here=request.url, **context
        )

    def act(self, request: Request, form: Form, session: Session) -> Response:
        if not session.is_admin:
            return PlainTextResponse("Only an admin may do that.", 403)
        back = form.pop("back", "/")
        try:
            self._gateway.perform(parse(form.pop("action", ""), form), pages.actor_of(session))
        except Refused as refusal:
            session.notice = f"Not done: {refusal}."
        is_ours = back == "/people" or (back.startswith("/devices/") and back[9:].isalnum())
        return RedirectResponse(back if is_ours else "/", 303)

    def export(self, request: Request, _: Form, session: Session) -> Response:
        text = "".join(as_csv(self._gateway.store.audit.read(limit=_EXPORTED_ENTRIES)))
        headers = {"Content-Disposition": 'attachment; filename="audit.csv"'}
        return Response(text, headers=headers, media_type="text/csv")

    def sign_in(self, request: Request, form: Form) -> Response:
        account = None
        if request.method == "POST":
            name, password = form.get("name", ""), form.get("password", "")
            account = self._sessions.check(name, password, _address(request))
        if account is None:
            has_accounts = bool(self._gateway.store.accounts.all())
            notice = "That name and password do not match." if request.method == "POST" else ""
            return self._render("sign_in", has_accounts=has_accounts, notice=notice)
        response = RedirectResponse("/", 303)
        token, secure = self._sessions.begin(account), request.url.scheme == "https"
        response.set_cookie(
            _COOKIE, token, LIFETIME_S, httponly=True, secure=secure, samesite="strict"
        )
        return response

    def sign_out(self, request: Request, _: Form, session: Session) -> Response:
        self._sessions.end(request.cookies[_COOKIE])
        return RedirectResponse("/sign-in", 303)

    def metrics(self, request: Request, _: Form) -> Response:
        """Open while the page is on loopback. Otherwise it takes any account's password."""
        if is_loopback(self._gateway.config.web.host) or self._is_scraper(request):
            return Response(self._metrics.text(), media_type=CONTENT_TYPE_LATEST)
        return Response(status_code=401, headers={"WWW-Authenticate": 'Basic realm="Pulsegate"'})

    def _is_scraper(self, request: Request) -> bool:
        header = request.headers.get("authorization", "")
        if self._sessions.find(self._scrapers.get(header, "")):
            return True
        try:
            name, password = base64.b64decode(header.removeprefix("Basic ")).decode().split(":", 1)
        except ValueError:
            return False
        if account := self._sessions.check(name, password, _address(request)):
            self._scrapers[header] = self._sessions.begin(account)
        return bool(account)

    def _render(self, name: str, **context: Any) -> Response:
        return HTMLResponse(
            self._templates.get_template(f"{name}.html").render(page=name, **context)
        )


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
