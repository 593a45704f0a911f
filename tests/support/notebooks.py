"""Small notebooks, and the command line as a user runs it."""

import json
import subprocess
import sys


def write_notebook(path, *sources, parameters=None):
    """A notebook of code cells, after a parameters cell if one is given."""
    tagged = [] if parameters is None else [(parameters, ["parameters"])]
    cells = [
        {
            "id": f"cell-{number}",
            "cell_type": "code",
            "source": source,
            "metadata": {"tags": tags},
            "outputs": [],
            "execution_count": None,
        }
        for number, (source, tags) in enumerate([*tagged, *((source, []) for source in sources)])
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
    )
    return path


def hivekit(*arguments, cwd=None, env=None):
    command = [sys.executable, "-m", "hivekit", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
