"""The tables of docs/policies.md come from the models. Run this file to write them again."""

import pkgutil
import re
from pathlib import Path

from pydantic_core import PydanticUndefined

import hivekit as hk
from hivekit.core.settings import Setting
from hivekit.core.values import Policy

PAGE = Path(__file__).parents[1] / "docs" / "policies.md"
TABLE = re.compile(r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(name):
    policy = pkgutil.resolve_name(name)
    lines = ["| Field | Default | Meaning |", "|---|---|---|"]
    for field_name, field in policy.model_fields.items():
        default = field.get_default(call_default_factory=True)
        if field.repr:
            shown = repr(default)
            if isinstance(default, Policy):
                shown = f"{type(default).__name__}({'' if default == type(default)() else '...'})"
            shown = "required" if default is PydanticUndefined else f"`{shown}`"
            meaning = Setting(field_name, default, field).description.replace("``", "`")
            assert meaning, f"{name}.{field_name} needs a docstring"
            lines.append(f"| `{field_name}` | {shown} | {meaning.replace('|', 'or')} |")
    return "\n".join(lines) + "\n"


def regenerated():
    return TABLE.sub(lambda old: old[1] + table(old[2]) + old[3], PAGE.read_text(encoding="utf-8"))


def test_the_reference_tables_match_the_models():
    assert PAGE.read_text(encoding="utf-8") == regenerated(), f"Run: python {__file__}"


def test_every_arm_with_settings_has_a_table():
    listed = {name.rpartition(".")[2] for _, name, _ in TABLE.findall(regenerated())}
    arms = [getattr(hk.arms, name) for name in hk.arms.__all__]
    tunable = {
        arm.__name__
        for arm in arms
        if isinstance(arm, type) and any(f.repr for f in getattr(arm, "model_fields", {}).values())
    }
    assert tunable <= listed


if __name__ == "__main__":
    PAGE.write_text(regenerated(), encoding="utf-8")
