"""The notebook object for a set of past conversations."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from hivekit.core.errors import InputError, suggest
from hivekit.host.completion import Completion
from hivekit.host.episode import Episode
from hivekit.host.limits import Limits
from hivekit.host.models.model import ModelLike
from hivekit.host.store import StoreLike
from hivekit.lab.history import exports, labelling, selection
from hivekit.lab.history.analyses import Analyses
from hivekit.lab.history.debate_rooms import debate_rooms
from hivekit.lab.history.frames import COLUMNS
from hivekit.lab.history.joined import JoinedFrames
from hivekit.lab.history.labelling import KnownLabels, ModelLabels
from hivekit.lab.readers.files import PathLike, format_suffix
from hivekit.lab.rooms.debates import DebateRooms

_SHEETS = (
    *("messages", "episodes", "turns", "prompts", "standings", "calls", "notices", "routes"),
    *("traces", "answers"),
)


class History(Analyses):
    """Episodes as tidy frames that join on ``episode``. :func:`hivekit.read_history` makes one.

    In each analysis, ``by`` names what to group by: ``"seat"``, a column of :meth:`episodes`, a
    label or a policy setting; a list of them; or None for one group. A rate is ``count`` out
    ``of`` its chances, with a 95% interval from ``low`` to ``high`` that treats the rows of one
    question as dependent. It takes two questions to give an interval.

    >>> history = hk.read_history(hk.datasets.small_debates())
    >>> history.by_round(), history.flip_rates(by="seat")
    """

    def __init__(
        self, frames: JoinedFrames, notes: Iterable[str] = (), files: Iterable[Path] = ()
    ) -> None:
        self.frames = frames
        self.notes = tuple(notes)
        """What failed, was empty or was left out, and which labels are a model's."""
        self._files = tuple(files)

    def episodes(self, *extra: str) -> pd.DataFrame:
        """A row for each episode, with a further column for each label or setting named.

        >>> history.episodes("subject", "quorum.threshold")
        """
        named = {name: self.frames.groups.of_episodes(name) for name in extra}
        return self._scored(lambda frames: frames.episodes.assign(**named).copy())

    def messages(self) -> pd.DataFrame:
        """A row for each message, asides included, with a column for each label of single ones.

        >>> history.messages().groupby("speaker").size()
        """
        messages = self.frames["messages"].copy()
        if len(self.frames["row_labels"]):  # Looking labels up would read the episodes too.
            groups = self.frames.groups
            for name in [name for name in groups.row_names if name not in messages]:
                messages[name] = groups.of_rows(messages, name)
        return messages

    def turns(self) -> pd.DataFrame:
        """A row for each time that a seat had the floor. ``sequence`` is the message it became.

        >>> history.turns().query("status == 'error'")
        """
        return self.frames["turns"].copy()

    def prompts(self) -> pd.DataFrame:
        """The prompt and the raw reply of each turn, where they were kept.

        >>> print(history.prompts()["prompt"][0])
        """
        return self.frames["prompts"].copy()

    def traces(self) -> pd.DataFrame:
        """A row for each marker line, such as ``!support #red ^2``. An aside leaves none.

        >>> history.traces()["kind"].value_counts()
        """
        return self.frames["traces"].copy()

    def standings(self) -> pd.DataFrame:
        """Who backs each option after each turn of a deliberation, and whether it carries.

        >>> history.standings().query("carries")
        """
        return self.frames["standings"].copy()

    def calls(self) -> pd.DataFrame:
        """A row for each model call. One made outside any episode, such as a poll, has no id.

        >>> history.calls()["seconds"].describe()
        """
        return self.frames["calls"].copy()

    def notices(self) -> pd.DataFrame:
        """What plugins and hooks told people, each ``after`` the message of that sequence.

        >>> history.notices()["text"]
        """
        return self.frames["notices"].copy()

    def routes(self, *extra: str) -> pd.DataFrame:
        """A row for each message posted to a workspace, declined ones too, and who answered it.

        Each label or setting named is a further column.

        >>> history.routes("day").query("declined")
        """
        routes = self.frames["routes"]
        return routes.assign(**{n: self.frames.groups.of_rows(routes, n) for n in extra}).copy()

    def answers(self) -> pd.DataFrame:
        """The answer of each turn, missing where it gave none.

        In a deliberation it is the option last proposed or supported, and commit turns are left
        out. In an imported log it is what the log states, or else what ``hk.find_answer`` finds.

        >>> history.answers().groupby("seat")["correct"].mean()
        """
        return self._graded(lambda frames: frames["answers"].copy())

    def select(self, where: Callable[[Any], object] | None = None, /, **wanted: Any) -> "History":
        """The episodes with these values of columns, labels or settings.

        A list allows any of its values, and a function those for which it is true. ``seat`` asks
        for any of some seats, and ``seats`` for all. ``where`` is a function of an episode's row.
        A label that differs within an episode picks its rows. A value that none has is refused.

        >>> history.select(seat=["ana", "bo"], correct=False, turns=lambda count: count > 5)
        """
        return self._with(selection.select(self.frames, where, wanted))

    def open(self, episode: str) -> Episode | Completion:
        """A stored deliberation or completion, to explain, replay or view.

        >>> history.open(history.losses()["episode"][0]).why(1)
        """
        ids = self.frames["episodes"]["episode"].tolist()
        if episode not in ids:
            raise InputError(f"There is no episode {episode!r}. {suggest(episode, ids)}")
        if not (place := self.frames.locate(episode)) or not self.can_open(episode):
            raise InputError(
                f"{episode!r} is no deliberation or completion in a store, so it cannot be opened. "
                f"Read it with history.select(episode={episode!r}).messages()."
            )
        source, id = place
        return (Episode if source.kinds[id] == "episode" else Completion).open(source.store, id)

    def can_open(self, episode: str) -> bool:
        """Whether :meth:`open` works for this episode.

        >>> history.episodes()["episode"].map(history.can_open)
        """
        place = self.frames.locate(episode)
        return place is not None and place[0].kinds[place[1]] in ("episode", "completion")

    def rooms(self) -> DebateRooms:
        """The debates, as rooms on which any stopping rule can be tried with no calls.

        >>> hk.compare(hk.read_history("teams.csv").rooms(), hk.arms.Debate(quorum=2 / 3))
        """
        return self._graded(debate_rooms)

    def label(
        self,
        question: str,
        model: ModelLike,
        *,
        choices: Sequence[str] | None = None,
        name: str = "label",
        per: Literal["episode", "message"] = "episode",
        against: KnownLabels = None,
        show_truth: bool = False,
        max_chars: int = 20_000,
        store: StoreLike = None,
        limits: Limits | None = None,
    ) -> "ModelLabels[History]":
        """Have a model answer one question about each episode, or each message of an agent.

        The result's ``.history`` has the answers as the label ``name``. ``against`` is your own
        labels, by name or as a mapping from ids, to measure agreement with. The model sees the
        truth only with ``show_truth``, and the two ends of a text above ``max_chars``.

        Replies are cached in ``store``, by default in memory with this history. At a limit or a
        failure the rest is left pending, and the same call goes on from there.

        >>> labels = history.label("Why did it fail?", model, choices=["slip", "herding"])
        >>> labels.history.accuracy(by="label")
        """
        asking = labelling.Asking(question, choices, name, per, show_truth, max_chars)
        store = self.frames.root.reply_cache if store is None else store
        return labelling.label(self.frames, asking, model, against, store, limits, self._with)

    def export(self, path: PathLike, *, frame: str | None = None, overwrite: bool = False) -> Path:
        """Write a file, in the format that its name ends in.

        ``.jsonl`` and ``.jsonl.gz`` hold everything, and ``read_history`` gives the same frames
        back. ``.xlsx`` has a sheet for each frame, or for the one named by ``frame``. ``.csv``
        holds one, by default the messages. No cell of either is a formula. Another file of that
        name is replaced only with ``overwrite``, and never if this history was read from it.

        >>> history.export("calls.csv", frame="calls")
        """
        target = exports.ExportFile(Path(path).expanduser(), overwrite, self._files)
        suffix = target.path.suffix.lower()
        if frame is not None and frame not in _SHEETS:
            raise InputError(f"frame is {frame!r}. {suggest(frame, _SHEETS)}")
        if suffix == ".csv":
            exports.write_csv(target, self._sheet(frame or "messages"))
        elif suffix == ".xlsx":
            sheets = [frame] if frame else [name for name in _SHEETS if name != "prompts"]
            exports.write_workbook(target, {name: self._sheet(name) for name in sheets})
        elif format_suffix(path) != ".jsonl":
            raise InputError(f"{path} must end in .jsonl, .jsonl.gz, .csv or .xlsx.")
        elif frame is not None:
            raise InputError("A .jsonl export holds every frame. Drop frame=, or write a .csv.")
        else:
            frames = {name: self.frames[name] for name in COLUMNS}
            had_extractor = self.frames.extract is not None
            exports.write_lines(target, frames, self.notes, had_extractor=had_extractor)
        return target.path

    def _sheet(self, name: str) -> pd.DataFrame:
        """Messages carry their round and truth, without which they would read back otherwise."""
        if name != "messages":
            sheet: pd.DataFrame = self.frames[name] if name == "answers" else getattr(self, name)()
            return sheet
        place = ["episode", "sequence"]
        rounds = self.frames["turns"].dropna(subset="sequence").drop_duplicates(place)
        return (
            self.messages()
            .drop(columns=["round", "truth"], errors="ignore")
            .merge(rounds[[*place, "round"]].astype({"round": "Int64"}), how="left", on=place)
            .merge(self.frames["episodes"][["episode", "truth"]], how="left", on="episode")
        )

    def _with(self, frames: JoinedFrames, *notes: str) -> "History":
        return History(frames, (*self.notes, *notes), self._files)

    def __len__(self) -> int:
        return len(self.frames["episodes"])

    def __repr__(self) -> str:
        notes = f", {len(self.notes)} notes" if self.notes else ""
        messages = self.frames["episodes"]["messages"].sum()
        return f"<History: {len(self):,} episodes, {messages:,} messages{notes}>"
