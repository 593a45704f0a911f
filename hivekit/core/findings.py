"""What a lint check returns."""

from hivekit.core.values import Value


class Finding(Value):
    """Something that is legal but likely to mislead."""

    code: str
    """A stable snake_case name for the kind of pitfall."""
    message: str
    """What was found, with the names and numbers concerned."""
    remedy: str
    """What to change."""

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}"
