"""A scripted model on the loopback interface that speaks the four APIs which the hosts use."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

SHELL_TOOLS = ("Bash", "bash", "run_shell_command", "exec_command")
FAREWELL = "That is all."


class Call(NamedTuple):
    tool: str
    arguments: dict
    namespace: str | None = None


class Model:
    """Plays a script: a generator that yields steps and is sent what the host said in return.

    A step is a shell command, or `(name, arguments)` for a tool of memloop's MCP server.
    """

    def __init__(self):
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def begin(self, script):
        """Start a conversation. `heard` will hold what was new in each of its requests."""
        self._script, self._known, self._step = script, set(), None
        self.heard, self.finished, self.error = [], False, None

    def decide(self, request):
        """The next call, or None to end the turn. Requests without a shell tool are for titles and such."""
        tools = dict(_tools(request.get("tools", [])))
        with self._lock:
            if self.finished or not tools.keys() & SHELL_TOOLS:
                return None
            fresh = [text for text in _strings(request) if text not in self._known]
            self._known.update(fresh)
            self.heard.append("\n".join(fresh))
            try:
                return self._next_call(tools)
            except StopIteration:
                self.finished = True
            except Exception as error:
                self.finished, self.error = True, error
        return None

    def _next_call(self, tools):
        step = self._step or self._script.send(self.heard[-1] if len(self.heard) > 1 else None)
        call = _call(step, tools)
        # Some hosts start the conversation while their MCP servers are still starting.
        self._step = None if call else step
        assert len(self.heard) < 40, f"{step} is not offered among {sorted(tools)}"
        return call or _call("sleep 1", tools)


def _call(step, tools):
    if isinstance(step, str):
        [shell] = tools.keys() & SHELL_TOOLS
        arguments = {"cmd": step} if shell == "exec_command" else {"command": step, "description": "a step"}
        return Call(shell, arguments, tools[shell])
    name, arguments = step
    ours = [tool for tool, space in tools.items() if tool.endswith(name) and "memloop" in f"{space}{tool}"]
    return Call(ours[0], arguments, tools[ours[0]]) if ours else None


def _tools(declarations, namespace=None):
    for declared in declarations:
        if group := declared.get("tools") or declared.get("functionDeclarations"):
            yield from _tools(group, declared.get("name"))
        elif name := declared.get("function", declared).get("name"):
            yield name, namespace


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _anthropic(call, token):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{token}", "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": FAREWELL}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{token}", "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if call else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(call, token):
    if call:
        item = {"type": "function_call", "call_id": f"call_{token}", "name": call.tool}
        item |= {"arguments": json.dumps(call.arguments), "namespace": call.namespace}
    else:
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": FAREWELL}],
        }
    yield {"type": "response.created", "response": {"id": token}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": token}}


def _chat(call, token):
    delta = {"content": FAREWELL}
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{token}", "type": "function", "function": function}]}
    chunk = {"id": token, "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}]}


def _gemini(call, token):
    part = {"functionCall": {"name": call.tool, "args": call.arguments}} if call else {"text": FAREWELL}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield {"responseId": token, "candidates": [candidate]}


_APIS = {
    "/v1/messages": _anthropic,
    "/v1/responses": _responses,
    "/v1/chat/completions": _chat,
    ":streamGenerateContent": _gemini,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = next((api for path, api in _APIS.items() if self.path.partition("?")[0].endswith(path)), None)
        if api is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(self.server.model.decide(request), uuid.uuid4().hex):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if api is _chat:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *arguments):
        """Keep the access log out of the test's output."""
