"""Names for parameter sets, for test ids, folders and baseline files."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

_LONGEST = 60


def case_name(parameters: Mapping[str, Any], prefix: str = "") -> str:
    """A file name such as ``tune_quorum-seed=1``, the same for the same parameters in any order."""
    words = "-".join(f"{name}={parameters[name]}" for name in sorted(parameters))
    safe = re.sub(r"[^a-z0-9_=.+-]+", "_", words.lower())[:_LONGEST]
    if safe != words:
        # Two sets must not share a name once case, punctuation and length are gone.
        digest = hashlib.sha256(json.dumps(parameters, sort_keys=True, default=str).encode())
        safe = f"{safe.rstrip('_.')}-{digest.hexdigest()[:6]}"
    return "-".join(filter(None, (prefix, safe)))
