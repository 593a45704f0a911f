import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivekit.core import routing as r
from tests.core.routing.fixture import (
    BROKEN_DESKS,
    BROKEN_ROSTER,
    DESKS,
    ROSTER,
    changed,
    mentions_in,
    record,
)

NOBODY = r.OtherAuthor()
PIECES = ["@", "#", "@otto", "@#lab", "@here", "@MIRA", "rex", *" \n`(é😀.\\", "```", "\ud800"]
bodies = st.lists(st.sampled_from(PIECES), max_size=25).map("".join) | st.text()


def brief(mentions):
    return [getattr(m.target, "id", "everyone") + "?" * m.quiet for m in mentions]


def test_a_mention_keeps_its_text_and_counts_bytes():
    (mention,) = mentions_in("né (@OTTO)")
    target = {"kind": "agent", "id": "otto"}
    assert mention.model_dump() == {"target": target, "text": "@OTTO", "offset": 5}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        *((body, []) for body in ["a@otto", "**@otto**", "@ott", "@rex", "@#mira"]),
        *((body, []) for body in ["@u1", "@Pia_Ek", "@otto@x", "@otto-", "\xa0@otto", "@#here"]),
        ("@noor_haddad, @#assays!", ["u1", "lab"]),
        ("@ops @otto @otto", ["ops", "otto", "otto?"]),
        ("see `x @otto` @quin", ["quin"]),
        ("@otto's [@pia]\t{@quin}\f@solo\u3000", ["otto", "pia", "quin", "solo"]),
        ("@everyone @channel @HERE", ["everyone", "everyone?", "everyone?"]),
        ("@otto(@quin", ["quin"]),
        ("```\n@otto\n```\n    @pia\n@quin", ["quin"]),
    ],
)
def test_extraction(body, expected):
    assert brief(mentions_in(body)) == expected


def test_a_name_with_two_meanings_is_plain_text_unless_the_hash_settles_it():
    desks = changed(DESKS, added=[r.Desk(id="x", name="Otto")])
    assert brief(r.resolve("@otto @#otto", None, NOBODY, ROSTER, desks)) == ["x"]


def test_a_taken_slug_gets_the_first_free_number():
    labels = {"a": "Sam Lee", "b": "sam lee 2", "c": "Sam-Lee!", "d": "李"}
    roster = r.Roster(people=[r.Person(id=i, label=label) for i, label in labels.items()])
    found = r.resolve("@sam_lee @sam_lee_2 @sam_lee_3 @李", None, NOBODY, roster, r.DeskSet())
    assert brief(found) == ["a", "b", "c", "d"]


@pytest.mark.parametrize(
    ("body", "supplied", "expected"),
    [
        ("@rex", [record("rex")], ["rex?"]),
        ("@otto", [], []),
        ("@otto", [record("otto", 1), record("otto", 99), record("ott")], []),
        ("`@otto`", [record("otto", 1)], []),
        ("@otto @pia", [record("pia", 6), record("otto")], ["otto", "pia"]),
        ("@otto", [record("otto", quiet=True), record("otto")], ["otto?"]),
        ("@otto @otto", [record("otto", quiet=True), record("otto", 6)], ["otto?", "otto?"]),
        ("@otto", [changed(record("pia"), text="@otto")], ["pia?"]),
    ],
)
def test_supplied_records_are_checked_against_the_text(body, supplied, expected):
    assert brief(r.resolve(body, supplied, NOBODY, ROSTER, DESKS)) == expected


def test_an_author_does_not_mention_itself_but_may_mention_its_namesake():
    assert brief(mentions_in("@mira @otto", author="mira")) == ["otto"]
    assert brief(r.resolve("@mira", None, r.PersonTarget(id="mira"), ROSTER, DESKS)) == ["mira"]


def test_mentions_past_the_cap_are_quiet():
    agents = [f"a{number}" for number in range(53)]
    body = "@a0 " + " ".join(f"@{agent}" for agent in agents)
    found = r.resolve(body, None, NOBODY, r.Roster.of(agents), r.DeskSet())
    assert [m.target.id for m in found if not m.quiet] == agents[: r.MENTION_CAP]
    assert len(found) == 54


def test_an_invalid_roster_or_desk_set_gives_no_mentions():
    assert r.resolve("@mira", None, NOBODY, BROKEN_ROSTER, DESKS) == []
    assert r.resolve("@mira", None, NOBODY, ROSTER, BROKEN_DESKS) == []


def test_the_direct_responder_is_the_first_loud_active_agent():
    records = [record("pia", 30), record("rex"), record("otto", 10, quiet=True), record("quin", 20)]
    assert r.direct_responder(records, ROSTER) == "quin"
    assert r.direct_responder(mentions_in("@ops @here @noor_haddad"), ROSTER) is None


@pytest.mark.parametrize(
    ("body", "desk", "expected"),
    [
        ("@quin @#lab @ops @noor_haddad", "lab", ["quin", "otto", "pia"]),
        ("@here", "Operations", ["pia", "quin"]),
        ("@here", "MAIN", ["hub", "otto", "pia", "quin", "solo"]),
        ("@here", "nowhere", []),
    ],
)
def test_mentioned_members_leave_out_the_responder(body, desk, expected):
    assert r.mentioned_members(mentions_in(body), desk, "mira", ROSTER, DESKS) == expected


def test_quiet_mentions_give_context():
    quiet = [record("otto", quiet=True), record("rex", 9, quiet=True)]
    assert r.mentioned_members(quiet, None, None, ROSTER, DESKS) == ["otto"]


@settings(max_examples=300)
@given(bodies)
def test_any_body_gives_ordered_mentions_that_match_its_bytes(body):
    found, raw = mentions_in(body), body.encode(errors="surrogatepass")
    assert all(raw[m.offset :].startswith(m.text.encode()) for m in found)
    assert [m.offset for m in found] == sorted({m.offset for m in found})
    loud = [m.target for m in found if not m.quiet]
    assert len(loud) == len(set(loud))
    assert r.resolve(body, found[::-1], NOBODY, ROSTER, DESKS) == found


@given(bodies, st.lists(st.builds(record, st.sampled_from(["otto", "rex"]), st.integers(0, 12))))
def test_supplied_records_cannot_ping_anyone_whom_the_text_does_not(body, supplied):
    loud = {m.target for m in r.resolve(body, supplied, NOBODY, ROSTER, DESKS) if not m.quiet}
    assert loud <= {m.target for m in mentions_in(body)}


@pytest.mark.parametrize("piece", ["@", "(@a", "@a(", "é @nobody "])
def test_bodies_that_would_stall_a_quadratic_scan(piece):
    assert mentions_in(piece * 50_000) == []
