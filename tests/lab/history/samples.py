"""Small runs and logs, all model-written, whose right analyses can be worked out by hand."""

import json

import hivekit as hk


def scripted(store, id, *lines, seats=("ana", "bo", "cy"), policy=None, **options):
    """An episode in which each seat says its next line, and commits when asked to."""
    left = {seat: [text for who, text in lines if who == seat] for seat in seats}

    def speak(turn):
        if turn.carried:
            return f"!commit #{turn.carried}"
        return left[turn.seat].pop(0) if left[turn.seat] else "Nothing to add."

    seated = dict.fromkeys(seats, speak)
    episode = hk.Episode("Red or blue?", seated, store=store, id=id, policy=policy, **options)
    episode.run()
    return episode


def mixed_store(path):
    """An episode with a hook, one with models, a workspace with a referral, and a completion."""

    def hook(event):
        if event.name == "user_prompt_submit":
            event.notice("Watch the budget.")

    votes = [("ana", "!propose #red"), ("bo", "!propose #red"), ("cy", "=1+1")]
    scripted(path, "hooked", *votes, hooks=hook, labels={"truth": "red", "subject": "art"})
    model = lambda messages: "!propose #blue\n!commit #blue"  # noqa: E731
    seats = {name: hk.ChatSeat(model) for name in ("ana", "di")}
    policy = {"turn_budget": 10, "quorum.threshold": 2}
    hk.Episode("Red or blue?", seats, store=path, id="models", policy=policy).run()
    workspace = hk.Workspace(
        {"mira": lambda turn: "@#ops when do they ship?", "pia": lambda turn: "On Friday."},
        {"lab": ["mira"], "ops": ["pia"]},
        policy={"referrals": {"enabled": True, "max_hops": 1, "reach": "desks"}},
        store=path,
    )
    workspace.post("lab", "Are the samples coming?")
    done = {"lead": lambda turn: turn.tools.complete_episode("Done.")}
    hk.Completion("Restock.", done, store=path, id="restock").run()
    return path


def debate(gold, *agents):
    """A Du-style debate, from each agent's answers round by round. "-" gives none."""

    def messages(answers):
        for round, answer in enumerate(answers):
            yield {"role": "user", "content": "Others say..." if round else "Choose."}
            yield {"role": "assistant", "content": f"I think so. ({answer})".replace("(-)", "")}

    return [[list(messages(answers)) for answers in agents], gold]


DEBATES = {
    "Gives way?": debate("A", "AB", "BB", "BB"),
    "Comes round?": debate("C", "DC", "DC", "CC"),
    "Stands firm?": debate("A", "A-A", "BBB", "BBB"),
}
LOG = {
    "Gives way?": debate("A", "AB", "BB", "BB"),
    "Comes round?": debate("C", "DCC", "DDC", "CCC"),
    "Stands firm?": debate("A", "AAA", "ABB", "BBB"),
    "Never?": debate("A", "BBB", "CBB", "BBB"),
}


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value), encoding="utf-8")
    return path


def rows(frame, *columns):
    chosen = frame[list(columns)].astype(object)
    return [tuple(row) for row in chosen.where(chosen.notna(), None).to_numpy().tolist()]
