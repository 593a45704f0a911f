import pytest

import hivekit as hk


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "gold", "equal"),
    [
        (r"\boxed{\dfrac{\sqrt{2}}{2}}", r"\frac{1}{\sqrt{2}}", True),
        (r"Answer: $(x + 1)^2$", "x^2+2x+1", True),
        (r"\boxed{2\frac{1}{2}}", "5/2", True),
        (r"\boxed{2\sqrt{3}}", r"3\sqrt{2}", False),
        ("Hard to say.", "1", False),
    ],
)
def test_equal_formulas(reply, gold, equal):
    assert hk.equal_formulas(hk.find_answer(reply), gold) is equal
