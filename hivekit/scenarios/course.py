"""The notebooks that ship with hivekit."""

import shutil
from pathlib import Path

from hivekit.core.errors import InputError
from hivekit.host.files import shipped


def copy_course(folder: Path) -> list[Path]:
    """Copy the notebooks, their suite and its baselines. No file that differs is overwritten."""
    course = shipped("notebooks")
    sources = [
        path
        for pattern in ("*.ipynb", "*.toml", "*.md", "baselines/*.json")
        for path in sorted(course.glob(pattern))
    ]
    targets = {source: folder / source.relative_to(course) for source in sources}
    for source, target in targets.items():
        if target.exists() and target.read_bytes() != source.read_bytes():
            raise InputError(
                f"{target} exists and differs. Move it away, or choose another folder."
            )
    for source, target in targets.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    return list(targets.values())
