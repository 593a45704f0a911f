import inspect
import pydoc

import pytest

import hivekit as hk
from hivekit.core.values import Policy

KINDS = {
    name: kind
    for home in (hk, hk.arms, hk.participants)
    for name in home.__all__
    if name.endswith(("Policy", "Limits")) or home is not hk
    if isinstance(kind := getattr(home, name), type) and issubclass(kind, Policy)
}


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_each_setting_is_in_the_signature_and_the_help_with_its_meaning(kind):
    settings = {name: field for name, field in kind.model_fields.items() if field.repr}
    parameters = inspect.signature(kind).parameters
    assert parameters.keys() == settings.keys()
    shown = " ".join(pydoc.getdoc(kind).split())
    for name, field in settings.items():
        assert field.description, name
        default = "" if field.is_required() else f" = {parameters[name].default!r}"
        assert f"{name}{default} {' '.join(field.description.split())}" in shown


def test_the_signature_is_the_same_before_and_after_first_use():
    class Mine(hk.arms.Solo):
        patience: int = 2

    before = str(inspect.signature(Mine))
    assert Mine("ana").member == "ana"
    assert before == str(inspect.signature(Mine)) == "(member=None, *, patience=2)"
    with pytest.raises(TypeError, match=r"Mine\(member=None"):
        Mine("ana", 3)
