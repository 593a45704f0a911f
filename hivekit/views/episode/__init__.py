"""Views of one deliberation."""

from hivekit.views.common.catalogue import Shown

_STATIC = "hivekit.views.episode.static"
_OUTCOME = "hivekit.views.episode.outcome"

VIEWS = (
    Shown(
        "hivekit.host.episode.episode:Episode",
        f"{_STATIC}:episode_html",
        "hivekit.views.episode.player:Player",
    ),
    Shown("hivekit.core.deliberation.steps:Speak", f"{_STATIC}:round_html"),
    Shown("hivekit.host.episode.why:WhyTurn", f"{_STATIC}:why_html"),
    Shown("hivekit.host.episode.replay:Replay", f"{_OUTCOME}:replay_html"),
    Shown("hivekit.host.episode.record:Stopped", f"{_OUTCOME}:outcome_html"),
    *(
        Shown(f"hivekit.core.deliberation.steps:{name}", f"{_OUTCOME}:outcome_html")
        for name in ("Converged", "Deadlocked", "Exhausted", "Idle")
    ),
    Shown("hivekit.host.transcript:Transcript", f"{_STATIC}:transcript_html"),
    Shown("hivekit.core.findings:Finding", f"{_STATIC}:finding_html"),
    Shown("hivekit.core.findings:Findings", f"{_STATIC}:findings_html"),
)
