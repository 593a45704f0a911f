"""Finished runs of version 1, whose fingerprints of a doubtful part cannot be made again."""

import pytest

import hivekit as hk
from hivekit.host.routers import LexicalRouter


class Clerk:
    def __init__(self, answer):
        self.answer = answer

    def __call__(self, turn):
        turn.tools.complete_episode(self.answer)


class Voter(Clerk):
    def __call__(self, turn):
        return f"!commit #{turn.carried}" if turn.carried else f"!propose #{self.answer}"


class Fussy:
    def evaluate(self, request):
        raise ValueError


def vouched(part):
    return hk.versioned(part, version=0)


def as_released(store):
    store.query("UPDATE runs SET state = json_set(state, '$.played_by', 'an old digest')")


def compare(store, seat, **team):
    results = hk.compare_completions(
        ["Count."], {"ada": seat}, {"p": {}}, score=bool, store=store, progress=False, **team
    )
    return list(results.to_frame()["answer"]), len(store.runs())


@pytest.mark.parametrize(("kind", "seat"), [(hk.Episode, Voter), (hk.Completion, Clerk)])
def test_the_users_word_reopens_a_run_but_covers_no_later_edit(kind, seat):
    store = hk.Store()
    make = lambda part: kind("Which?", dict.fromkeys("abc", part), store=store, id="x")  # noqa: E731
    outcome = make(seat("oak")).run()
    as_released(store)
    with pytest.raises(hk.HivekitError, match="version=0"):
        make(seat("oak"))
    with pytest.raises(hk.HivekitError, match="a change"):
        make(hk.versioned(seat("oak"), version=1, name="seat"))
    assert make(vouched(seat("oak"))).run() == outcome
    with pytest.raises(hk.HivekitError, match="a change"):
        make(vouched(seat("elm")))


def test_a_comparison_under_old_ids_is_never_bought_again_in_silence():
    store = hk.Store()
    compare(store, Clerk("old"))  # Another fingerprint, and so another id.
    as_released(store)
    with pytest.raises(hk.HivekitError, match="version=0"):
        compare(store, Clerk("new"))
    for _ in range(2):
        assert compare(store, vouched(Clerk("new"))) == (["old"], 1)
    assert compare(store, vouched(Clerk("edited"))) == (["edited"], 2)


def test_of_two_old_teams_neither_is_guessed_at():
    store = hk.Store()
    compare(store, Clerk("one"))
    compare(store, Clerk("two"))
    as_released(store)
    with pytest.raises(hk.HivekitError, match=r"Completion\.open"):
        compare(store, vouched(Clerk("new")))
    assert compare(store, hk.versioned(Clerk("new"), version=1, name="clerk")) == (["new"], 3)


@pytest.mark.parametrize("router", [Fussy(), LexicalRouter()])
def test_a_router_object_takes_a_version(router):
    store, seat = hk.Store(), lambda turn: turn.tools.complete_episode("12")
    compare(store, seat, router=router)
    assert compare(store, seat, router=vouched(router)) == (["12"], 1)
    assert compare(store, seat, router=hk.versioned(router, version=1, name="r")) == (["12"], 2)
