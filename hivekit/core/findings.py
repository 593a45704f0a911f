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


class Findings(list[Finding]):
    """A list of findings that prints as sentences."""

    def __repr__(self) -> str:
        return "\n".join(map(str, self)) or "No findings."
