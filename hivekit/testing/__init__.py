"""Contract tests for the parts that you plug into hivekit."""

from hivekit.testing.session_log import SessionLogContract

__all__ = ["SessionLogContract"]
