"""Data to start from. The two small sets ship with hivekit; the rest download once."""

from hivekit.lab.datasets.answer_sets import mmlu_pro, small_models
from hivekit.lab.datasets.debates import debates, small_debates
from hivekit.lab.datasets.downloads import DownloadError
from hivekit.lab.datasets.text_sets import banking77, clinc150, gsm8k, hiddenbench

__all__ = [
    "DownloadError",
    "banking77",
    "clinc150",
    "debates",
    "gsm8k",
    "hiddenbench",
    "mmlu_pro",
    "small_debates",
    "small_models",
]
