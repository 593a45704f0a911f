from hivekit.host.spending.reply import ToolCall

__all__ = ["ToolCall"]
