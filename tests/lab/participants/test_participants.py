import pytest

import hivekit as hk
from hivekit.core.deliberation import SeatView, read
from hivekit.core.errors import InputError
from hivekit.lab.arms import Hive, Mean, Vote
from hivekit.lab.participants import Advocate, Member, Participant, Sharer
from tests.core.deliberation.fixture import rows
from tests.support.random_rooms import awkward_rooms
from tests.support.reference import hive_plus, variant


def compare(rooms, **arms):
    return hk.compare(rooms, arms, progress=False)


@pytest.mark.parametrize("sized", [hk.EpisodePolicy.for_room, hive_plus])
@pytest.mark.parametrize(
    ("shape", "members", "accuracy", "calls"),
    [("uniform", 5, 0.90, 10), ("hidden", 5, 0.88, 10), ("hidden", 32, 0.80, 64)],
)
def test_sharing_readings_beats_the_reference(sized, shape, members, accuracy, calls):
    rooms = hk.simulate(5000, shape=shape, members=members)
    summary = compare(rooms, sharer=Hive(sized(members), participant=Sharer())).summary()
    assert summary.accuracy["sharer"] >= accuracy
    assert summary.calls["sharer"] <= calls


def test_sharers_who_never_slip_decide_as_the_mean_does():
    results = compare(hk.simulate(2000), sharer=Hive(participant=Sharer(slip=0)), mean=Mean())
    assert list(results.to_frame("sharer").decision) == list(results.to_frame("mean").decision)


def test_a_fact_that_comes_after_the_quorum_still_turns_the_room():
    room = hk.simulate(131, shape="hidden").take([130])  # the holder slips on its blind turn
    results = compare(room, hive=Hive(participant=Sharer()))
    moves = [(t.kind, t.topic) for t in read(results.episode("hive", 130).transcript()) if t.topic]
    assert moves[2:6] == [
        ("support", "shadow"),
        ("evidence", "shadow"),
        ("propose", "ship"),
        ("refute", "shadow"),
    ]
    assert results.to_frame().correct.all()


def test_results_say_when_sharers_only_vote():
    def notes(**record):
        rooms = awkward_rooms(5, 3, **record)
        return " ".join(compare(rooms, hive=Hive(participant=Sharer())).notes)

    assert "what a vote" in notes(probabilities=False)
    assert "what a vote" not in notes(probabilities=True)


def test_a_sharer_goes_by_what_its_view_holds():
    me = Member(
        name="ana",
        seat=0,
        scores={"oak": 50, "elm": 40},
        favourite="oak",
        policy=hk.EpisodePolicy(),
        seed=0,
    )

    def line(*said):
        messages = rows(*said)
        return Sharer().speak(me, SeatView(messages, read(messages), (), "deliberate", "full"))

    mine, peer = f"ana {line()}", "bo !evidence I read (oak 0) (elm 90)"
    assert line() == "!evidence I read (oak 50) (elm 40)"
    assert line(mine).startswith("!propose #oak")
    assert line(mine, peer).startswith("!propose #elm")
    assert line(mine, peer, "cy !evidence #elm It is ruled out.").startswith("!propose #oak")


@pytest.mark.parametrize("participant", ["advocate", "sharer"])
def test_a_member_with_no_answer_never_proposes(participant):
    rooms = awkward_rooms(6, 5, blanks=0.5)
    results = compare(rooms, hive=Hive(participant=participant))
    for room in rooms:
        traces = read(results.episode("hive", room.id).transcript())
        proposers = {trace.agent_id for trace in traces if trace.kind == "propose"}
        assert all(room.ask(name).favourite is not None for name in proposers)
    silent = compare(awkward_rooms(6, 5, blanks=1), hive=Hive(participant=participant))
    assert silent.summary().decided["hive"] == 0


def test_recorded_members_never_slip():
    rooms = awkward_rooms(50, 5)
    results = compare(
        rooms, sure=Hive(participant=Advocate(slip=0)), shaky=Hive(participant=Advocate(slip=1))
    )
    assert list(results.to_frame("sure").calls) == list(results.to_frame("shaky").calls)
    assert any("change of mind" in note for note in results.notes)


@pytest.mark.parametrize(
    ("rooms", "arm"),
    [
        (hk.simulate(6), variant("wide")),
        (hk.simulate(6, shape="hidden"), variant("dir+defer", evidence_first=True)),
        (hk.simulate(6, shape="hidden"), Hive(participant=Sharer(slip=0.3))),
        (awkward_rooms(6, 4), Hive()),
        (awkward_rooms(6, 4), Hive(participant=Sharer())),
    ],
)
def test_a_rooms_full_episode_is_the_one_that_was_scored(rooms, arm):
    results = compare(rooms, hive=arm)
    for row in results.to_frame().itertuples():
        episode = results.episode("hive", row.room)
        turns = episode.turns()
        assert isinstance(episode, hk.Episode)
        assert (episode.status, len(turns), turns["round"].max()) == (
            row.outcome,
            row.calls,
            row.rounds,
        )
        if row.outcome == "converged":
            assert episode.outcome.topic.strip("_") == row.decision.replace(" ", "_")


class Stubborn(Participant):
    """Proposes its favourite, and commits to whatever carries."""

    spelling: str = "{}"

    def speak(self, me, view):
        for standing in view.standings:
            if standing.carries(me.policy.quorum):
                return f"!commit #{standing.topic}"
        return f"!propose #{self.spelling.format(me.favourite)}"


def test_a_participant_of_ones_own_runs_sweeps_and_saves(tmp_path):
    rooms, arm = hk.simulate(40), Hive(participant=Stubborn(slip=0))
    results = compare(rooms, hive=arm, vote=Vote())
    hive, vote = results.to_frame("hive"), results.to_frame("vote")
    decided = (hive.outcome == "converged").to_numpy()
    assert decided.any()
    assert list(hive.decision[decided]) == list(vote.decision[decided])

    swept = hk.sweep(rooms, arm, {"participant.slip": [0, 1]}, progress=False).summary()
    assert list(swept.decided) == [decided.mean(), 0]
    assert hk.load(hk.save(arm, tmp_path / "arm.json")) == arm


def test_agreeing_on_what_is_no_option_decides_nothing():
    results = compare(hk.simulate(3, noise=0), hive=Hive(participant=Stubborn(spelling="{}!")))
    assert set(results.to_frame().outcome) == {"unparsed"}


class Mute(Participant):
    def speak(self, me, view):
        pass


def test_a_participant_that_returns_no_text_is_named():
    with pytest.raises(InputError, match=r"Mute\.speak returned None"):
        compare(hk.simulate(1), hive=Hive(participant=Mute(slip=0)))


@pytest.mark.parametrize(
    ("given", "advice"), [("sharrer", "Did you mean 'sharer'"), (Sharer, "instance")]
)
def test_what_is_no_participant_is_refused(given, advice):
    with pytest.raises(InputError, match=advice):
        Hive(participant=given)


def test_a_hive_with_no_policy_is_sized_to_its_rooms():
    rooms = hk.simulate(10, members=9)
    swept = hk.sweep(rooms, Hive(), {"quorum.threshold": [6]}, progress=False)
    [arm] = swept.arms.values()
    assert arm.policy == hk.EpisodePolicy.for_room(9).replace({"quorum.threshold": 6})
