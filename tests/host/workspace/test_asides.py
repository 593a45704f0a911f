import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hivekit as hk
from tests.host.workspace.office import ASIDES, REFERRALS, Script, office, said

TALKATIVE = {"asides": ASIDES, "referrals": REFERRALS}


def audiences(exchange):
    return [getattr(row.audience, "members", "desk") for row in exchange.messages]


def test_an_aside_reaches_only_those_named_straight_after_the_marker():
    workspace = office({"mira": Script("!aside @otto I doubt @cy")}, policy=TALKATIVE)
    assert audiences(workspace.post("lab", "go")) == ["desk", ("otto",), ("mira",)]
    assert said(workspace, viewer="cy") == [("lab", "operator", "go"), ("lab", "mira", "")]
    assert said(workspace, viewer="otto") == said(workspace, viewer="u1") == said(workspace)


def test_surfacing_brings_the_reply_to_the_desk_and_settles_the_stub():
    seats = {"mira": Script("!aside @otto sure?"), "otto": Script("!surface we agree")}
    workspace = office(seats, policy=TALKATIVE)
    assert audiences(workspace.post("lab", "go")) == ["desk", ("otto",), "desk"]
    assert workspace.projection("lab", "cy").messages[1].elided.settled_at == 3


@pytest.mark.parametrize(
    ("desk", "policy", "text", "reason"),
    [
        ("lab", {}, "!aside @otto secret", "disabled"),
        ("lab", ASIDES, "First this.\n!Aside: @pia secret", "target_not_on_desk"),
        ("lab", ASIDES, "!aside secret for @otto", "no_audience"),
        ("lab", ASIDES, "!aside @mira secret", "self_only"),
        ("dm:mira", ASIDES, "!aside @otto secret", "author_not_on_desk"),
    ],
)
def test_a_refused_aside_is_not_posted(desk, policy, text, reason):
    workspace = office({"mira": Script(text)}, policy={"asides": policy})
    exchange = workspace.post(desk, "go")
    assert (exchange.reply, exchange.turns[0].status, exchange.turns[0].error) == (
        None,
        "refused",
        reason,
    )
    assert "secret" not in str(workspace.transcript())
    assert "not allowed" in str(workspace.transcript("mira"))


@pytest.mark.parametrize(
    ("limit", "between", "reason"),
    [
        ({"max_messages": 1}, "ok", "budget_spent"),
        ({"must_surface": True}, "!aside @mira still apart", "unsettled_aside"),
        ({"must_surface": True}, "!surface done", None),
    ],
)
def test_the_log_is_counted_against_the_policy(limit, between, reason):
    seats = {"mira": Script("!aside @otto one", "!aside @cy two"), "otto": Script(between)}
    workspace = office(seats, policy={"asides": ASIDES | limit})
    workspace.post("lab", "go")
    assert workspace.post("lab", "@otto go").reply == between
    assert workspace.post("lab", "go").turns[0].error == reason


def test_a_persons_aside_is_answered_in_private_by_one_of_its_agents():
    asked = []
    workspace = office(router=asked.append)
    exchange = workspace.post("lab", "is @cy right?", by="u1", to="otto")
    assert (exchange.responder_id, audiences(exchange), asked) == ("otto", [("otto",), ()], [])


def test_an_aside_starts_no_turn_for_an_outsider():
    seats = {"mira": Script("!aside @otto secret"), "otto": Script("@pia hear this secret")}
    workspace = office(seats, policy=TALKATIVE)
    workspace.post("lab", "go")
    assert list(workspace.turns()["hand_over"]) == ["enqueued", "unauthorized"]
    assert said(workspace, desk="ops") == []


def test_an_aside_at_a_desk_stays_closed_in_its_episode():
    seats = {name: Script() for name in ("mira", "otto", "cy")}
    workspace = office(seats)
    episode = workspace.episode("lab", "Stage or ship?", policy={"blind_round": False})
    workspace.post("lab", "a secret", to="otto")
    episode.run()
    told = {
        name: any("secret" in turn.prompt for turn in seat.turns if turn.phase != "chat")
        for name, seat in seats.items()
    }
    assert told == {"mira": False, "otto": True, "cy": False}
    assert seats["cy"].turns


AGENTS = ["mira", "otto", "cy", "pia"]
lines = st.builds(
    str.format,
    st.sampled_from(
        [
            "{0}",
            "@{1} {0}",
            "!aside @{1} {0}",
            "!aside @{1} @{2} {0}\n!pin #{0} {0}",
            "!surface {0}",
            "!pin ^{3} {0}",
            "@#ops {0}",
        ]
    ),
    st.just("<>"),
    st.sampled_from(AGENTS),
    st.sampled_from(AGENTS),
    st.integers(1, 12),
)
posts = st.tuples(
    st.sampled_from(["lab", "lab", "General"]),
    st.sampled_from(AGENTS),
    st.none() | st.sampled_from(AGENTS),
    st.booleans(),
)


