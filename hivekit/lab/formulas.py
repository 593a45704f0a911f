"""Judging formulas, with the ``math`` extra."""

import re
import threading
from functools import lru_cache
from typing import Any

from hivekit.core.answers import canonical
from hivekit.host.extras import import_extra

_LONGEST_FORMULA = 200
_SECONDS = 5
_ASTRONOMICAL = re.compile(r"\^[{(]?[^\s+}-]*\^|\^[{(]?\d{5}|\d{5}\)?!")


def equal_formulas(answer: str | None, gold: str) -> bool:
    """Whether two formulas are equal, by math-verify. Pass it as ``score=``.

    >>> hk.equal_formulas(r"\\frac{\\sqrt{2}}{2}", r"\\frac{1}{\\sqrt{2}}")
    True
    """
    if answer is None:
        return False
    if canonical(answer) == canonical(gold):
        return True
    # math-verify's time-out is a signal, which only the main thread may use.
    seconds = _SECONDS if threading.current_thread() is threading.main_thread() else None
    if len(answer) > _LONGEST_FORMULA or (seconds is None and _ASTRONOMICAL.search(answer)):
        return False
    verify = import_extra("math_verify", "math").verify
    return bool(verify(_parsed(gold), _parsed(answer), timeout_seconds=seconds))


@lru_cache(maxsize=4096)
def _parsed(formula: str) -> Any:
    parse = import_extra("math_verify", "math").parse
    return parse(f"${formula.strip('$')}$", parsing_timeout=None)
