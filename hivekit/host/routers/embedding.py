"""A router that matches meanings, with sentence embeddings computed on this machine."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from hivekit.core.errors import HivekitError, InputError, suggest
from hivekit.host.extras import import_extra
from hivekit.host.progress import report_progress
from hivekit.host.routers.fitted import Encode, FittedRouter

if TYPE_CHECKING:
    from hivekit.host.routers.scoring import Vectors

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_BATCH = 32


class EmbeddingUnavailable(HivekitError):
    """The embedding model could not be downloaded or loaded."""


class EmbeddingRouter(FittedRouter):
    """Routes by sentence embeddings.

    ``EmbeddingRouter(texts, agents)`` learns from examples, and ``EmbeddingRouter()`` from the
    candidates' descriptions. ``model`` is a name that fastembed knows, or a function from a list of
    texts to one vector each. A named model needs the ``embed`` extra, and is downloaded once.
    """

    weakest_fit = 0.15

    def __init__(
        self,
        texts: Iterable[str] | None = None,
        agents: Iterable[object] | None = None,
        *,
        model: str | Callable[[list[str]], Any] = DEFAULT_MODEL,
    ) -> None:
        if isinstance(model, str):
            _load(model)  # Now, so that no message's time-out has to cover a download.
            self.name, self._embed = model, partial(_embed_with_fastembed, model)
        else:
            self.name, self._embed = "embedding", partial(model)
        super().__init__(texts, agents)

    def _encoder(self, texts: Sequence[str]) -> Encode:
        return self._unit_vectors

    def _unit_vectors(self, texts: Sequence[str]) -> "Vectors":
        import numpy as np

        vectors = np.array(list(self._embed(list(texts))), dtype=np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise InputError(
                f"The embedding model gave shape {vectors.shape} for {len(texts)} texts. "
                "It must give one vector of finite numbers for each."
            )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)


def _embed_with_fastembed(model: str, texts: list[str]) -> list[Any]:
    # A batch is padded to its longest text, so texts of like length go together.
    ordered = sorted(dict.fromkeys(texts), key=len)
    vectors = {}
    for text, vector in zip(ordered, _load(model).embed(ordered, batch_size=_BATCH), strict=True):
        vectors[text] = vector
        if len(vectors) % (16 * _BATCH) == 0:
            report_progress("Embedding messages", len(vectors), len(ordered))
    return [vectors[text] for text in texts]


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
