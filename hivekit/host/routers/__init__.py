"""Routers and selectors, and the walk down the responder ladder that consults them."""

from hivekit.core.routing import JevRouter
from hivekit.host.routers.arguments import Selector
from hivekit.host.routers.chat import ChatRouter, ChatSelector
from hivekit.host.routers.embedding import EmbeddingRouter, EmbeddingUnavailable
from hivekit.host.routers.evaluations import evaluation_from
from hivekit.host.routers.lexical import LexicalRouter
from hivekit.host.routers.response import Response
from hivekit.host.routers.transport import HttpTransport, TransportError
from hivekit.host.routers.walk import walk_ladder

__all__ = [
    "ChatRouter",
    "ChatSelector",
    "EmbeddingRouter",
    "EmbeddingUnavailable",
    "HttpTransport",
    "JevRouter",
    "LexicalRouter",
    "Response",
    "Selector",
    "TransportError",
    "evaluation_from",
    "walk_ladder",
]
