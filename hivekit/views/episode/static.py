"""An episode and its parts as static HTML."""

from markupsafe import Markup

from hivekit.core.deliberation import Speak, lint_policy
from hivekit.core.findings import Finding
from hivekit.host.episode import Episode
from hivekit.host.episode.why import WhyTurn
from hivekit.host.transcript import Transcript
from hivekit.views.common import html
from hivekit.views.common.figures import picture
from hivekit.views.common.notices import notices_after
from hivekit.views.common.transcript import messages_html
from hivekit.views.episode import plots
from hivekit.views.episode.outcome import question_html

TURNS_AT_FIRST = 24
_BIDS_SHOWN = 8
_REASONS = {
    "addressed": "another member cited or objected to one of its rows",
    "dissent": "the lead is tied, and it backs none of the leaders",
    "knows": "it knows most about the contested option, and has taken no side",
    "quiet": "someone dominates, and it has had the least of the floor",
    "salience": "no bonus applied, so its lower threshold or earlier seat settled it",
}


def episode_html(episode: Episode) -> Markup:
    turn = min(episode.turns_taken, TURNS_AT_FIRST)
    more = f"The first {turn} of {episode.turns_taken:,} turns. hk.view(episode) plays them all."
    rows = html.join(
        rows_html(episode, turn, slice(None)),
        html.muted(more) if turn < episode.turns_taken else None,
    )
    return html.card(
        "Episode",
        question_html(episode),
        html.columns(rows, standings_html(episode, turn)),
        pitfalls_html(episode, turn),
        subtitle=describe(episode),
    )


def describe(episode: Episode) -> str:
    policy = episode.policy
    return (
        f"{len(episode.members)} seats, a quorum of {policy.quorum.threshold}, "
        f"a budget of {policy.turn_budget:,} turns"
    )


def rows_html(episode: Episode, turn: int, page: slice, *, mark_last: bool = False) -> Markup:
    """A page of the transcript as it stood after ``turn``, with each reply's turn and round."""
    rows = episode.transcript(through=turn)[page]
    turns = episode.turns(through=turn, prompts=False).set_index("sequence")
    notices = list(notices_after(episode.events, run=episode.id))
    tags = {}
    for row in rows:
        if row.sequence in turns.index:
            taken = turns.loc[row.sequence].to_dict()
            badges = [html.badge("blind")] if taken["visibility"] == "blind" else []
            badges += [html.badge("commit phase", "info")] if taken["phase"] == "commit" else []
            if not taken["understood"]:
                badges.append(html.badge("counts for nothing", "warn"))
            tags[row.sequence] = Markup(" ").join([html.muted(f"turn {taken['turn']}"), *badges])
    marked = turns.index[turns["turn"] == turn].tolist() if mark_last else []
    return html.join(
        *(
            html.join(
                messages_html([row], seats=episode.members, marked=marked, tags=tags),
                *(notice for after, notice in notices if after == row.sequence),
            )
            for row in rows
        )
    )


def standings_html(episode: Episode, turn: int) -> Markup:
    if not turn:
        return Markup()
    alt = "The backers of each option after each turn"
    return picture(lambda ax: plots.standings(episode, through=turn, ax=ax), alt, (5, 2.4))


def pitfalls_html(episode: Episode, turn: int) -> Markup:
    """The policy's pitfalls and, once the last turn is on show, the episode's own."""
    if turn < episode.turns_taken:
        return html.findings(
            lint_policy(episode.policy, len(episode.members), last_commit_counts=True)
        )
    return html.findings(episode.lint())


def round_html(step: Speak) -> Markup:
    rows = [
        {"seat": turn.agent_id, "phase": turn.phase, "view": turn.visibility, "reason": turn.reason}
        for turn in step.turns
    ]
    return html.card("Round", html.table(rows), subtitle=f"{step.next_state.spent:,} turns spent")


def why_html(why: WhyTurn) -> Markup:
    standings = [
        {
            "option": f"#{standing.topic}",
            "backers": ", ".join(standing.supporters),
            "silenced": ", ".join(standing.silenced),
        }
        for standing in why.standings
    ]
    return html.card(
        f"Turn {why.turn}",
        html.columns(
            bids_html(why),
            html.join(html.heading("Standings before the round"), html.table(standings)),
        ),
        html.heading(f"{why.seat} said"),
        html.text(html.shorten(why.text, 2000)),
        reading_html(why),
        subtitle=f"round {why.round}, {why.phase} phase, {why.visibility} view",
    )


def bids_html(why: WhyTurn) -> Markup:
    """Everyone's bid for the floor, and why this seat got it."""
    ranked = sorted(why.bids, key=lambda bid: (bid.agent_id != why.seat, -bid.urge))
    top = max(bid.urge for bid in ranked) or 1
    rows = [
        {"seat": bid.agent_id, "bid": bid.urge, "": html.bar(bid.urge / top), "reason": bid.reason}
        for bid in ranked
    ]
    step = why.explanation.step
    together = why.visibility == "blind" and step.step == "speak" and len(step.turns) > 1
    reason = "a blind round goes to those not yet heard" if together else _REASONS[why.reason]
    return html.join(
        html.heading(f"Why {why.seat} got turn {why.turn}"),
        html.block("", f"{reason.capitalize()}."),
        html.table(rows, marked=[0], limit=_BIDS_SHOWN),
    )


def reading_html(why: WhyTurn) -> Markup:
    """How the reply was read, with the exact prompt and the raw reply folded away."""
    sources = {
        "The exact prompt": why.prompt,
        "The first reply, which was not understood": why.first_try,
        "The raw reply": why.raw if why.raw != why.text else None,
    }
    return html.join(
        html.heading("How the reply was read"),
        html.note(why.read, "plain" if why.understood else "warn"),
        *(html.folded(name, html.code(text)) for name, text in sources.items() if text),
    )


def transcript_html(transcript: Transcript) -> Markup:
    seen_by = f", as {transcript.viewer} sees it" if transcript.viewer else ""
    newest = transcript[-TURNS_AT_FIRST:]
    cut = f"; the last {len(newest)} are shown" if len(newest) < len(transcript) else ""
    seats = dict.fromkeys(row.author.id for row in newest if row.author.type == "agent")
    subtitle = f"{len(transcript):,} rows{seen_by}{cut}"
    return html.card("Transcript", messages_html(newest, seats=seats), subtitle=subtitle)


def findings_html(findings: list[Finding]) -> Markup:
    return html.findings(findings) or html.note("No findings.", "good")


def finding_html(finding: Finding) -> Markup:
    return html.findings([finding])
