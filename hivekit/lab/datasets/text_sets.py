"""Data sets of messages to route and tasks to put to models.

Each frame has its credit and licence in ``attrs``.
"""

from pathlib import Path
from typing import Literal

import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.datasets.downloads import PUBLICATIONS, DownloadError
from hivekit.lab.readers.files import PathLike, read_json, read_json_lines
from hivekit.lab.readers.normalisers import final_answer
from hivekit.lab.readers.tables import read_table

_GSM8K_SIZES = {"test": 1_319, "train": 7_473}


def clinc150(*, base_url: str | None = None, cache: PathLike | None = None) -> pd.DataFrame:
    """Messages in 10 domains and 150 intents (Larson et al. 2019, CC BY 3.0).

    >>> train = hk.datasets.clinc150().query("split == 'train'")
    >>> ladder = hk.Ladder.from_examples(train["text"], train["domain"])

    The columns are message_id, split (train, val or test), text, domain and intent. A message that
    no agent should take has the domain ``out_of_scope`` and the intent ``oos``. ``base_url`` names
    a mirror, and ``cache`` the folder for downloads.
    """
    messages, domains = map(read_json, _fetch("clinc150", base_url, cache))
    domain_of = {intent: domain for domain, intents in domains.items() for intent in intents}
    rows = [
        (split, text.strip(), domain_of.get(intent, "out_of_scope"), intent)
        for split in ("train", "val", "test")
        for text, intent in messages[split] + messages[f"oos_{split}"]
    ]
    return _messages("clinc150", pd.DataFrame(rows, columns=["split", "text", "domain", "intent"]))


def banking77(*, base_url: str | None = None, cache: PathLike | None = None) -> pd.DataFrame:
    """Bank customers' messages in 77 intents (Casanueva et al. 2020, CC BY 4.0).

    >>> train = hk.datasets.banking77().query("split == 'train'")
    >>> ladder = hk.Ladder.from_examples(train["text"], train["intent"])

    The columns are message_id, split (train or test), text and intent. ``base_url`` names a
    mirror, and ``cache`` the folder for downloads.
    """
    splits = [
        read_table(file, {"text": (), "intent": ["category"]}).frame.assign(split=file.stem)
        for file in _fetch("banking77", base_url, cache)
    ]
    return _messages("banking77", pd.concat(splits, ignore_index=True)[["split", "text", "intent"]])


def hiddenbench(*, base_url: str | None = None, cache: PathLike | None = None) -> pd.DataFrame:
    """65 hidden-profile tasks (Li, Naito and Shirado 2026, MIT), which ``read_tasks`` takes.

    >>> tasks = hk.read_tasks(hk.datasets.hiddenbench())

    The columns are the publisher's: id, name, description, shared_information, hidden_information,
    possible_answers, correct_answer and rationale, which gives the answer away. ``base_url`` names
    a mirror, and ``cache`` the folder for downloads.
    """
    [file] = _fetch("hiddenbench", base_url, cache)
    return _credited("hiddenbench", pd.DataFrame(read_json(file)))


def gsm8k(
    split: Literal["test", "train"] = "test",
    *,
    base_url: str | None = None,
    cache: PathLike | None = None,
) -> pd.DataFrame:
    """Grade-school word problems (Cobbe et al. 2021, MIT), which ``read_tasks`` takes.

    >>> tasks = hk.read_tasks(hk.datasets.gsm8k().head(100))

    The columns are question_id, question, gold (a number) and solution, which reaches no model.
    ``base_url`` names a mirror, and ``cache`` the folder for downloads.
    """
    if split not in _GSM8K_SIZES:
        raise InputError(f"split is {split!r}. Pass 'test' or 'train'.")
    [file] = PUBLICATIONS["gsm8k"].fetch([f"grade_school_math/data/{split}.jsonl"], base_url, cache)
    try:
        problems = [(line["question"], line["answer"]) for _, line in read_json_lines(file)]
    except (InputError, LookupError, TypeError):
        problems = []
    if len(problems) != _GSM8K_SIZES[split]:
        raise DownloadError(
            f"{file} does not hold GSM8K's {_GSM8K_SIZES[split]:,} {split} problems. Delete it, "
            "and download it again."
        )
    prefix = "gsm8k" if split == "test" else "gsm8k-train"
    rows = [
        (f"{prefix}-{number:04}", question, final_answer(solution).replace(",", ""), solution)
        for number, (question, solution) in enumerate(problems)
    ]
    columns = ["question_id", "question", "gold", "solution"]
    return _credited("gsm8k", pd.DataFrame(rows, columns=columns))


def _fetch(name: str, base_url: str | None, cache: PathLike | None) -> list[Path]:
    return PUBLICATIONS[name].fetch(list(PUBLICATIONS[name].hashes), base_url, cache)


def _messages(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    frame.insert(0, "message_id", [f"{name}-{number:05}" for number in range(len(frame))])
    return _credited(name, frame)


def _credited(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    published = PUBLICATIONS[name]
    frame.attrs = {
        "title": published.title,
        "credit": published.credit,
        "licence": published.licence,
    }
    return frame
