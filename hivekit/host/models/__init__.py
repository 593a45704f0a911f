"""Chat models: on a server, from a script, or any function."""

from hivekit.host.models.chat import ChatModel
from hivekit.host.models.model import Model, ModelLike, as_model
from hivekit.host.models.scripted import ScriptedModel
from hivekit.host.spending.reply import Message, ModelError, Reply, Request, ToolCall

__all__ = [
    "ChatModel",
    "Message",
    "Model",
    "ModelError",
    "ModelLike",
    "Reply",
    "Request",
    "ScriptedModel",
    "ToolCall",
    "as_model",
]
