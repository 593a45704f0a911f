"""Packages written on the spot, and the smallest driver that can emit to them."""

import json
import textwrap

import pytest

import hivekit as hk
from hivekit.core.transcript import OPERATOR
from hivekit.host.plugins.hub import Events
from hivekit.host.plugins.manifest import SCHEMA
from hivekit.host.store import open_store

PRELUDE = """\
import json, os, sys
from hivekit.hooks import HostError, call_host, hook_event
payload = json.load(sys.stdin)
event = hook_event(payload)
"""
NOTICE = {"tag": "notice", "user_visible": True, "model_visible": False}


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty plugin home, and a working directory beside it."""
    monkeypatch.setenv("HIVEKIT_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


def package(parent, name="lab", *, files=None, manifest=None, **openagent):
    root = parent / name
    root.mkdir(parents=True, exist_ok=True)
    whole = {"$schema": SCHEMA, "name": name, "extensions": {"openagent": openagent}}
    (root / "plugin.json").write_text(json.dumps(whole | (manifest or {})))
    for path, text in (files or {}).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    return root


def python(source):
    """A script that finds its input in ``payload`` and ``event``."""
    return PRELUDE + textwrap.dedent(source)


def hook_entry(**fields):
    return {"id": "hook", "event": "stop", "command": "main.py"} | fields


def command_entry(**fields):
    entry = {"id": "brief", "label": "Brief", "description": "Brief them", "command": "main.py"}
    return entry | fields


def hook_package(parent, event, source, name="lab", policies=(NOTICE,), **fields):
    entry = hook_entry(event=event, **fields)
    files = {entry["command"]: source}
    return package(parent, name, automation=[entry], message_policies=policies, files=files)


def command_package(parent, source, name="lab", **fields):
    entry = command_entry(**fields)
    return package(parent, name, commands=[entry], files={entry["command"]: source})


class Driver:
    """Emits as a real driver does, with one turn to an execution and no agents."""

    def __init__(self, hooks, store=None):
        self.store = open_store(store)
        self.log = self.store.log("log")
        self.events = Events(hooks, self.store, log=self.log)
        self.life = self.events.lifecycle("run")

    def turn(self, number=1):
        context = self.life.emit("before_model", role_id="ana", turn=number)
        self.life.emit("after_model", role_id="ana", turn=number)
        return context

    def tool(self, name="tally", response="3 votes"):
        call = {"tool_name": name, "tool_use_id": "call-1", "tool_input": {"topic": "oak"}}
        self.life.emit("after_tool", role_id="ana", **call, tool_response=response)

    def post(self, desk, text):
        self.log.append(OPERATOR, text)

    def stop(self, phase="final_completed"):
        return self.life.stop(phase, reopen=lambda text: self.post("main", text))

    def run(self, phase="final_completed"):
        self.turn()
        while self.stop(phase):
            self.turn()
        return self

    def command(self, line):
        return self.events.expand(line, desk="main", post=self.post)

    def rows(self):
        return [row.content for row in self.log.read_after(0)]

    def faults(self):
        return list(self.events.diagnostics()["kind"])


def agreeable(turn):
    """A seat that backs oak, and commits when it may."""
    return "!commit #oak" if turn.phase == "commit" else "!propose #oak It lasts."


def room(hooks, **options):
    seats = dict.fromkeys(("ana", "bo", "cy"), agreeable)
    return hk.Episode("Oak or elm?", seats, hooks=hooks, **options)
