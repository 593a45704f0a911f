"""Fetching a data set's files from its publisher, once."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path, PurePosixPath

from hivekit.core.errors import HivekitError
from hivekit.host.progress import report_progress
from hivekit.lab.readers.files import PathLike

_TIMEOUT_SECONDS = 30


class DownloadError(HivekitError, OSError):
    """A data set's file could not be fetched. The message says where to put it by hand."""


@dataclass(frozen=True)
class Publication:
    """A data set as its authors published it."""

    name: str
    title: str
    credit: str
    licence: str
    base_url: str
    hashes: dict[str, str]
    """Each file's SHA-256, by its path below the base address. Empty where none is known."""

    def fetch(
        self, paths: Sequence[str], base_url: str | None, cache: PathLike | None
    ) -> list[Path]:
        """Local copies of these files, each checked against its hash."""
        import platformdirs
        import pooch

        root = Path(cache).expanduser() if cache else platformdirs.user_cache_path("hivekit", False)
        local = {path: root / self.name / PurePosixPath(path).name for path in paths}
        base = (base_url or self.base_url).rstrip("/")
        for done, (path, file) in enumerate(local.items()):
            report_progress(f"Fetching {self.title}", done, len(paths))
            try:
                pooch.retrieve(
                    f"{base}/{path}",
                    known_hash=f"sha256:{self.hashes[path]}" if self.hashes[path] else None,
                    fname=file.name,
                    path=file.parent,
                    downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS),
                )
            except (OSError, ValueError) as error:
                lacking = [other for other in paths if other == path or not local[other].exists()]
                urls = "".join(f"\n  {base}/{other}" for other in lacking)
                stale = " The copy already there has the wrong hash." if file.exists() else ""
                raise DownloadError(
                    f"Could not download {file.name} of {self.title}: {error}\n"
                    f"Pass a mirror as base_url=, or put these files in {file.parent} by hand."
                    f"{stale}{urls}"
                ) from None
        return list(local.values())


PUBLICATIONS = {
    name: Publication(name=name, **fields)
    for name, fields in tomllib.loads(
        files("hivekit.lab.datasets").joinpath("publications.toml").read_text(encoding="utf-8")
    ).items()
}
