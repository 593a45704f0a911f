"""Data sets of whole debates."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from hivekit.core.errors import InputError
from hivekit.host.files import shipped
from hivekit.lab.datasets.downloads import PUBLICATIONS
from hivekit.lab.history import read_history
from hivekit.lab.history.formats.debates import is_debate
from hivekit.lab.readers.files import PathLike, read_zipped_json
from hivekit.lab.rooms.debates import DebateRooms
from hivekit.lab.studies.debates import read_debates


def small_debates() -> DebateRooms:
    """Real debates of three SmolLM3-3B members over three rounds, on model-written sums. Offline.

    >>> hk.datasets.small_debates().by_round()
    """
    debates = read_debates(shipped("data") / "small_debates" / "debates.csv")
    debates.source = "hivekit's small_debates set"
    debates.notes += ("The questions are model-written. The replies are those of SmolLM3-3B.",)
    return debates


def debates(*, base_url: str | None = None, cache: PathLike | None = None) -> DebateRooms:
    """Published debates of small open models (Ferreira et al.), with a team for each result file.

    ``base_url`` names a mirror, and ``cache`` the folder for downloads.

    >>> hk.datasets.debates().by_round()
    """
    published = PUBLICATIONS["debates"]
    (archive,) = published.fetch(list(published.hashes), base_url, cache)
    if not (tables := list(_result_tables(archive))):
        raise InputError(f"{archive} holds no debates. Delete it, and download it again.")
    rooms = read_debates(pd.concat(tables, ignore_index=True))
    rooms.source = published.title
    rooms.notes += (f"They are by {published.credit}. Licence: {published.licence}.",)
    return rooms


def _result_tables(path: Path) -> Iterator[pd.DataFrame]:
    for name, log in sorted(read_zipped_json(path)):
        if isinstance(log, dict) and log and all(map(is_debate, log.values())):
            table = read_history(log).rooms().to_frame()
            is_lettered = table["gold"].str.fullmatch("[A-Z]")
            yield table.drop(columns="n_options", errors="ignore").assign(
                team=name.partition("/")[2].removesuffix(".json"),
                subject=is_lettered.map({True: "multiple choice", False: "free answer"}),
                question_id=table["question"],
            )
