import pytest

from hivekit.core import deliberation as core
from tests.core.deliberation.fixture import FOUR, OPENED, rows

SOUND = core.EpisodePolicy.for_room(4)
AGREED = [f"{name} !propose #oak" for name in FOUR]


def lint(lines, state=OPENED, **more):
    findings = core.lint_episode(rows(*lines), FOUR, SOUND, state=state, **more)
    return {finding.code: str(finding) for finding in findings}


@pytest.mark.parametrize("members", [1, *range(3, 14), 100])
def test_a_policy_for_the_room_is_sound_when_the_room_can_outvote_someone(members):
    findings = core.lint_policy(core.EpisodePolicy.for_room(members), members)
    assert [finding.code for finding in findings] == (["quorum_above_room"] if members == 1 else [])


@pytest.mark.parametrize(
    ("changes", "members", "codes"),
    [
        ({"quorum.threshold": 2}, 4, ["quorum_below_majority"]),
        ({"quorum.threshold": 4}, 4, ["quorum_is_whole_room"]),
        ({"quorum.threshold": 5}, 4, ["quorum_above_room"]),
        ({"turn_budget": 5}, 4, ["budget_below_blind_round"]),
        ({"turn_budget": 6}, 4, []),
        ({"turn_budget": 5, "blind_round": False}, 4, []),
        ({"quorum.threshold": 1}, None, ["quorum_below_majority"]),
        ({}, None, []),
    ],
)
def test_policy_pitfalls(changes, members, codes):
    assert [finding.code for finding in core.lint_policy(SOUND.replace(changes), members)] == codes


def test_a_commit_on_the_last_turn_is_reported():
    last = OPENED.model_copy(update={"spent": 12, "phase": "commit", "commit_boundary": 5})
    assert (
        "turn_budget to 13" in lint([*AGREED, "bo !commit #oak"], last)["commit_lost_on_last_turn"]
    )
    assert lint([*AGREED, "bo Hm."], last) == {}


def test_a_cite_of_a_row_that_did_not_exist_is_reported():
    found = lint(["ana !propose #oak ^1", "bo !support #oak ^2 ^4 ^99", "cy Hm."])
    assert "Row 3 points to row 4, 99" in found["cite_of_missing_row"]


def test_spellings_of_one_option_are_reported():
    found = lint(["ana !propose #Oak", "bo !propose #oak,"], options=["oak", "elm"])
    assert "'#oak', '#Oak', '#oak,'" in found["option_split_by_spelling"]
    assert lint(["ana !propose #c", "bo !propose #c++"], options=["c", "c++"]) == {}


def test_silent_members_are_reported_once_the_episode_is_over():
    assert lint(AGREED[:2]) == {}
    assert "cy, di" in lint(AGREED[:2], outcome=core.Idle())["member_never_spoke"]