@given(
    st.lists(posts, min_size=3, max_size=8), st.lists(lines, min_size=8, max_size=20), st.booleans()
)
def test_no_text_of_an_aside_reaches_the_prompt_of_an_agent_who_is_not_admitted(
    posts, lines, digest
):
    marks, script, given_to = iter(range(1000)), iter(lines), []

    def marked(text):
        return text.replace("<>", f"<{next(marks)}>")

    def seat(turn):
        given_to.append((turn.seat, turn.prompt + repr(turn.new)))
        return marked(next(script, "<>"))

    workspace = office(
        dict.fromkeys(AGENTS, seat),
        policy=TALKATIVE | {"digests": {"keep_live": 2, "fold_after": 1}, "brevity.window": 4},
        digester=hk.ScriptedModel(lambda chat: " ".join(re.findall(r"<\d+>", str(chat))) or "-")
        if digest
        else None,
    )
    roots = {}
    for desk, asked, to, in_thread in posts:
        thread = roots.get(desk) if in_thread else None
        exchange = workspace.post(desk, marked(f"@{asked} <>"), to=to, thread=thread)
        roots.setdefault(desk, exchange.messages[0].sequence)

    rows = workspace.log.read_after()
    first_written = {mark: row for row in rows[::-1] for mark in re.findall(r"<\d+>", row.content)}
    given_to += [(agent, repr(vars(workspace.projection("lab", agent)))) for agent in AGENTS]
    given_to += [(agent, str(workspace.transcript(agent))) for agent in AGENTS]
    for agent, text in given_to:
        for mark in re.findall(r"<\d+>", text):
            row = first_written[mark]  # A refused aside has no row, and must be in no prompt.
            assert row.audience.kind == "desk" or agent in (
                *row.audience.members,
                getattr(row.author, "id", None),
            )


@pytest.mark.parametrize(
    "reply",
    [
        "**!aside @otto** SECRET",
        "__!aside @otto__ SECRET",
        "*!aside* **@otto** SECRET",
        "`!aside @otto` SECRET",
        "```\n!aside @otto SECRET\n```",
        "    !aside @otto SECRET",
        "- !aside @otto SECRET",
        "1. !Aside: @otto, SECRET",
        "> !aside to @otto: SECRET, and not a word to @cy",
        "! aside @otto SECRET",
        "/aside @otto SECRET",
        "[Aside to @otto] SECRET",
        "Privately to @otto: SECRET",
        "Sure. !aside @otto SECRET",
        "@otto !aside SECRET",
        "!aside@otto SECRET",
        "!aside\n@otto SECRET",
        "!asdie @otto SECRET",
        "!pm @otto SECRET",
        "*whispers to @otto* SECRET",
        "@otto (aside) SECRET",
        "@otto, privately: SECRET",
        "Sure. Aside to @otto: SECRET",
    ],
)
@pytest.mark.parametrize("by", ["agent", "person"])
def test_an_aside_stays_private_however_it_is_dressed(reply, by):
    workspace = office({"mira": Script(reply)} if by == "agent" else {}, policy={"asides": ASIDES})
    workspace.post("lab", "@mira go" if by == "agent" else reply)
    assert "SECRET" in str(workspace.transcript("otto"))
    assert "SECRET" not in str(workspace.transcript("cy"))


@pytest.mark.parametrize(
    "text",
    [
        "!aside SECRET",
        "**!aside** otto SECRET",
        "(Aside to otto) SECRET",
        "!aside @ott SECRET",
        "Sure. !aside otto SECRET",
        "!whisper otto SECRET",
        "Private message to otto: SECRET",
        '<aside to="otto">SECRET</aside>',
    ],
)
def test_an_aside_to_nobody_in_particular_is_held_back(text):
    workspace = office({"mira": Script(text)}, policy={"asides": ASIDES})
    workspace.post("lab", "@mira go")
    with pytest.raises(hk.HivekitError, match="To menu"):
        workspace.post("lab", text)
    assert "SECRET" not in str(workspace.transcript())


@pytest.mark.parametrize(
    "text",
    [
        "Aside from that, @otto is right.",
        "Stop! Aside from @otto, nobody checked.",
        "Write `!aside @otto` to speak apart.",
        "I will not use !aside here.",
        "Private keys are with @otto.",
    ],
)
def test_talk_of_asides_is_no_aside(text):
    workspace = office({"mira": Script(text)}, policy={"asides": ASIDES})
    workspace.post("lab", "@mira go")
    assert workspace.transcript("cy")[-1].content == text
