import io
import json

import pytest

from hivekit import tasks
from hivekit.host.tasks.states import TAGS
from tests.host.tasks.work import ENVELOPE, ID, NEW_YEAR, note, until_killed
from tests.support.notebooks import hivekit


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def run(history):
    def run(line, registry=None, writer=io.StringIO):
        output = writer()
        code = tasks.task_command(line, registry, history, output).exit_code
        return code, output.getvalue().splitlines()

    return run


def add_task(history, id=ID, status="killed", ms=250, **meta):
    history.append({"type": "spawn", "task_id": id, "ts": NEW_YEAR, "meta": meta})
    if status:
        history.append({"type": "complete", "task_id": id, "status": status, "ts": NEW_YEAR + ms})


def test_the_table(history, run):
    assert run("LIST") == (0, ["No tasks."])
    add_task(history, "tsk_00000001", "completed", 999, agent="a", agent_name="b")
    add_task(history, "tsk_00000002", "error", 42_900, agent_name="b" * 30)
    add_task(history, "tsk_00000003", "killed", 187_000, subagent_type="c" * 31)
    add_task(history, "tsk_00000004", "cancelled", 7_559_000)
    add_task(history, "tsk_00000005", "rejected_limit", agent="x\n\x1b[2Jy")
    assert run("list")[1] == [
        "ID                  STATUS      DURATION    AGENT",
        "tsk_00000001        [OK]        0s          a",
        "tsk_00000002        [ERR]       42s         " + "b" * 30,
        "tsk_00000003        [KIL]       3m7s        " + "c" * 29 + "…",
        "tsk_00000004        [CAN]       2h5m        <unknown>",
        "tsk_00000005        [LIM]       0s          x [2Jy",
    ]
    assert [TAGS[s] for s in ("running", "killed_on_disconnect", "passthrough")] == [
        "[RUN]",
        "[DIS]",
        "[PTH]",
    ]


@pytest.mark.parametrize(
    ("flags", "count"),
    [
        ("--status=killed", 1),
        ("--status error", 1),
        ("--agent=SCO", 2),
        ('--agent="old sc"', 1),
        ("--agent=old --status=error", 0),
        ("--since=2026-01-01T00:00:00Z", 2),
        ("--since=2026-01-01T00:00:00.001Z", 0),
        ("--since=2026-01-01T01:00+01:00", 2),
        ("--since=99999.5d", 2),
        ("--since=1.5s", 0),
    ],
)
def test_filters(history, run, flags, count):
    add_task(history, agent="Old scout")
    history.append(ENVELOPE)
    code, lines = run(f"list {flags}")
    assert (code, len(lines) - 1) == (0, count)


def test_colour_needs_a_terminal_and_can_be_turned_off(history, run, monkeypatch):
    add_task(history)
    monkeypatch.setenv("NO_COLOR", "")
    assert "\x1b[" in run("list", writer=Terminal)[1][1]
    assert run("list --no-color", writer=Terminal) == run("list")
    monkeypatch.setenv("NO_COLOR", "1")
    assert run("list", writer=Terminal) == run("list")


def test_show(history, registry, run):
    history.append(ENVELOPE)
    code, (*lines, meta) = run("show tsk_envelope1")
    assert (code, json.loads(meta.removeprefix("meta:"))["strategy_used"]) == (0, "native")
    assert lines == [
        "id:        tsk_envelope1",
        "status:    [ERR] error",
        "agent:     scout",
        "started:   2026-01-01T00:00:00.000Z",
        "completed: 2026-01-01T00:03:07.900Z",
        "duration:  3m7s",
        "error:     lost",
        "stack:     Error: lost at run",
    ]
    task = registry.spawn(lambda signal, progress: {"n": 0})
    task.wait()
    assert run(f"show {task.id}", registry) == run(f"show {task.id}")
    assert run(f"show {task.id}")[1][-1] == 'result:    {"n": 0}'


def test_kill(registry, run):
    task = registry.spawn(until_killed)
    code, (line,) = run(f"kill {task.id}")
    assert (code, task.status) == (1, "running") and "belongs to another process" in line
    assert run(f"kill {task.id}", registry) == (0, [f"Killed {task.id}."])
    assert run(f"kill {task.id}", registry)[1][0].endswith("had already ended as killed.")


def test_logs(history, run):
    add_task(history, status=None)
    history.append(note(1, message="half"))
    history.append(note(2) | {"type": "transition", "from": "running", "to": "killed"})
    history.append({"type": "complete", "task_id": ID, "status": "killed", "ts": 1767225600250})
    history.append(ENVELOPE)
    lines = [
        f"2026-01-01T00:00:00.000Z {ID} spawn",
        f"2026-01-01T00:00:00.001Z {ID} progress half",
        f"2026-01-01T00:00:00.002Z {ID} transition running -> killed",
        "2026-01-01T00:00:00.250Z tsk_Qm7Lp2Xv9Rtb complete killed",
    ]
    assert run(f"logs {ID}") == run(f"logs {ID} --tail=0") == (0, lines)
    assert run(f"logs --tail=1 {ID}") == (0, lines[-1:])
    assert run("logs tsk_envelope1")[1] == ["2026-01-01T00:03:07.900Z tsk_envelope1 envelope error"]
    assert run("logs tsk_unknown12") == (0, [])


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("", 0, ["Usage"]),
        ("Help", 0, ["Usage"]),
        *((name, 1, ["Usage"]) for name in ("show", "kill", "logs")),
        *((f"{name} {ID}", 1, ["not found"]) for name in ("show", "kill")),
        ("stop", 2, ["'stop'"]),
        ("list --status=x --agent= --since=5w --wide", 2, ["'x'", "--agent", "'5w'", "--wide"]),
        (f"logs {ID} --tail=-1", 2, ["--tail"]),
        (f"kill {ID} --tail=1 other", 2, ["--tail", "'other'"]),
    ],
)
def test_misuse(run, line, code, said):
    exit_code, lines = run(line)
    assert exit_code == code
    assert all(word in text for word, text in zip(said, lines[: len(said)], strict=True))


@pytest.mark.slow
def test_the_command_line_reads_the_history_of_another_process(history):
    task = tasks.current().registry.spawn(until_killed, {"agent": "grid"})
    assert task.id in hivekit("task", "list", "--status=running", "--agent", "GR").stdout
    killing = hivekit("task", "kill", task.id)
    assert (killing.returncode, task.status) == (1, "running")
    assert "another process" in killing.stdout
    history.append(ENVELOPE)
    assert "scout" in hivekit("task", "show", "tsk_envelope1", "--history", history.path).stdout
    assert hivekit("task", "logs", task.id, "--tail=x").returncode == 2
