import pytest

from hivekit.core import transcript as t
from tests.core.transcript.notation import (
    CY,
    LAB,
    Unreadable,
    brief,
    filler,
    log,
    row,
    rows,
    thread,
)

EAGER = t.DigestPolicy(keep_live=1, fold_after=0)


def held(through, text="so far"):
    return t.ChannelDigest(conversation=LAB, through=through, covered=4, generation=2, text=text)


class Says:
    def __init__(self, text):
        self.text, self.requests = text, []

    def digest(self, request):
        self.requests.append(request)
        if isinstance(self.text, Exception):
            raise self.text
        return self.text


def refold(source, digester, prior, head, pins=()):
    return t.refold(source, digester, LAB, prior, t.ChannelHead(sequence=head), pins, EAGER)


@pytest.mark.parametrize(
    ("policy", "head", "chars", "through"),
    [
        (t.DigestPolicy(), 50, 0, None),
        (t.DigestPolicy(), 51, 0, 21),
        (t.DigestPolicy(), 300, 0, 60),
        (t.DigestPolicy.from_token_budget(100), 37, 400, None),
        (t.DigestPolicy.from_token_budget(100), 37, 401, 7),
        (t.DigestPolicy.from_token_budget(100), 30, 401, None),
        (t.DigestPolicy(fold_after_chars=0), 37, 401, None),
    ],
)
def test_plans(policy, head, chars, through):
    plan = t.plan_digest(None, t.ChannelHead(sequence=head, unfolded_chars=chars), policy)
    assert plan == (t.DigestFold(after=None, through=through) if through else t.DigestCurrent())


def test_acceptance():
    request = t.DigestRequest(
        conversation=LAB, messages=[row(1).as_message()], through=9, budget_chars=5
    )
    first = t.accept_digest(None, request, " hello ")
    assert (first.text, first.through, first.covered, first.generation) == ("hello", 9, 1, 1)
    assert t.accept_digest(None, request, "hello!") == t.DigestTooLarge(limit=5, actual=6)
    assert t.accept_digest(held(9), request, " ") == t.DigestEmpty()
    assert t.accept_digest(held(9), request, "hi") == t.DigestRegressed(through=9, held=9)


def test_applying_a_digest_leaves_the_rows_above_it():
    messages = [r.as_message() for r in rows("11 12 13")]
    applied = t.apply_digest(held(12), messages)
    assert (applied.digest, applied.covered_through, brief(applied.messages)) == (
        "so far",
        12,
        "13",
    )
    assert t.apply_digest(None, messages) == t.DigestedHistory(messages=messages)
    assert t.apply_digest(held(12, ""), messages).digest is None


def test_a_fold_takes_the_desks_public_rows_with_the_prior_and_the_pins():
    source, digester = log("1 2 3:ana>bo 4r2 5 6"), Says("more")
    pins = t.fold_pins([row(7, "!pin ^2\n!pin ^6\n!pin ^4")], CY)
    outcome = refold(source, digester, held(1), 6, pins)
    (request,) = digester.requests
    assert (request.prior, brief(request.messages), request.pinned) == ("so far", "2 4 5", (2, 4))
    assert outcome.model_dump(exclude={"conversation"}) == {
        "type": "folded",
        "through": 5,
        "covered": 7,
        "generation": 3,
        "text": "more",
    }
    assert type(outcome.digest) is t.ChannelDigest


def test_a_stretch_with_nothing_public_moves_on_without_a_call():
    source, digester = log("1:ana>bo 2 3"), Says("later")
    skipped = refold(source, digester, None, 2)
    assert (skipped.through, skipped.text, skipped.generation, digester.requests) == (1, "", 0, [])
    refold(source, digester, skipped.digest, 3)
    assert digester.requests[0].prior is None


def test_outcomes_other_than_a_fold():
    assert refold(Unreadable(), Says("x"), None, 1).type == "current"
    assert refold(Unreadable(), None, None, 9).type == "unavailable"
    assert refold(log("1 2"), Says(RuntimeError()), None, 2).type == "unavailable"
    assert refold(log("1 2"), Says(""), None, 2) == t.DigestRejected(reason=t.DigestEmpty())


def test_a_digest_of_another_conversation_raises():
    with pytest.raises(t.DigestConversationChanged):
        t.refold(Unreadable(), None, thread(1), held(1), t.ChannelHead(sequence=1), (), EAGER)


def test_input_beyond_the_scan_is_a_gap():
    with pytest.raises(t.DigestGap) as raised:
        t.collect_digest_input(t.MemoryLog(filler(1, 2100)), LAB, 5, 2100)
    assert vars(raised.value) == {"after": 5, "scanned": t.SCAN_LIMIT}


def test_a_digester_that_returns_nothing_is_rejected():
    class Silent:
        def digest(self, request):
            return None

    row = t.LogMessage(sequence=1, author=t.OPERATOR, content="hi", audience=t.DESK)
    head, policy = t.ChannelHead(sequence=60), t.DigestPolicy()
    outcome = t.refold(t.MemoryLog([row]), Silent(), t.GENERAL, None, head, [], policy)
    assert outcome == t.DigestRejected(reason=t.DigestEmpty())
