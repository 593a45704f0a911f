from hivekit.host.spending import UnknownSpending

__all__ = ["UnknownSpending"]
