"""`POST /v1/traces`. As the specification asks, a reply is in the encoding of its request."""

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from thoughtgraph.capture.otlp import wire
from thoughtgraph.capture.otlp.conventions import Export, read_export
from thoughtgraph.errors import InputError, ThoughtgraphError
from thoughtgraph.http.bodies import parsed, read_body
from thoughtgraph.http.callers import sender_of, services_of
from thoughtgraph.http.ingest import store
from thoughtgraph.http.replies import headers_of, status_of

_PROTOBUF = "application/x-protobuf"
_DECODERS = {
    _PROTOBUF: wire.from_protobuf,
    "application/protobuf": wire.from_protobuf,
    "application/json": wire.from_json,
}
# google.rpc.Code for each HTTP status: UNAVAILABLE, RESOURCE_EXHAUSTED, UNAUTHENTICATED,
# PERMISSION_DENIED, and else INVALID_ARGUMENT.
_RPC_CODES = {503: 14, 413: 8, 401: 16, 403: 7}


async def post_spans(request: Request) -> Response:
    services = services_of(request)
    decode = _DECODERS.get(request.headers.get("content-type", "").split(";")[0].strip().lower())
    binary = decode is wire.from_protobuf
    try:
        sender = await sender_of(request)
        if decode is None:
            message = f"Content-Type must be {_PROTOBUF} or application/json"
            raise InputError("http.unsupported", message)
        export = await parsed(
            lambda raw: read_export(decode(raw), services.clock(), services.redactor),
            await read_body(request),
        )
        await store(request, export.events, sender)
    except ThoughtgraphError as error:
        return _failure(error, binary)
    return _success(export, binary)


def _success(export: Export, binary: bool) -> Response:
    if not binary:
        partial = {"rejectedSpans": str(export.rejected), "errorMessage": export.reason}
        return JSONResponse({"partialSuccess": partial} if export.rejected else {})
    reply = ExportTraceServiceResponse()
    if export.rejected:
        reply.partial_success.rejected_spans = export.rejected
        reply.partial_success.error_message = export.reason
    return Response(reply.SerializeToString(), media_type=_PROTOBUF)


def _failure(error: ThoughtgraphError, binary: bool) -> Response:
    status, headers = status_of(error), headers_of(error)
    code = _RPC_CODES.get(status, 3)
    if not binary:
        return JSONResponse({"code": code, "message": error.message}, status, headers)
    # A google.rpc.Status has the same two fields as this message, which saves a dependency.
    fields = ExportTraceServiceResponse().partial_success
    fields.rejected_spans, fields.error_message = code, error.message
    return Response(fields.SerializeToString(), status, headers, media_type=_PROTOBUF)
