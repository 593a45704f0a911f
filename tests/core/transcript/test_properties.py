from itertools import cycle

from hypothesis import given
from hypothesis import strategies as st

from hivekit.core import transcript as t
from hivekit.core.briefing import TeamBriefing, initialize_session_with_context
from tests.core.transcript.notation import CY, LAB, random_rows, thread

conversations = st.just(LAB) | st.integers(1, 6).map(thread)


class Parrot:
    def digest(self, request):
        return request.model_dump_json()


class Repaged:
    """A log that gives short pages, and the lowest cursor that loses no row."""

    def __init__(self, rows, sizes):
        self.log, self.sizes = t.MemoryLog(rows), cycle(sizes)

    def read_before(self, before, limit):
        page = self.log.read_before(before, min(limit, next(self.sizes)))
        if page.next_before is None:
            return page
        (older,) = self.log.read_before(page.next_before, 1).messages
        return t.SessionPage(messages=page.messages, next_before=older.sequence + 1)


def everything_cy_gets(source, conversation, window):
    """History, pins, index, their rendered text, a delta and a digest, as one string."""
    query = t.SessionQuery(conversation=conversation, viewer=CY, window=window)
    briefing = TeamBriefing(viewer_id="cy", desk_id="lab", desk_name="Lab")
    session = initialize_session_with_context(source, query, briefing)
    sharing = t.SharingQuery(
        desired_conversation=conversation,
        current_conversation=conversation,
        state=t.initialized_state(conversation, 2),
        viewer=CY,
        before=100,
    )
    policy = t.DigestPolicy(keep_live=0, fold_after=0, budget_chars=100_000)
    digest = t.refold(source, Parrot(), conversation, None, t.ChannelHead(sequence=60), (), policy)
    rendered = session.context.system_text(), t.render_messages(session.history)
    return repr((session, rendered, t.prepare_delta(source, sharing), digest))


@given(random_rows(), conversations, st.integers(1, 30))
def test_no_text_of_an_aside_reaches_an_agent_who_is_not_admitted(rows, conversation, window):
    seen = everything_cy_gets(t.MemoryLog(rows), conversation, window)
    closed = [
        row
        for row in rows
        if row.audience.kind == "aside" and "cy" not in (row.author.id, *row.audience.members)
    ]
    assert not [row for row in closed if f"<{row.sequence}>" in seen]

    # Nor does anything derived from that text: other words in its place change nothing.
    reworded = [
        row.model_copy(update={"content": "!pin"}) if row in closed and not row.is_blank else row
        for row in rows
    ]
    assert everything_cy_gets(t.MemoryLog(reworded), conversation, window) == seen


@given(random_rows(), conversations, st.integers(1, 30), st.lists(st.integers(1, 7), min_size=1))
def test_any_paging_of_one_log_gives_the_same_projection(rows, conversation, window, sizes):
    whole = everything_cy_gets(t.MemoryLog(rows), conversation, window)
    assert everything_cy_gets(Repaged(rows, sizes), conversation, window) == whole


@given(random_rows())
def test_projecting_twice_changes_nothing_and_accounts_for_every_row(rows):
    once = t.project_as([row.as_message() for row in rows], CY)
    assert t.project_as(once, CY) == once
    assert sum(m.elided.messages if m.elided else 1 for m in once) == len(rows)
