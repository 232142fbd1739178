"""What the two services share: authenticating callers, reading bodies, and refusing."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated, Any
from urllib.parse import urlsplit

import jwt
from fastapi import Depends, FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from pulsegate.cloud import calls
from pulsegate.cloud.bfv import BadCiphertext
from pulsegate.cloud.calls import CloudRefused
from pulsegate.cloud.state import TLS, State
from pulsegate.hosting import hosted

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]

_LARGEST_BODY = 4 << 20


def new_app(name: str, summary: str) -> FastAPI:
    # The interactive pages would load scripts from elsewhere.
    app = FastAPI(
        title=f"Pulsegate {name}",
        summary=summary,
        version=version("pulsegate"),
        docs_url=None,
        redoc_url=None,
    )

    def refusal(code: str, message: object, status: int) -> JSONResponse:
        return JSONResponse({"code": code, "message": str(message)}, status)

    @app.middleware("http")
    async def bound_size(request: Request, proceed: Any) -> Any:
        length = int(request.headers.get("content-length", 0))
        if length > _LARGEST_BODY or "transfer-encoding" in request.headers:
            return refusal(
                "too_large", f"a body states its length, of at most {_LARGEST_BODY}", 413
            )
        return await proceed(request)

    @app.exception_handler(CloudRefused)
    def refused(_: Request, error: CloudRefused) -> JSONResponse:
        return refusal(error.code, error, error.status)

    @app.exception_handler(BadCiphertext)
    def malformed(_: Request, error: BadCiphertext) -> JSONResponse:
        return refusal("bad_ciphertext", error, 400)

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        fault = error.errors()[0]
        return refusal("bad_request", f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}", 400)

    return app


def caller_of(service: str, state: State) -> Any:
    """A dependency that gives the name of whoever signed the call."""

    def check(token: str, digest: str) -> str:
        try:
            caller = str(jwt.decode(token, options={"verify_signature": False}).get("iss"))
        except (jwt.PyJWTError, RecursionError):
            raise CloudRefused("unauthorized", "the call is not signed", 401) from None
        claims = calls.verify(token, state.key_of(caller), service)
        if claims.get("request") != digest:
            raise CloudRefused("unauthorized", "the signature is for another request", 401)
        state.spend(claims["jti"])
        return caller

    async def authenticate(request: Request, bearer: Bearer) -> str:
        digest = calls.request_digest(request.method, request.url.path, await request.body())
        return await run_in_threadpool(check, bearer.credentials if bearer else "", digest)

    return Depends(authenticate)


@contextmanager
def serving(app: FastAPI, state: State, url: str, bind: str | None = None) -> Iterator[None]:
    address = urlsplit(url)
    with hosted(app, bind or address.hostname or "", address.port or 443, state.folder / TLS):
        yield
