"""One commit of a data set on the hub, and the downloads of its files."""

import io
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import orjson

from earmark.data.hub import cache
from earmark.data.hub.clip import Origin
from earmark.data.hub.repo import Repo
from earmark.errors import InputError
from earmark.hub import transfer
from earmark.hub.meter import Meter, announce, log, size


class UnreachableError(InputError):
    """The hub gave no answer, so what is cached may stand in for it."""


class Remote(Repo):
    """One commit of a set on the hub. Once a pinned commit is cached, the hub is not asked."""

    def __init__(self, name: str, revision: str | None = None, dry_run: bool = False) -> None:
        self.name = f"hf:{name}"
        self.origins, self.dry_run = [], dry_run
        self.meter: Meter | None = None
        """Counts the audio, once its size has been announced."""
        self._id = name
        self._endpoint = transfer.endpoint()
        self._lost: UnreachableError | None = None
        self._announcing = threading.Lock()
        kept = cache.path_for(name, "listing", revision)
        listing, remark = cache.read_json(kept), ""
        if not (listing and re.fullmatch(r"[0-9a-f]{40}", revision or "")):
            try:
                listing = self._list(revision)
            except UnreachableError:
                if not listing:
                    raise
                remark = ", from the cache because the hub could not be reached"
            else:
                for path in {kept, cache.path_for(name, "listing", listing["commit"])}:
                    cache.write(path, [orjson.dumps(listing)])
        self._commit: str = listing["commit"]
        self.version = f"commit {self._commit}{remark}"
        self.sizes, self.configs = listing["sizes"], listing["configs"]

    def read(self, path: str, start: int, length: int, meter: Meter | None = None) -> bytes:
        with self.downloading():
            self._range(path, start, start + length).copy(content := io.BytesIO(), meter)
        return content.getvalue()

    def file(self, path: str) -> Path:
        target = self._target(path)
        if download := self.whole(path):
            if self.meter is None:  # It is a table, since audio has been announced by now.
                meter = announce(f"{self.name}/{path}", download.left, table=True)
                download = replace(download, meter=meter)
            with download.held():
                if not target.is_file():
                    download.save().replace(target)
        return target

    def cache_path(self, path: str) -> Path:
        return cache.path_for(self._id, self._commit, path)

    def whole(self, path: str) -> "Download | None":
        """All of a file, unless it is in the cache."""
        return None if self._target(path).is_file() else self.download(path, 0, self.sizes[path])

    def download(self, path: str, start: int, end: int) -> "Download":
        part = self.cache_path(path).with_suffix(f".{start}.part")
        return Download(part, self, self._range(path, start, end))

    def expect_audio(self) -> None:
        """Where no job has said how much audio it needs, say the most that it can be."""
        with self._announcing:
            if self.meter is None:
                most = sum(download.left for download in pending_downloads(self.origins))
                log.warning(
                    "Downloading audio from %s as it is needed: at most %s.", self.name, size(most)
                )
                self.meter = Meter("audio", most)

    def _target(self, path: str) -> Path:
        suffix = Path(path).suffix
        return self.cache_path(path).with_suffix(suffix if suffix[1:].isalnum() else "")

    def _list(self, revision: str | None) -> dict[str, Any]:
        with self._asking(revision):
            record = transfer.listing("dataset", self._id, revision)
            return {
                "commit": record["sha"],
                "sizes": {file["rfilename"]: file.get("size") or 0 for file in record["siblings"]},
                "configs": (record.get("cardData") or {}).get("configs"),
            }

    def _range(self, path: str, start: int, end: int) -> transfer.Range:
        from huggingface_hub import hf_hub_url

        url = hf_hub_url(
            self._id, path, repo_type="dataset", revision=self._commit, endpoint=self._endpoint
        )
        return transfer.Range(url, start, end, whole=end - start == self.sizes[path])

    @contextmanager
    def downloading(self) -> Iterator[None]:
        """After one download's last attempt has failed, every other fails at once."""
        if self._lost:
            raise UnreachableError(str(self._lost))
        try:
            with self._asking():
                yield
        except UnreachableError as error:
            self._lost = error
            raise

    @contextmanager
    def _asking(self, revision: str | None = None) -> Iterator[None]:
        """Turns a request's failure into what the user can do about it."""
        from huggingface_hub import errors

        try:
            yield
        except transfer.NoRangesError as error:
            raise InputError(
                f"{self._endpoint} does not serve parts of files. {self._advice_to_copy}"
            ) from error
        except errors.GatedRepoError as error:
            raise InputError(
                f"{self.name} is gated. Accept its terms at {self._endpoint}/datasets/{self._id}, "
                "then set HF_TOKEN to a token of that account."
            ) from error
        except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
            raise InputError(
                f"{self.name}: the hub has no such data set. Check the name, and if the set is "
                "private, set HF_TOKEN to a token that may read it."
            ) from error
        except errors.RevisionNotFoundError as error:
            raise InputError(f"{self.name} has no revision {revision!r}.") from error
        except errors.HfHubHTTPError as error:
            status = error.response.status_code
            if status in (401, 403):
                raise InputError(
                    f"{self.name}: the hub refused access (HTTP {status}). Check HF_TOKEN. "
                    + self._advice_to_copy
                ) from error
            raise self._unreachable(f"HTTP {status}") from error
        except Exception as error:
            if isinstance(error, OSError) and error.errno:
                raise  # The disk has failed, and not the hub.
            raise self._unreachable(transfer.cause(error)) from error

    def _unreachable(self, cause: str) -> UnreachableError:
        return UnreachableError(
            f"{self.name} is not all in the cache, and {self._endpoint} did not serve it "
            f"({cause}). Try again with a connection, or set HF_ENDPOINT to a mirror. "
            + self._advice_to_copy
        )

    @property
    def _advice_to_copy(self) -> str:
        return (
            f"A copy works too: make one with `hf download {self._id} --repo-type dataset "
            "--local-dir PATH`, and give it to a suite with --source NAME=PATH."
        )


@dataclass(frozen=True, slots=True)
class Download:
    """What is downloaded as one: a loose file, or the audio of a row group."""

    part: Path
    """Holds the bytes that have arrived, also those of a run that was killed."""
    repo: Remote = field(compare=False)
    range: transfer.Range = field(compare=False)
    meter: Meter | None = field(default=None, compare=False)

    @property
    def left(self) -> int:
        return self.range.left(self.part)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Lock the download. Check again inside, since another process may have finished it."""
        with cache.writing(self.part.parent), transfer.lock(self.part):
            yield

    def save(self) -> Path:
        with self.repo.downloading():
            self.range.save(self.part, self.meter or self.repo.meter)
        return self.part


def pending_downloads(origins: Iterable[Origin]) -> list[Download]:
    """The downloads that these recordings need, each once."""
    downloads: dict[Download | None, None] = {}
    for origin in origins:
        with suppress(InputError):  # The clip is unreadable, and the run will say why.
            downloads[origin.pending()] = None
    return [download for download in downloads if download]
