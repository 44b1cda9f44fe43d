"""A model that says what a script tells it to, in the four protocols that the hosts speak.

A script gives the `main` thread and the `subagent` a list of calls each. The model keeps no state:
each call's id holds its place in the script, and a request holds the ids of the calls so far.
"""

import gzip
import json
import re
import uuid
from http.server import BaseHTTPRequestHandler

# The words in a sub-agent's task by which the model knows that thread.
SUBAGENT_TASK = "Look over the refund guide"
LAST_REPLY = "Refunds are now paid once."
INPUT_TOKENS, OUTPUT_TOKENS = 120, 7


def call(tool, arguments, *, namespace=None, until=None):
    """One call in a script. It is made again `until` a request holds that text."""
    return {"tool": tool, "arguments": arguments, "namespace": namespace, "until": until}


def next_call(script, request):
    """The call to make, with its id, or None when the thread has no more."""
    messages = request.get("messages") or request.get("input") or request.get("contents")
    if not request.get("tools") and "additional_tools" not in json.dumps(messages):
        return None  # A request for a title or a summary.
    said = [m for m in messages if m.get("role") == "user" or m.get("type") == "agent_message"]
    thread = "subagent" if SUBAGENT_TASK in json.dumps(said) else "main"
    history, calls = json.dumps(messages), script.get(thread, [])
    place = max(map(int, re.findall(rf"{thread}_(\d+)_[0-9a-f]{{8}}", history)), default=-1)
    if place < 0 or (calls[place]["until"] or "") in history:
        place += 1
    if place == len(calls):
        return None
    return calls[place] | {"id": f"{thread}_{place}_{uuid.uuid4().hex[:8]}"}


def anthropic_messages(call, model):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_REPLY}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{call['id']}", "name": call["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["arguments"])}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def openai_responses(call, model):
    reply = [{"type": "output_text", "text": LAST_REPLY}]
    item = {"type": "message", "role": "assistant", "content": reply}
    if call:
        item = {"call_id": f"call_{call['id']}", "name": call["tool"]}
        item |= {"namespace": call["namespace"]} if call["namespace"] else {}
        if isinstance(call["arguments"], str):
            item |= {"type": "custom_tool_call", "input": call["arguments"]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call["arguments"])}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = sum(usage.values())
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def openai_chat(call, model):
    delta = {"content": LAST_REPLY}
    if call:
        function = {"name": call["tool"], "arguments": json.dumps(call["arguments"])}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{call['id']}", "function": function}]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    yield {"id": uuid.uuid4().hex, "model": model, "choices": [choice], "usage": usage}


def gemini_content(call, model):
    part = {"text": LAST_REPLY}
    if call:
        part = {"functionCall": {"id": call["id"], "name": call["tool"], "args": call["arguments"]}}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS},
    }


ROUTES = {
    "/messages": anthropic_messages,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    ":streamGenerateContent": gemini_content,
}


class Model(BaseHTTPRequestHandler):
    """Its server has the `script`, and a file `requests` that gets each request as a line."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        protocol = next((each for end, each in ROUTES.items() if path.endswith(end)), None)
        if protocol is None:
            return self.send_error(404)
        zipped = self.headers.get("content-encoding") == "gzip"
        request = json.loads(gzip.decompress(body) if zipped else body)
        self.server.requests.write(json.dumps(request).encode() + b"\n")
        stream = ""
        for event in protocol(next_call(self.server.script, request), request.get("model")):
            stream += f"event: {event['type']}\n" if "type" in event else ""
            stream += f"data: {json.dumps(event)}\n\n"
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(stream)))
        self.end_headers()
        return self.wfile.write(stream.encode())

    def log_message(self, *_):
        pass
