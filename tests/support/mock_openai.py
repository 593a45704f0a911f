"""An OpenAI-style chat server on loopback, whose answers and faults a test scripts."""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Step:
    """One HTTP answer. A ``body`` of None never comes."""

    body: str | None
    status: int = 200
    headers: dict = field(default_factory=dict)


def answers(message, finish_reason="stop", usage=(10, 5), **more):
    """``usage`` is (input, output), or the server's whole object. ``more`` goes in the choice."""
    choice = {"index": 0, "message": {"role": "assistant", **message}, **more}
    body = {"id": "mock", "object": "chat.completion", "created": 0, "model": "mock"}
    body["choices"] = [{**choice, "finish_reason": finish_reason}]
    if isinstance(usage, dict):
        body["usage"] = usage
    elif usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return Step(json.dumps(body))


def says(text, **options):
    return answers({"content": text}, **options)


def calls_tools(*calls, text=None):
    """Each call is (name, arguments). Arguments given as text are sent as they are."""
    tool_calls = [
        {
            "id": f"call_{position}_{name}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
            },
        }
        for position, (name, arguments) in enumerate(calls)
    ]
    return answers({"content": text, "tool_calls": tool_calls}, "tool_calls")


def refuses(reason="I can't help with that."):
    return answers({"content": None, "refusal": reason})


def fails(status, message="Something went wrong.", *, retry_after=None, **error):
    """An HTTP error. A ``retry_after`` of 0 asks for the shortest wait that a client honours."""
    headers = {} if retry_after is None else {"Retry-After": str(retry_after or 0.001)}
    return Step(json.dumps({"error": {"message": message, **error}}), status, headers)


def overflows():
    return fails(400, "This model's maximum context length is 4096 tokens.")


def cuts_off():
    return Step(says("!propose #oak").body[:60])


def no_choices():
    return Step(json.dumps({"id": "mock", "object": "chat.completion", "choices": []}))


def drops():
    """Closes the connection part-way through the body."""
    return Step("{", headers={"Content-Length": 100})


def hangs():
    return Step(None)


class MockOpenAI:
    """Answers with ``steps`` in order, then with ``default``. A step may be ``f(body)``."""

    def __init__(self, *steps, default=None):
        self.steps = deque(steps)
        self.default = default or fails(400, "The mock has no more steps.")
        self.requests = []
        self.headers = []
        self.paths = []
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def step_for(self, body, headers, path):
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
            self.paths.append(path)
            step = self.steps.popleft() if self.steps else self.default
        step = step(body) if callable(step) else step
        if step.body is None:
            self._closing.wait()
        return step


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step = self.server.mock.step_for(body, self.headers, self.path)
        payload = (step.body or "").encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(payload)}
        with suppress(ConnectionError):  # The client gave up waiting.
            self.send_response(step.status)
            for name, value in (headers | step.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(payload)

    def log_message(self, *message):
        pass
