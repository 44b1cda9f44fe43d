"""Errors as HTTP replies."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from thoughtgraph.errors import (
    ForbiddenError,
    NotFoundError,
    StorageError,
    ThoughtgraphError,
    TooLargeError,
    UnauthenticatedError,
)
from thoughtgraph.text.redact import storable


def status_of(error: ThoughtgraphError) -> int:
    if isinstance(error, StorageError):
        return 503
    if isinstance(error, TooLargeError):
        return 413
    if isinstance(error, UnauthenticatedError | ForbiddenError):
        return 401 if isinstance(error, UnauthenticatedError) else 403
    if isinstance(error, NotFoundError):
        return 404
    return {"http.unsupported": 415, "http.slow": 408}.get(error.code, 400)


def headers_of(error: ThoughtgraphError) -> dict[str, str]:
    return {
        503: {"Retry-After": "1"},
        408: {"Connection": "close"},
        401: {"WWW-Authenticate": "Bearer"},
    }.get(status_of(error), {})


async def error_reply(request: Request, error: Exception) -> Response:
    if not isinstance(error, ThoughtgraphError):
        return Response(status_code=400)  # The sender hung up.
    message = storable(f"{error.message} {error.remedy}".strip())
    # CSTP's clients read `detail`.
    return JSONResponse(
        {"error": error.code, "message": message, "detail": message},
        status_of(error),
        headers_of(error),
    )
