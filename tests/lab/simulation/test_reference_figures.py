"""The reference system's published figures: counts exactly, and the rest to the last digit."""

from functools import cache

import pytest

import hivekit as hk
from hivekit.lab.arms import Bayes, Borda, Hive, Mean, RandomResponder, Runoff, Vote
from tests.support.reference import hive_plus, variant

simulate = cache(hk.simulate)
slow = pytest.mark.slow


def decide(rooms, arm, engine="auto"):
    return hk.compare(rooms, {"arm": arm}, engine=engine, progress=False).to_frame()


def percent(flags):
    return 100 * flags.sum() / len(flags)


def to_digits(figure, places=1):
    """Equal to whatever rounds to ``figure``."""
    return pytest.approx(figure, abs=0.5 * 10**-places + 1e-9)


HEADLINE = {
    # correct, decided %, turns, rounds (None: as turns), deadlocked, exhausted
    "hive": (3663, 89.7, 6.16, None, 514, 0),
    "hive+": (4104, 99.4, 6.75, None, 0, 29),
    "threshold 2": (3663, 89.7, 6.16, None, 514, 0),
    "threshold 5": (2758, 58.2, 12.08, None, 0, 2092),
    "open": (2901, 100, 5.30, None, 0, 0),
    "blind": (4104, 99.4, 6.75, 3.75, 0, 29),
    "wide": (3853, 89.5, 7.64, 3.38, 424, 99),
    "ref": (3750, 88.6, 8.99, None, 0, 570),
    "ev": (2796, 60.8, 10.29, None, 0, 1961),
    "EF": (3765, 93.0, 11.49, None, 0, 350),
}


@pytest.mark.parametrize(
    ("name", "engine"),
    [
        *((name, "compiled") for name in HEADLINE),
        *(pytest.param(name, "readable", marks=slow) for name in ("hive", "hive+", "wide", "ev")),
    ],
)
def test_headline_arms(name, engine):
    correct, decided, turns, rounds, deadlocked, exhausted = HEADLINE[name]
    arm = variant(evidence_first=True) if name == "EF" else variant(name)
    rows = decide(simulate(5000), arm, engine)
    assert rows.correct.sum() == correct
    assert percent(rows.outcome == "converged") == to_digits(decided)
    assert rows.calls.mean() == to_digits(turns, 2)
    assert rows.rounds.mean() == to_digits(rounds or turns, 2)
    assert (rows.outcome == "deadlocked").sum() == deadlocked
    assert (rows.outcome == "exhausted").sum() == exhausted


@pytest.mark.parametrize("engine", ["auto", "readable"])
@pytest.mark.parametrize(
    ("arm", "correct", "calls"), [(RandomResponder(), 2880, 1), (Vote(), 3926, 5)]
)
def test_headline_baselines(arm, correct, calls, engine):
    rows = decide(simulate(5000), arm, engine)
    assert (rows.correct.sum(), set(rows.calls), set(rows.rounds)) == (correct, {calls}, {1})


@pytest.mark.parametrize(
    ("members", "correct", "turns", "exhausted"),
    [
        (3, [1146, 1368, 1432], 4.42, 5),
        (4, [1146, 1485, 1537], 6.68, 108),
        (5, [1153, 1575, 1630], 6.79, 14),
        (6, [1143, 1643, 1668], 9.04, 88),
        (8, [1168, 1746, 1773], 11.32, 63),
    ],
)
def test_desk_sizes(members, correct, turns, exhausted):
    rooms = simulate(2000, members=members)
    tables = [decide(rooms, arm) for arm in (RandomResponder(), Vote(), variant(members=members))]
    assert [rows.correct.sum() for rows in tables] == correct
    assert tables[-1].calls.mean() == to_digits(turns, 2)
    assert (tables[-1].outcome == "exhausted").sum() == exhausted


@pytest.mark.parametrize(("budget", "figure"), [(12, 63.1), (16, 82.9), (20, 86.3), (24, 87.7)])
def test_budgets(budget, figure):
    rows = decide(simulate(1500, members=8), Hive(hive_plus(8).replace(turn_budget=budget)))
    assert percent(rows.correct) == to_digits(figure)


