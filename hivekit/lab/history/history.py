"""The notebook object for a set of past conversations."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, cast

import pandas as pd

from hivekit.core.errors import InputError, suggest
from hivekit.host.completion import Completion
from hivekit.host.episode import Episode
from hivekit.lab.history import exports
from hivekit.lab.history.analysis import answers, grouping, performance, talk
from hivekit.lab.history.analysis.extraction import Extractor
from hivekit.lab.history.analysis.grouping import RATE, By
from hivekit.lab.history.doubts import doubt_spelling, doubt_truths
from hivekit.lab.history.frames import COLUMNS, Source
from hivekit.lab.history.stored import Stored
from hivekit.lab.readers.files import PathLike, format_suffix


class History:
    """Episodes as tidy frames that join on ``episode``. :func:`hivekit.read_history` makes one.

    In each analysis, ``by`` names what to group by: ``"seat"``, a column of :meth:`episodes`, a
    label or a policy setting; a list of them; or None for one group. A rate is ``count`` out
    ``of`` its chances, with a 95% interval from ``low`` to ``high`` that treats the rows of one
    episode, or of one ``question`` label, as dependent. It takes two of those to give an interval.
    """

    def __init__(
        self,
        sources: Mapping[str, Source],
        *,
        notes: Iterable[str] = (),
        extract: Extractor | None = None,
    ) -> None:
        self.notes = tuple(notes)
        """What failed, was empty or was left out."""
        self._sources = dict(sources)
        """By the prefix of their episodes' ids."""
        self._extract = extract
        self._load: Callable[[str], pd.DataFrame] = self._join_sources
        self._frames: dict[str, pd.DataFrame] = {}

    def episodes(self, *extra: str) -> pd.DataFrame:
        """A row for each episode, with a further column for each label or setting named."""
        episodes = self._frame("episodes")
        return episodes.assign(**{name: grouping.about(episodes, name) for name in extra})

    def messages(self) -> pd.DataFrame:
        """A row for each message, asides included, in each episode's order."""
        return self._frame("messages")

    def turns(self) -> pd.DataFrame:
        """A row for each time that a seat had the floor. ``sequence`` is the message it became."""
        return self._frame("turns")

    def prompts(self) -> pd.DataFrame:
        """The prompt and the raw reply of each turn, where they were kept."""
        return self._frame("prompts")

    def traces(self) -> pd.DataFrame:
        """A row for each marker line, such as ``!support #red ^2``. An aside leaves none."""
        return self._frame("traces", lambda: talk.traces(self.messages()))

    def standings(self) -> pd.DataFrame:
        """Who backs each option after each turn of a deliberation, and whether it carries."""
        return self._frame("standings")

    def calls(self) -> pd.DataFrame:
        """A row for each model call. One made outside any episode, such as a poll, has no id."""
        return self._frame("calls")

    def notices(self) -> pd.DataFrame:
        """What plugins and hooks told people, each ``after`` the message of that sequence."""
        return self._frame("notices")

    def answers(self) -> pd.DataFrame:
        """The answer of each turn, missing where it gave none.

        In a deliberation it is the option last proposed or supported, and commit turns are left
        out. In an imported log it is what the extractor finds.
        """

        def find() -> pd.DataFrame:
            found = answers.answers(self.episodes(), self.turns(), self.traces(), self._extract)
            doubt_truths(found[~found["episode"].isin(self._deliberations())])
            return found

        return self._frame("answers", find)

    def select(self, *, seat: str | None = None, **wanted: Any) -> "History":
        """The episodes that have this ``seat``, and these values of columns, labels or settings.

        A list allows any of its values: ``select(outcome=["idle", "exhausted"], subject="law")``.
        """
        episodes = self.episodes()
        keep = pd.Series([seat is None or seat in seats for seats in episodes["seats"]], dtype=bool)
        for name, value in wanted.items():
            values = list(value) if pd.api.types.is_list_like(value) else [value]
            column = grouping.about(episodes, name)
            doubt_spelling(name, values, column)
            keep &= column.isin(values) | (column.isna() & any(each is None for each in values))
        chosen = History(self._sources, notes=self.notes, extract=self._extract)
        chosen._load = partial(self._rows_of, episodes.loc[keep, "episode"].tolist())
        return chosen

    def open(self, episode: str) -> Episode | Completion:
        """A stored deliberation or completion, to explain, replay or view."""
        ids = self.episodes()["episode"].tolist()
        if episode not in ids:
            raise InputError(f"There is no episode {episode!r}. {suggest(episode, ids)}")
        if not self.can_open(episode):
            raise InputError(
                f"{episode!r} is no deliberation or completion in a store, so it cannot be opened. "
                f"Read it with history.select(episode={episode!r}).messages()."
            )
        store, id, kind = self._place(episode)
        return Episode.open(store, id) if kind == "episode" else Completion.open(store, id)

    def can_open(self, episode: str) -> bool:
        """Whether :meth:`open` works for this episode."""
        return self._place(episode)[2] in ("episode", "completion")

    def floor_share(self, by: By = "seat") -> pd.DataFrame:
        """A seat's share of the agents' messages, as a mean over the episodes that it sat in."""
        return talk.floor_share(self.episodes(), self.messages(), by)

    def interactions(self, by: By = None) -> pd.DataFrame:
        """In how many messages each speaker cites, objects to, silences or refers to each other.

        An objection silences if the policy then strikes its target's backing. To refer is to
        ``@mention``, address or hand over to. What a speaker does to itself is not counted.
        """
        episodes = self.episodes()
        links = talk.links(episodes, self.messages(), self.traces(), self.standings())
        keys = [*grouping.names_in(by), "kind", "speaker", "other"]
        return grouping.summarise(links, episodes, keys, lambda rows: [len(rows)], ["count"])

    def flips(self) -> pd.DataFrame:
        """Each time that a seat changed its answer. A turn without one changes nothing."""
        steps = answers.steps(self.answers())
        return steps[steps["before"] != steps["answer"]].reset_index(drop=True)

    def flip_rates(self, by: By = None) -> pd.DataFrame:
        """How often a seat's next answer differs from its last.

        ``right_to_wrong`` is out of the right answers that another followed, and ``wrong_to_right``
        out of the wrong ones. ``conformed`` is out of the times that the other seats' latest
        answers in earlier rounds had one clear leader, which was not the seat's own.
        """
        return answers.flip_rates(answers.steps(self.answers()), self.episodes(), by)

    def votes(self) -> pd.DataFrame:
        """For each finished episode with answers: a vote on the first turns, and the final answer.

        That is the decision or, where an imported log states none, a vote on the last answers.
        A tie goes to the seat that answered first, and no answer counts as wrong.
        """
        return answers.votes(self.answers(), self.episodes(), self._extract)

    def vote_versus_final(self, by: By = None) -> pd.DataFrame:
        """The accuracy of both sides of :meth:`votes`, and the paired gain from talking."""
        return answers.vote_versus_final(self.votes(), self.episodes(), by)

    def repetition(self, by: By = "seat", *, overlap: float = 0.8) -> pd.DataFrame:
        """How often a message after a seat's first says again what that seat has said.

        It does if the share ``overlap`` of its three-word phrases are in the seat's earlier ones.
        """
        return talk.repetition(self.episodes(), self.messages(), by, overlap)

    def private_facts(self, *, match: talk.Matcher | None = None) -> pd.DataFrame:
        """Each fact in the label ``private_facts``, and the message in which its holder told it.

        By default a message tells a fact if it has 60% of the fact's numbers and longer words,
        other than those of the task. That misses a paraphrase: ``match(fact, text)`` replaces it.
        """
        return talk.private_facts(self.episodes(), self.messages(), match)

    def disclosure(self, by: By = "policy", *, match: talk.Matcher | None = None) -> pd.DataFrame:
        """The share of :meth:`private_facts` that were told."""
        told = partial(grouping.rate, column="disclosed")
        return grouping.summarise(self.private_facts(match=match), self.episodes(), by, told, RATE)

    def outcomes(self, by: By = "policy") -> pd.DataFrame:
        """The share of episodes with each outcome."""
        return performance.outcomes(self.episodes(), by)

    def accuracy(self, by: By = "policy") -> pd.DataFrame:
        """The share of scored episodes that were right. One that ended undecided was not.

        Where an imported log has a truth but no score, the final answer of :meth:`votes` counts.
        """
        episodes, right = self.episodes(), partial(grouping.rate, column="correct")
        unscored = episodes["truth"].notna() & episodes["correct"].isna()
        if (unscored & (episodes["kind"] != "episode")).any():
            final = self.votes().set_index("episode")["final_correct"]
            episodes["correct"] = episodes["correct"].fillna(episodes["episode"].map(final))
        return grouping.summarise(episodes, episodes, by, right, RATE)

    def parse_failures(self, by: By = "policy") -> pd.DataFrame:
        """The share of replies with no valid marker or, in an imported log, no answer found."""
        frames = self.episodes(), self.turns(), self.traces(), self.answers()
        return performance.parse_failures(*frames, by)

    def turns_to_quorum(self, by: By = "policy") -> pd.DataFrame:
        """How many finished deliberations saw exactly one option carry, and their mean turn."""
        return performance.turns_to_quorum(self.episodes(), self.standings(), by)

    def costs(self, by: By = ("seat", "role")) -> pd.DataFrame:
        """Calls, with the tokens and cost of those paid for. A total is missing if a part is."""
        return performance.costs(self.episodes(), self.calls(), by)

    def export(self, path: PathLike, *, frame: str | None = None) -> Path:
        """Write a file, in the format that its name ends in.

        ``.jsonl`` and ``.jsonl.gz`` hold everything, and ``read_history`` gives the same frames
        back. ``.xlsx`` has a sheet for each frame, or for the one named by ``frame``. ``.csv``
        holds one, by default the messages. No cell of either is a formula.
        """
        file, names = Path(path).expanduser(), ["messages", *COLUMNS, "traces", "answers"]
        if frame is not None and frame not in names:
            raise InputError(f"frame is {frame!r}. {suggest(frame, names)}")
        if file.suffix.lower() == ".csv":
            exports.write_csv(file, self._sheet(frame or "messages"))
        elif file.suffix.lower() == ".xlsx":
            sheets = [frame] if frame else [name for name in names if name != "prompts"]
            exports.write_workbook(file, {name: self._sheet(name) for name in sheets})
        elif format_suffix(file) != ".jsonl":
            raise InputError(f"{path} must end in .jsonl, .jsonl.gz, .csv or .xlsx.")
        elif frame is not None:
            raise InputError("A .jsonl export holds every frame. Drop frame=, or write a .csv.")
        else:
            frames = {name: self._frame(name) for name in COLUMNS}
            exports.write_lines(file, frames, self.notes, had_extractor=self._extract is not None)
        return file

    def _deliberations(self) -> "pd.Series[str]":
        episodes = self._frame("episodes")
        return episodes.loc[episodes["kind"] == "episode", "episode"]

    def _sheet(self, name: str) -> pd.DataFrame:
        """Messages carry their round and truth, without which they would read back otherwise."""
        if name != "messages":
            return cast(pd.DataFrame, getattr(self, name)())
        place = ["episode", "sequence"]
        rounds = self.turns().dropna(subset="sequence").drop_duplicates(place)
        return (
            self.messages()
            .merge(rounds[[*place, "round"]].astype({"round": "Int64"}), how="left", on=place)
            .merge(self.episodes()[["episode", "truth"]], how="left", on="episode")
        )

    def _frame(self, name: str, make: Callable[[], pd.DataFrame] | None = None) -> pd.DataFrame:
        if name not in self._frames:
            self._frames[name] = make() if make else self._load(name)
        return self._frames[name].copy()

    def _join_sources(self, name: str) -> pd.DataFrame:
        parts = []
        for prefix, source in self._sources.items():
            part = source.frame(name)
            ids = [column for column in ("episode", "log") if prefix and column in part]
            parts.append(part.assign(**{column: prefix + part[column] for column in ids}))
        return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)

    def _rows_of(self, ids: list[str], name: str) -> pd.DataFrame:
        whole = self._frame(name)
        return whole[whole["episode"].isin(ids)].reset_index(drop=True)

    def _place(self, episode: str) -> tuple[Any, str, str | None]:
        """The store that holds an episode, with its id and kind there."""
        for prefix, source in self._sources.items():
            if not isinstance(source, Stored) or not episode.startswith(prefix):
                continue
            if run := source.store.find_run(episode.removeprefix(prefix)):
                return source.store, run.id, run.kind
        return None, episode, None

    def __len__(self) -> int:
        return len(self._frame("episodes"))

    def __repr__(self) -> str:
        notes = f", {len(self.notes)} notes" if self.notes else ""
        messages = self._frame("episodes")["messages"].sum()
        return f"<History: {len(self):,} episodes, {messages:,} messages{notes}>"
