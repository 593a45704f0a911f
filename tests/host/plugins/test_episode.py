import asyncio
import subprocess
import sys
from collections import Counter

import pytest

import hivekit as hk
from tests.support.plugins import agreeable, hook_package, python, room

ALWAYS = python("""
    try:
        call_host("agent.wake", conv_id=event["conversation_id"], text="Again.")
    except HostError:
        pass
""")
BUDGET_OF_TWO = """\
import fs from "node:fs";
const { event } = JSON.parse(fs.readFileSync(0, "utf8"));
const file = `${process.env.PLUGIN_DATA}/woken.json`;
const woken = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : [];
if (event.phase === "final_completed" && woken.length < 2 && !woken.includes(event.execution_id)) {
  fs.writeFileSync(file, JSON.stringify([...woken, event.execution_id]));
  const request = { convId: event.conversation_id, branchId: event.branch_id, text: "Again." };
  const response = await fetch(process.env.OPENAGENT_PLUGIN_HOST_URL, {
    method: "POST",
    headers: { authorization: `Bearer ${process.env.OPENAGENT_PLUGIN_HOST_TOKEN}` },
    body: JSON.stringify({ operation: "agent.wake", args: { request } }),
  });
  if (!(await response.json()).result.accepted) process.exit(1);
}
"""


def wakes_in(episode):
    return episode.transcript().to_frame().query("author == 'operator'")["content"].tolist()[1:]


def always(event):
    if event.name == "stop":
        event.wake("Again.")


def test_the_events_of_an_episode():
    heard = []
    episode = room(heard.append)
    episode.run()
    episode.run()
    names = [event.name for event in heard]
    assert names[:2] + names[-2:] == ["session_start", "user_prompt_submit", "stop", "session_end"]
    turns = list(enumerate(episode.turns()["seat"], 1))
    for name in ("before_model", "after_model"):
        assert sorted((e.turn, e.role_id) for e in heard if e.name == name) == turns
    assert len(heard) == 4 + 2 * len(turns)
    assert {event.run_id for event in heard} == {episode.id}


def test_a_node_stop_hook_with_a_budget_of_two_gives_three_executions(tmp_path, node):
    heard = []
    episode = room([hook_package(tmp_path, "stop", BUDGET_OF_TWO, command="a.mjs"), heard.append])
    assert episode.run().step == "converged"
    counts = Counter(event.name for event in heard)
    assert (counts["session_start"], counts["stop"], counts["session_end"]) == (1, 3, 1)
    assert len({event.execution_id for event in heard}) == 3
    assert wakes_in(episode) == ["Again."] * 2
    assert episode.events.diagnostics().empty


def test_the_bridge_answers_while_an_event_loop_is_blocked_or_awaiting(tmp_path):
    hooks = hk.plugins.HookSet(hook_package(tmp_path, "stop", ALWAYS), max_continuations=1)
    blocking, awaited = room(hooks), room(hooks)

    async def cell():
        blocking.run()
        await awaited.arun()

    asyncio.run(cell())
    assert wakes_in(blocking) == wakes_in(awaited) == ["Again."]


def test_the_count_survives_a_new_object_at_every_step(tmp_path):
    hooks = hk.plugins.HookSet(always, max_continuations=3)
    unbroken = room(hooks)
    unbroken.run()
    while (episode := room(hooks, store=tmp_path / "runs.db", id="oak")).outcome is None:
        episode.step()
    assert wakes_in(episode) == ["Again."] * 3
    assert list(episode.turns()["prompt"]) == list(unbroken.turns()["prompt"])


WORKER = """
import os, sys
import hivekit as hk
from tests.support.plugins import room

def die(event):
    if event.name == sys.argv[1]:
        os.kill(os.getpid(), 9)

room(hk.plugins.HookSet("./lab", die, max_continuations=3), store="runs.db", id="oak").run()
"""


@pytest.mark.slow
def test_an_always_continuing_plugin_ends_at_the_limit_across_kills(tmp_path, request, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    hook_package(tmp_path, "stop", ALWAYS)
    moments = ("stop", "stop", "before_model", "stop", "session_end", "never")
    codes = [subprocess.run([sys.executable, "-c", WORKER, m]).returncode for m in moments]
    assert codes == [-9] * 5 + [0]
    episode = hk.Episode.open("runs.db", "oak")
    assert wakes_in(episode) == ["Again."] * 3
    assert list(episode.events.wakes()["status"])[-1] == "budget_exhausted"


def test_a_cancelled_episode_is_not_revived_until_a_person_runs_it():
    def cancel(event):
        if (event.name, event.turn) == ("after_model", 1):
            event.cancel()

    episode = room(hk.plugins.HookSet(always, cancel, max_continuations=1))
    assert episode.run().step == "cancelled"
    assert (wakes_in(episode), list(episode.events.wakes()["status"])) == ([], ["cancelled"])
    assert episode.run().step == "converged"


def test_a_failed_episode_is_not_woken():
    episode = hk.Episode("Oak?", {"ana": agreeable, "bo": lambda turn: 1 / 0}, hooks=always)
    assert episode.run().step == "error"
    assert list(episode.events.wakes()["status"]) == ["failed"]


def test_a_notice_changes_no_prompt_and_context_changes_one():
    def hook(event):
        if event.name == "after_model":
            event.notice("Quorum is thin")
        return "Mind the price." if (event.name, event.turn) == ("before_model", 2) else None

    episode, plain = room(hook), room(None)
    assert episode.run() == plain.run()
    prompts = zip(episode.turns()["prompt"], plain.turns()["prompt"], strict=True)
    (changed,) = [prompt for prompt, unhooked in prompts if prompt != unhooked]
    assert "Mind the price." in changed
    assert "Quorum is thin" not in changed
    assert len(episode.events.notices()) == len(episode.turns())
    assert episode.transcript().to_frame().equals(plain.transcript().to_frame())


def test_the_example_asks_twice_for_dissent_and_cleans_up(home):
    assert hk.plugins.validate(hk.plugins.example()).diagnostics == ()
    episode = room(hk.plugins.example())
    assert episode.run().topic == "oak"
    assert len(wakes_in(episode)) == 2
    assert episode.events.diagnostics().empty
    assert list((home / "plugin-data" / "minutes").glob("*.txt")) == []


def test_cancelling_an_awaited_run_still_gives_slow_hooks_their_stop_round(tmp_path):
    source = python("import time; time.sleep(0.2); open('phase', 'w').write(event['phase'])")

    async def cell():
        asked, closed, loop = asyncio.Event(), asyncio.Event(), asyncio.get_running_loop()

        async def stuck(turn):
            asked.set()
            await asyncio.Event().wait()

        def on_close(event):
            if event.name == "session_end":
                loop.call_soon_threadsafe(closed.set)

        hooks = [hook_package(tmp_path, "stop", source), on_close]
        running = asyncio.create_task(
            hk.Episode("Oak?", {"a": stuck, "b": stuck}, hooks=hooks).arun()
        )
        await asked.wait()
        running.cancel()
        await asyncio.wait_for(closed.wait(), 60)

    asyncio.run(cell())
    assert (tmp_path / "phase").read_text() == "final_cancelled"