@pytest.mark.parametrize(("noise", "figure"), [(30, 100), (60, 95.6), (90, 78.8), (120, 68.4)])
def test_noise(noise, figure):
    assert percent(decide(simulate(500, noise=noise), variant()).correct) == to_digits(figure)


@pytest.mark.parametrize(
    ("shape", "figures"), [("hidden", [35.1, 15.0]), ("specialists", [52.6, 71.1])]
)
def test_baselines_on_other_shapes(shape, figures):
    for arm, figure in zip((RandomResponder(), Vote()), figures, strict=True):
        assert percent(decide(simulate(5000, shape=shape), arm).correct) == to_digits(figure)


OTHER_SHAPES = {
    ("hidden", False): [15.3, 15.3, 15.4, 15.4, 15.3, 12.7],
    ("hidden", True): [66.3, 65.8, 66.8, 66.6, 53.3, 26.0],
    ("specialists", False): [74.2, 74.2, 74.3, 74.3],
    ("specialists", True): [67.6, 68.0, 67.2, 68.1],
}


@pytest.mark.parametrize(
    ("shape", "evidence_first", "name", "figure"),
    [
        # A directory needs the readable engine.
        pytest.param(*kind, name, figure, marks=[slow] if "dir" in name else [])
        for kind, figures in OTHER_SHAPES.items()
        for name, figure in zip(
            ("hive+", "dir", "defer", "dir+defer", "ref", "ev"), figures, strict=False
        )
    ],
)
def test_other_shapes(shape, evidence_first, name, figure):
    rows = decide(simulate(5000, shape=shape), variant(name, evidence_first=evidence_first))
    assert percent(rows.correct) == to_digits(figure)


@pytest.mark.parametrize(("members", "figure"), [(3, 31.3), (5, 16.0), (8, 8.7), (16, 1.0)])
def test_a_hidden_profile_gets_harder_with_size(members, figure):
    rows = decide(simulate(1000, shape="hidden", members=members), variant(members=members))
    assert percent(rows.correct) == to_digits(figure)


CONTROLS = {
    "vote": Vote(),
    "hive+": variant(),
    "runoff": Runoff(),
    "borda": Borda(),
    "mean": Mean(),
    "bayes": Bayes(),
}


def test_fair_controls():
    summary = hk.compare(simulate(5000), CONTROLS, progress=False).summary()
    assert list(100 * summary.accuracy) == to_digits([78.5, 82.1, 82.1, 85.0, 91.6, 97.5])


@slow
def test_fair_controls_on_a_million_rooms():
    summary = hk.compare(hk.simulate(1_000_000), CONTROLS, progress=False).summary()
    assert list(100 * summary.accuracy) == to_digits([78.4, 81.7, 81.8, 84.1, 91.5, 97.6])
    assert list(summary.loc["runoff", ["calls", "rounds"]]) == to_digits([5.96, 1.19], 2)


def markers(room):
    """The room's episode, and each reply's author and marker words."""
    episode = hk.compare(simulate(20), {"hive+": variant()}, progress=False).episode("hive+", room)
    lines = [
        " ".join([row.author.id, *(word for word in row.content.split() if word[0] in "!#>^")])
        for row in list(episode.transcript())[1:]
    ]
    return episode, lines


def test_room_0():
    room = simulate(20).room(0)
    assert list(room.ask("planner").scores.values()) == [-3, -19, 71, 81]
    episode, lines = markers(0)
    assert lines == [
        "planner !propose #shadow",
        *(f"{name} !propose #revert" for name in ("critic", "archivist", "scout", "auditor")),
        "planner !commit #revert ^3",
    ]
    assert list(episode.turns().iloc[4][["phase", "visibility"]]) == ["commit", "blind"]
    assert episode.outcome.topic == simulate(1).to_frame().truth[0] == "revert"


def test_room_19():
    episode, lines = markers(19)
    assert lines == [
        "planner !propose #shadow",
        "critic !propose #revert",
        "archivist !propose #shadow",
        "scout !propose #ship",
        "auditor",
        "planner !evidence ^2",
        "critic !object >4 ^3",
        "archivist !support #revert ^3",
        "critic !object >5 ^3",
        "scout !support #ship ^5",
        "archivist !evidence ^2",
        "planner !support #revert ^3",
        "scout !commit #revert ^3",
    ]
    assert episode.outcome.topic == simulate(20).to_frame().truth.iloc[-1] == "revert"
