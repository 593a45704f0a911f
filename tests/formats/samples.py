"""Writes a sample of every stored format: python -m tests.formats.samples NEW_FOLDER

Run it once when a format's version changes, and keep the folders of earlier versions as they are.
"""

import sys
from pathlib import Path

import hivekit as hk
from hivekit.scenarios.baselines import Baseline
from tests.support.notebooks import write_notebook

TASK = "Stage the rollout or ship it?"


def backer(turn):
    return "!commit #stage ^2" if turn.phase == "commit" else "!propose #stage It is safer."


def episode(store, id, model):
    seats = {"ana": backer, "bo": backer, "cy": hk.ChatSeat(model)}
    return hk.Episode(TASK, seats, options=["stage", "ship"], store=store, id=id)


def dissenter():
    return hk.ScriptedModel("<think>Hm.</think>!propose #ship It is quicker.")


def workspace(store):
    agents = {"mira": lambda turn: "@pia when do they ship?", "pia": lambda turn: "On Friday."}
    policy = {"referrals": {"enabled": True, "max_hops": 1}}
    return hk.Workspace(agents, {"lab": ["mira", "pia"]}, policy=policy, store=store)


def order(count: int) -> str:
    """Order jars."""
    return f"{count} ordered"


def completion(store):
    def buyer(turn):
        turn.tools.complete_episode(turn.tools.call("order", count=12).text)

    tools = [hk.Tool(order, effect="mutating")]
    return hk.Completion("Buy jars.", {"buyer": buyer}, tools=tools, store=store, id="jars")


def comparison(store=None):
    return hk.compare(hk.simulate(300, seed=1), {"hive": hk.arms.Hive()}, store=store)


def write(folder):
    folder.mkdir()
    with hk.Store(folder / "store.db") as store:
        episode(store, "ended", dissenter()).run()
        episode(store, "open", dissenter()).step()
        workspace(store).post("lab", "Are we on time?")
        completion(store).run()
        results = comparison(store)
    hk.read_history(folder / "store.db").export(folder / "history.jsonl")
    hk.save(hk.EpisodePolicy.for_room(5).replace({"quorum.threshold": 4}), folder / "policy.json")
    hk.save(hk.arms.Hive(participant="sharer"), folder / "hive.json")
    hk.save(hk.arms.Sequential().fit(hk.simulate(200, seed=2)), folder / "sequential.json")
    Baseline.of(results, "hive", "hive").write(folder)


def write_result(folder, scratch):
    source = "import hivekit as hk; hk.record('size', size); hk.expect(size, equals=2)"
    notebook = write_notebook(scratch / "study.ipynb", source, parameters="size = 1")
    run = hk.run_scenario(notebook, {"size": 2}, out=scratch / "out", report=False)
    (folder / "result.json").write_bytes((run.folder / "result.json").read_bytes())


if __name__ == "__main__":
    import tempfile

    write(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as scratch:
        write_result(Path(sys.argv[1]), Path(scratch))
