"""A router that matches words and parts of words. It needs no download."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hivekit.host.routers.fitted import Encode, FittedRouter

if TYPE_CHECKING:
    from hivekit.host.routers.scoring import Vectors

# Chinese and Japanese put no space between words, so each character counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+"


class LexicalRouter(FittedRouter):
    """Routes by TF-IDF of words, word pairs and four-letter fragments.

    ``LexicalRouter(texts, agents)`` learns from examples, and ``LexicalRouter()`` from the
    candidates' descriptions. It knows no synonyms.

    >>> LexicalRouter(["Block my card.", "What is my loan's rate?"], ["cards", "loans"])
    <LexicalRouter on 2 examples>
    """

    tag = "LexicalRouter"
    name = "lexical"
    weakest_fit = 0.05

    def _encoder(self, texts: Sequence[str]) -> Encode:
        return _TermEncoder(texts)


class _TermEncoder:
    def __init__(self, texts: Sequence[str]) -> None:
        self._kinds = [
            _Terms(texts, token_pattern=_WORD, ngram_range=(1, 2)),
            _Terms(texts, analyzer="char_wb", ngram_range=(4, 4)),
        ]

    def __call__(self, texts: Sequence[str]) -> "Vectors":
        from scipy import sparse

        weighted = sparse.hstack([kind.weigh(texts) for kind in self._kinds], format="csr")
        return weighted / len(self._kinds) ** 0.5


class _Terms:
    """TF-IDF in which unknown terms still count towards a message's length.

    Dropping them, as a vocabulary does, would make a strange message with one familiar word look
    like a perfect match.
    """

    def __init__(self, texts: Sequence[str], **analysis: Any) -> None:
        import numpy as np
        from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

        self._count = HashingVectorizer(
            strip_accents="unicode", alternate_sign=False, norm=None, n_features=2**19, **analysis
        )
        counts = self._count.transform(texts)
        self._known = np.unique(counts.indices)
        self._tfidf = TfidfTransformer(sublinear_tf=True).fit(counts)

    def weigh(self, texts: Sequence[str]) -> "Vectors":
        return self._tfidf.transform(self._count.transform(texts))[:, self._known]
