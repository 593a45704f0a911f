import pytest

from hivekit.core import transcript as t
from hivekit.core.asides import AsideInput, AsidePolicy, aside
from hivekit.core.briefing import (
    BrevityPolicy,
    BriefingNote,
    SessionContext,
    TeamBriefing,
    initialize_session,
    initialize_session_with_context,
)
from hivekit.core.routing import (
    AgentTarget,
    Desk,
    DeskSet,
    DispatchPolicy,
    Mention,
    Roster,
    RosterFault,
    RosterMember,
    UnknownDesk,
)
from tests.core.transcript.notation import CY, LAB, log, row, thread

ROSTER = Roster(
    members=[RosterMember(id="ana", name="Ana Ek"), *Roster.of(["bo", "cy", "di", "rex"]).members],
    retired=["rex"],
)
DESKS = DeskSet(declared=[Desk(id="lab", name="Lab", members=["bo", "rex", "ghost", "ana", "cy"])])
OPEN = AsidePolicy(enabled=True, max_members=1, max_messages=2, must_surface=True)


def ask(names, policy=OPEN, author="ana", conversation=LAB, roster=ROSTER, **counts):
    mentions = [
        Mention(target=AgentTarget(id=name.lstrip("~")), text="@x", offset=n, quiet=name[0] == "~")
        for n, name in enumerate(names.split())
    ]
    wish = AsideInput(
        conversation=conversation, author_id=author, mentions=mentions[::-1], **counts
    )
    decision = aside(policy, wish, roster, DESKS)
    return decision.reason if decision.kind == "none" else decision.audience.members


@pytest.mark.parametrize(
    ("names", "options", "expected"),
    [
        ("bo", {"policy": AsidePolicy(), "roster": Roster.of([""])}, "disabled"),
        ("bo", {"author": "rex"}, "source_inactive"),
        ("bo", {"author": "di"}, "author_not_on_desk"),
        ("bo", {"policy": OPEN.replace(require_thread=True), "spent": 9}, "thread_required"),
        ("bo", {"spent": 2, "unsettled": True}, "budget_spent"),
        ("rex", {"unsettled": True}, "unsettled_aside"),
        ("rex di", {}, "target_inactive"),
        ("di rex", {}, "target_not_on_desk"),
        ("ana", {}, "self_only"),
        ("~bo", {}, "no_audience"),
        ("bo cy", {}, "audience_too_large"),
        ("ana bo bo ~cy", {}, ("bo",)),
        ("cy bo", {"policy": OPEN.replace(max_members=2)}, ("cy", "bo")),
        ("di", {"conversation": t.GENERAL}, ("di",)),
        ("bo", {"policy": OPEN.replace(require_thread=True), "conversation": thread(1)}, ("bo",)),
    ],
)
def test_opening_an_aside(names, options, expected):
    assert ask(names, **options) == expected


def test_invalid_snapshots_and_unknown_desks_raise():
    with pytest.raises(RosterFault):
        ask("bo", roster=Roster.of([""]))
    with pytest.raises(UnknownDesk):
        TeamBriefing.from_snapshots("cy", t.Conversation(desk_id="x", desk_name="X"), DESKS, ROSTER)


BRIEFING = TeamBriefing.from_snapshots("cy", LAB, DESKS, ROSTER)


def test_teammates_are_the_other_active_members_in_order():
    assert [(m.id, m.label) for m in BRIEFING.teammates] == [("bo", "bo"), ("ana", "Ana Ek")]
    general = TeamBriefing.from_snapshots("cy", t.GENERAL, DESKS, ROSTER)
    assert [m.id for m in general.teammates] == ["ana", "bo", "di"]


def test_the_text_offers_only_what_would_work():
    plain = BRIEFING.system_text()
    assert all(word in plain for word in ("@cy", "Lab", "@bo", "@everyone", "600", "30", "!unpin"))
    assert "!aside" not in plain
    assert "!surface" in BRIEFING.model_copy(update={"asides": OPEN}).system_text()
    two_hops = DispatchPolicy(enabled=True, max_hops=2)
    assert "can start one turn" in BRIEFING.system_text(two_hops, hop=1)
    assert BRIEFING.system_text(two_hops, hop=2) == plain


def test_overrun():
    assert [BrevityPolicy(message_chars=2).overrun(text) for text in ("éé", "ééé")] == [None, 1]


def test_the_promised_window_shrinks_only_when_stubs_merge_rows():
    def window(codes):
        query = t.SessionQuery(conversation=LAB, viewer=CY, window=9)
        session = initialize_session(log(codes), query, BRIEFING)
        assert session.context.system_text() is None
        return session.briefing.brevity.window

    assert (window("1 2 3"), window("1 2:ana>bo 3:bo>ana")) == (9, 2)


def test_context_is_threads_pins_and_notes_as_quoted_data():
    source = t.MemoryLog([row(1, 'say "hi"'), row("2r1:bo", "!pin ^1 #a"), row(3, "!pin")])
    query = t.SessionQuery(conversation=LAB, viewer=CY, before=3)
    notes = [BriefingNote(heading="Hours", lines=["nine\nto five"])]
    text = initialize_session_with_context(source, query, BRIEFING, notes).context.system_text()
    assert text.split("\n\n") == [
        'Threads:\n- ^1 "say \\"hi\\"" replies=1 latest=^2',
        'Pins:\n- ^1 pinned by @bo label="a" text="say \\"hi\\""',
        'Hours:\n- "nine\\nto five"',
    ]
    assert SessionContext(notes=[BriefingNote(heading="Empty", lines=[])]).system_text() is None
