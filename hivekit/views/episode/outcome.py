"""What an episode was asked, what it decided, and whether that was right."""

from markupsafe import Markup

from hivekit.core.answers import canonical
from hivekit.core.deliberation import Converged, Deadlocked, Exhausted
from hivekit.host.episode import Episode, Outcome, Replay, Stopped
from hivekit.host.episode.topics import declared_options, folded
from hivekit.views.common import html

_LONGEST_QUESTION = 1500
_OPTIONS_SHOWN = 12


def question_html(episode: Episode) -> Markup:
    """The question, its options with the gold and the decision marked, and the outcome."""
    outcome, gold = episode.outcome, _gold(episode)
    decision = outcome.topic if outcome else None
    first = episode.options[:_OPTIONS_SHOWN]
    listed = [option for option in episode.options if option in (*first, gold, decision)]
    options = [
        html.block(
            "hk-text",
            Markup("<b>#{}</b> ").format(option),
            html.shorten(episode.option_texts.get(option, ""), 300),
            html.join(" ", html.badge("gold", "info")) if option == gold else None,
            html.join(" ", html.badge("decision")) if option == decision else None,
        )
        for option in listed
    ]
    unlisted = len(episode.options) - len(listed)
    return html.join(
        html.text(html.shorten(episode.task, _LONGEST_QUESTION)),
        *options,
        html.muted(f"and {unlisted:,} more options") if unlisted else None,
        outcome_html(outcome, episode),
    )


def outcome_html(outcome: Outcome | None, episode: Episode | None = None) -> Markup:
    """Why an episode ended, or that it has not. Only a decision known to be right is green."""
    match outcome:
        case None:
            return _judged("Open: the room has not decided yet.", None, episode, "plain")
        case Converged(topic=topic, standing=standing):
            backers = ", ".join(standing.supporters)
            ending = f"Converged on {_named(topic, episode)}: backed by {backers}, then committed."
            return _judged(ending, topic, episode, "info")
        case Deadlocked(topics=topics):
            both = " and ".join(f"#{topic}" for topic in topics)
            ending = f"Deadlocked: {both} carry, and everyone has taken a side."
        case Exhausted(spent=spent):
            ending = f"Exhausted: all {spent:,} turns were spent."
        case Stopped(step=step, reason=reason):
            remedy = "" if step == "limit" else " Run it again to go on."  # A limit gives its own.
            return _judged(f"Stopped ({step}): {reason}{remedy}", None, episode, "bad")
        case _:
            ending = "Idle: nobody's urge to speak reached their threshold."
    return _judged(f"No decision. {ending}", None, episode, "warn")


def replay_html(replay: Replay, episode: Episode | None = None) -> Markup:
    if replay.status != "decided":
        return html.note(f"{replay.status.capitalize()}. {replay.note}", "warn")
    turns = f"after {replay.turns:,} turns"
    if replay.topic is None:
        return html.note(f"No decision: it would end {replay.outcome} {turns}.", "warn")
    ending = f"It would converge on {_named(replay.topic, episode)} {turns}."
    return _judged(ending, replay.topic, episode, "info")


def _judged(ending: str, topic: str | None, episode: Episode | None, tone: html.Tone) -> Markup:
    if episode is None:
        return html.note(ending, tone)
    gold, score = _gold(episode), None if topic is None else _score(topic, episode)
    if gold is not None and (score != 1 or gold != topic):
        ending += f" The gold is {_named(gold, episode)}."
    if score is None:
        return html.note(ending, tone)
    if 0 < score < 1:
        return html.note(f"Partly right ({score:.0%}). {ending}", "warn")
    return html.note(f"Right. {ending}", "good") if score else html.note(f"Wrong. {ending}", "bad")


def _score(topic: str, episode: Episode) -> float | None:
    """The label ``score`` is a judge's verdict on the decision, and goes before the gold."""
    judged, outcome = episode.labels.get("score"), episode.outcome
    is_a_score = isinstance(judged, int | float) and 0 <= judged <= 1
    if is_a_score and outcome and outcome.topic == topic:
        return float(episode.labels["score"])
    if (gold := _gold(episode)) is None:
        return None
    if episode.options:
        return float(topic == gold)
    return float(folded(topic) in (folded(gold), folded(canonical(gold) or "")))


def _gold(episode: Episode) -> str | None:
    """The label ``truth``, as an option's id where it is an option's id or text."""
    if (truth := episode.labels.get("truth")) is None:
        return None
    if not episode.options:
        return str(truth)
    texts = tuple((id, episode.option_texts.get(id, id)) for id in episode.options)
    return declared_options(texts).named(str(truth)) or str(truth)


def _named(topic: str, episode: Episode | None) -> str:
    text = episode.option_texts.get(topic, "") if episode else ""
    return f"#{topic} ({html.shorten(text, 80)})" if text else f"#{topic}"
