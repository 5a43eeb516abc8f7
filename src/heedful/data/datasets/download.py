"""Find a published file: in $HEEDFUL_DATA, then in the user's cache, and only then on the web."""

import hashlib
import logging
import os
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from heedful.data.lines import open_binary, read_chunks
from heedful.errors import HeedfulError, log

_CONNECT_AND_READ_SECONDS = (5, 20)


class CorpusUnavailable(HeedfulError):
    """Published data is not on this machine and could not be downloaded."""


@dataclass(frozen=True)
class Resource:
    path: str  # Its place under $HEEDFUL_DATA and under the cache, such as 'multi30k/val.en.gz'.
    url: str
    sha256: str | None  # None only for a compressed file whose makers publish no checksum; its own CRC is checked.


def published(path: str) -> Path:
    """One of the files that `published.txt` lists, each with its address and checksum."""
    rows = map(str.split, (files(__package__) / "published.txt").read_text("utf-8").splitlines())
    return fetch(next(Resource(*row) for row in rows if row[0] == path))


def supplied(path: str) -> Path | None:
    folder = os.environ.get("HEEDFUL_DATA")
    return found if folder and (found := Path(folder).expanduser() / path).exists() else None


def fetch(resource: Resource) -> Path:
    """The file on this machine, downloaded first if need be."""
    if (found := supplied(resource.path)) and found.is_file():
        if not _is_intact(found, resource):
            log.warning("%s differs from the published file, so scores will not compare with others.", found)
        return found

    import pooch

    cached = Path(pooch.os_cache("heedful")) / resource.path
    if cached.is_file() and _is_intact(cached, resource):
        return cached
    if os.environ.get("HEEDFUL_OFFLINE", "") not in ("", "0"):
        raise _unavailable(resource, "HEEDFUL_OFFLINE forbids the download")
    _download(resource, cached)
    return cached


def _download(resource: Resource, path: Path) -> None:
    import pooch

    log.info("Downloading %s", resource.url)
    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(timeout=_CONNECT_AND_READ_SECONDS, chunk_size=2**16)
    try:
        pooch.retrieve(resource.url, resource.sha256, fname=path.name, path=path.parent, downloader=downloader)
        if resource.sha256 is None:
            _check_decompresses(path)
    except OSError as error:  # The errors of `requests` are among these.
        raise _unavailable(resource, f"the download failed ({_describe(error)})") from None
    except (ValueError, HeedfulError):
        path.unlink(missing_ok=True)
        raise _unavailable(resource, "the download gave other bytes than the published file's") from None


def _describe(error: OSError) -> str:
    response = getattr(error, "response", None)
    if response is not None:
        return f"HTTP {response.status_code}"
    return f"{error.strerror}: {error.filename}" if error.filename else error.strerror or type(error).__name__


def _check_decompresses(path: Path) -> None:
    with open_binary(path) as stream:
        if not sum(map(len, read_chunks(stream, str(path)))):
            raise HeedfulError(f"{path} is empty.")


def _is_intact(path: Path, resource: Resource) -> bool:
    if resource.sha256 is None:
        return True
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest() == resource.sha256
    except OSError:
        return False


def _unavailable(resource: Resource, reason: str) -> CorpusUnavailable:
    return CorpusUnavailable(
        f"{resource.path} is not on this machine, and {reason}. Get {resource.url}, "
        f"save it as {resource.path} inside a folder, and set HEEDFUL_DATA to that folder."
    )
