"""A router that matches meanings, with sentence embeddings computed on this machine."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import chain
from textwrap import wrap
from typing import TYPE_CHECKING, Any

from hivekit.core.errors import HivekitError, InputError, suggest
from hivekit.host.extras import import_extra
from hivekit.host.progress import report_progress
from hivekit.host.routers.examples import NOBODY_WORDS
from hivekit.host.routers.fitted import Encode, FittedRouter

if TYPE_CHECKING:
    from hivekit.host.routers.scoring import Vectors

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
EmbeddingModel = str | Callable[[list[str]], Any]

_BATCH = 32
_PIECE_CHARS = 500
"""Within a model's 512 tokens, even where every character is one."""


class EmbeddingUnavailable(HivekitError):
    """The embedding model could not be downloaded or loaded."""


class EmbeddingRouter(FittedRouter):
    """Routes by sentence embeddings.

    ``EmbeddingRouter(texts, agents)`` learns from examples, and ``EmbeddingRouter()`` from the
    candidates' descriptions. ``model`` is a name that fastembed knows, or a function from a list of
    texts to one vector each. A named model needs the ``embed`` extra, and is downloaded once.
    """

    tag = "EmbeddingRouter"
    weakest_fit = 0.15

    def __init__(
        self,
        texts: Iterable[str] | None = None,
        agents: Iterable[object] | None = None,
        *,
        model: EmbeddingModel = DEFAULT_MODEL,
        nobody: Iterable[str] = NOBODY_WORDS,
    ) -> None:
        if isinstance(model, str):
            _load(model)  # Now, so that no message's time-out has to cover a download.
        self.model = model
        self.name = model if isinstance(model, str) else "embedding"
        super().__init__(texts, agents, nobody=nobody)

    @property
    def identity(self) -> tuple[object, ...]:
        return self.model, *super().identity

    def _encoder(self, texts: Sequence[str]) -> Encode:
        return partial(embed, model=self.model)


def embed(texts: Sequence[str], model: EmbeddingModel = DEFAULT_MODEL) -> "Vectors":
    """A unit vector for each text."""
    import numpy as np

    given = _embed_in_pieces(model, texts) if isinstance(model, str) else model(list(texts))
    vectors = np.array(list(given), dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise InputError(
            f"The embedding model gave shape {vectors.shape} for {len(texts)} texts. "
            "It must give one vector of finite numbers for each."
        )
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)


def _embed_in_pieces(model: str, texts: Sequence[str]) -> list[Any]:
    """Each text as the sum of its pieces, by length, since a model drops what follows its limit."""
    pieces = [wrap(text, _PIECE_CHARS) or [""] for text in texts]
    # A batch is padded to its longest text, so texts of like length go together.
    ordered = sorted(dict.fromkeys(chain.from_iterable(pieces)), key=len)
    vectors = {}
    for piece, vector in zip(ordered, _load(model).embed(ordered, batch_size=_BATCH), strict=True):
        vectors[piece] = vector * max(len(piece), 1)
        if len(vectors) % (16 * _BATCH) == 0:
            report_progress("Embedding messages", len(vectors), len(ordered))
    return [sum(vectors[piece] for piece in parts) for parts in pieces]


@cache
def _load(model: str) -> Any:
    from platformdirs import user_cache_path

    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    embedding = import_extra("fastembed", "embed").TextEmbedding
    known = [entry["model"] for entry in embedding.list_supported_models()]
    if model == DEFAULT_MODEL and model not in known:
        describe = import_extra("fastembed.common.model_description", "embed")
        source, pooling = describe.ModelSource(hf=model), describe.PoolingType.MEAN
        embedding.add_custom_model(
            model,
            pooling,
            normalization=True,
            sources=source,
            dim=384,
            model_file="onnx/model.onnx",
        )
    elif model not in known:
        raise InputError(f"model is {model!r}, which fastembed lacks. {suggest(model, known)}")

    folder = os.environ.get("FASTEMBED_CACHE_PATH") or user_cache_path("hivekit") / "models"
    try:
        return embedding(model, cache_dir=str(folder))
    except Exception as error:
        raise EmbeddingUnavailable(
            f"Could not load {model} into {folder}: {error} The first use downloads it from "
            'Hugging Face. router="lexical" needs no download.'
        ) from error
