"""Chat models, and the one path through which their calls are cached, limited and recorded."""

from hivekit.host.models.chat import ChatModel
from hivekit.host.models.meter import Meter, charging
from hivekit.host.models.model import Model, ModelLike, as_model
from hivekit.host.models.reply import Message, ModelError, Reply, Request, ToolCall
from hivekit.host.models.scripted import ScriptedModel

__all__ = [
    "ChatModel",
    "Message",
    "Meter",
    "Model",
    "ModelError",
    "ModelLike",
    "Reply",
    "Request",
    "ScriptedModel",
    "ToolCall",
    "as_model",
    "charging",
]
