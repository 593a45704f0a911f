"""A plugin that misbehaves costs a diagnostic, and neither the episode nor a stray process."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hivekit as hk
from tests.support.plugins import hook_package, room

pytestmark = pytest.mark.filterwarnings("ignore::hivekit.host.events.HookWarning")

PYTHON = """\
import os, subprocess, sys, time
def note(pid):
    with open("pids", "a") as file:
        print(pid, file=file)
def spawn(**options):
    note(subprocess.Popen(["sleep", "60"], **options).pid)
note(os.getpid())
"""
NODE = """\
import fs from "node:fs";
import children from "node:child_process";
const note = (pid) => fs.appendFileSync("pids", `${pid}\\n`);
function spawn(options) {
  const child = children.spawn("sleep", ["60"], { stdio: "inherit", ...options });
  note(child.pid);
  child.unref();
}
note(process.pid);
"""
MISDEEDS = {
    "hangs": ("timeout", "print('x'); spawn(); time.sleep(60)", "spawn(); for (;;);"),
    "floods": (
        "bad_output",
        "while True: print('x' * 9999)",
        "for (;;) try { fs.writeSync(1, 'x'.repeat(9999)); } catch {}",
    ),
    "fails": ("exit_status", "print('x'); sys.exit(3)", "console.log('x'); process.exit(3);"),
    "dies": ("exit_status", "os.kill(os.getpid(), 9)", "process.kill(process.pid, 'SIGKILL');"),
    "garbles": ("bad_output", r"os.write(1, b'\xff')", "fs.writeSync(1, Buffer.from([255]));"),
    "leaves a child": ("stray_process", "spawn()", "spawn();"),
    "detaches a child": (
        "stray_process",
        "spawn(start_new_session=True)",
        "spawn({ detached: true });",
    ),
}


def survivors():
    alive = []
    for pid in map(int, Path("pids").read_text().split()):
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            continue
        alive.append(pid)
    return alive


def check(tmp_path, kind, source, command):
    seconds = 2 if kind == "timeout" else 30
    root = hook_package(tmp_path, "session_start", source, command=command, timeout_secs=seconds)
    heard = []
    episode, undisturbed = room([root, heard.append]), room(None)
    assert episode.run() == undisturbed.run()
    assert list(episode.turns()["prompt"]) == list(undisturbed.turns()["prompt"])
    assert list(episode.events.diagnostics()["kind"]) == [kind]
    assert heard[0].name == "session_start"
    assert survivors() == []


@pytest.mark.parametrize("misdeed", MISDEEDS)
def test_in_python(tmp_path, misdeed):
    kind, source, _ = MISDEEDS[misdeed]
    check(tmp_path, kind, PYTHON + source, "main.py")


@pytest.mark.slow
@pytest.mark.parametrize("misdeed", MISDEEDS)
def test_in_node(tmp_path, node, misdeed):
    kind, _, source = MISDEEDS[misdeed]
    check(tmp_path, kind, NODE + source, "main.mjs")


def test_a_flood_of_stderr_keeps_its_last_words(tmp_path):
    source = "import sys; sys.exit('x' * 5_000_000 + ' the cause')"
    episode = room(hook_package(tmp_path, "stop", source))
    with pytest.warns(hk.plugins.HookWarning, match="the cause"):
        episode.run()
    assert len(episode.events.diagnostics()["message"][0]) < 5000


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.slow
@pytest.mark.parametrize("signal", [2, 9], ids=["interrupted", "killed"])
def test_a_hook_does_not_outlive_its_host(tmp_path, signal):
    source = PYTHON + "spawn(start_new_session=True); open('ready', 'w'); time.sleep(60)"
    hook_package(tmp_path, "session_start", source, timeout_secs=300)
    code = (
        "import hivekit as hk, signal; signal.signal(2, signal.default_int_handler);"
        "hk.Episode('Oak?', {'ana': str, 'bo': str}, hooks='./lab').run()"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as host:
        try:
            wait_until(Path("ready").exists)
            assert len(survivors()) == 2
        finally:
            host.send_signal(signal)
    wait_until(lambda: not survivors())
