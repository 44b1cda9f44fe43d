"""An agent that knows nothing of thoughtgraph, and exports spans with the OpenTelemetry SDK.

pip install opentelemetry-sdk opentelemetry-exporter-otlp-proto-http
thoughtgraph serve &
python examples/opentelemetry_agent.py [SERVER]
"""

import json
import sys
import uuid

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

server = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:7734"
provider = TracerProvider(resource=Resource({"service.name": "support-agent"}))
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{server}/v1/traces")))
tracer = provider.get_tracer("example")


def operation(name: str, attributes: dict[str, str]):
    prefixed = {f"gen_ai.{key}": value for key, value in attributes.items()}
    return tracer.start_as_current_span(name, attributes={"gen_ai.operation.name": name} | prefixed)


with operation("invoke_agent", {"conversation.id": str(uuid.uuid4())}):
    with operation("retrieval", {"retrieval.query.text": "refund policy"}) as span:
        found = [{"id": "refunds", "score": 0.9}, {"id": "returns", "score": 0.4}]
        span.set_attribute("gen_ai.retrieval.documents", json.dumps(found))
    for tool in ("lookup_order", "issue_refund"):
        with operation("execute_tool", {"tool.name": tool, "tool.call.arguments": '{"order": 17}'}):
            print(tool)
