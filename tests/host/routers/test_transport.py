import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.core.routing import InvalidProviderResponse
from hivekit.host.routers import HttpTransport, JevRouter, TransportError
from tests.core.routing.fixture import routing_request
from tests.core.routing.test_jev import Service

KEY = "sk-test-4711"


@contextmanager
def service(*troubles):
    """A loopback service that first answers with each (status, body), and then properly."""
    script, received, closing = list(troubles), [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append((self.path, self.headers["Authorization"], request))
            reply = Service("otto", {"otto": 0.9, "mira": 0.1}).reply(request["questions"])
            status, body = script.pop(0) if script else (200, json.dumps({**reply, "id": "new"}))
            if status == "hang":
                closing.wait()
                return
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1/evaluate", received
        finally:
            closing.set()
            server.shutdown()


def evaluate(url, **options):
    return JevRouter(HttpTransport(url, api_key=KEY, **options)).evaluate(routing_request())


def test_a_ladder_routes_through_the_service():
    with service() as (url, received):
        ladder = hk.Ladder(["mira", "otto"], router=JevRouter(HttpTransport(url, api_key=KEY)))
        assert ladder.respond("Héllo").responder_id == "otto"
    ((path, authorization, request),) = received
    assert (path, authorization) == ("/v1/evaluate", f"Bearer {KEY}")
    assert request["state"]["message"] == "Héllo"
    assert request["questions"]["high_impact"].keys() == {"type", "instructions"}
    assert KEY not in repr(ladder) + repr(vars(ladder.router.transport))


def test_overload_is_retried_until_the_retries_are_spent():
    with service((429, ""), (529, "")) as (url, received):
        assert (evaluate(url).primary_responder, len(received)) == ("otto", 3)
    with service((429, ""), (429, "")) as (url, _), pytest.raises(TransportError, match="429"):
        evaluate(url, retries=1)


@pytest.mark.parametrize("status", [302, 401, 500, 503])
def test_nothing_else_is_retried_or_followed_and_the_key_is_not_quoted(status):
    with service((status, f"bad key {KEY}")) as (url, received):
        with pytest.raises(TransportError, match=r"bad key \[key\]") as raised:
            evaluate(url)
        assert (raised.value.status, len(received)) == (status, 1)


@pytest.mark.parametrize(
    "body", ["<html>", "[]", '{"model": "m", "answers": {"x": {"type": "y"}}}']
)
def test_a_malformed_body(body):
    with service((200, body)) as (url, _), pytest.raises(InvalidProviderResponse):
        evaluate(url)


def test_a_silent_service_times_out():
    with service(("hang", "")) as (url, _), pytest.raises(TransportError, match="timed out"):
        evaluate(url, timeout=0.05)


@pytest.mark.parametrize("url", ["", "127.0.0.1:1/v1", "file:///answers.json"])
def test_the_address_must_be_http(url):
    with pytest.raises(InputError, match="url"):
        HttpTransport(url)
