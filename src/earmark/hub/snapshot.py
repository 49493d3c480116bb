"""Downloads a model into the Hugging Face cache, where other programs find it too.

The hub's client starts a file again from nothing after a kill. So the large files are put in the
cache's `blobs` first, by downloads that resume. The client finds them there, and fetches the rest.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url, snapshot_download
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import filter_repo_objects, tqdm  # type: ignore[attr-defined]

from earmark.hub import transfer
from earmark.hub.meter import Meter, announce
from earmark.writing import write_file


class _Hidden(tqdm):
    """The client's bars would be drawn over ours, and are left with only small files to count."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]


class _Blob(NamedTuple):
    """A large file. In the cache, its name is its SHA-256."""

    file: str
    path: Path
    range: transfer.Range

    @property
    def part(self) -> Path:
        return self.path.with_suffix(".earmark.incomplete")

    def save(self, meter: Meter) -> None:
        cache, model = self.path.parents[2], self.path.parents[1].name
        with transfer.lock(cache / ".locks" / model / self.path.name):  # The client's own lock.
            if self.path.is_file():
                return
            self.range.save(self.part, meter)
            with self.part.open("rb") as file:
                intact = hashlib.file_digest(file, "sha256").hexdigest() == self.path.name
            if not intact:
                self.part.unlink()
                raise ValueError(f"{self.file} arrived damaged, and was discarded")
            self.part.replace(self.path)


def download(name: str, record: dict[str, Any], patterns: Sequence[str], revision: str) -> Path:
    """The folder of the commit whose listing is `record`, with the files that match `patterns`."""
    if not re.fullmatch("[0-9a-f]{40}", commit := record["sha"]):
        raise ValueError(f"{commit!r} is not a commit")
    root = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=name, repo_type="model"))
    folder = Path(root, "snapshots", commit)
    listed = [file["rfilename"] for file in record["siblings"]]
    wanted = filter_repo_objects(listed, allow_patterns=list(patterns))
    absent = [file for file in wanted if not (folder / file).is_file()]
    if blobs := list(_absent_blobs(name, commit, absent, root / "blobs")):
        meter = announce(name, sum(blob.range.left(blob.part) for blob in blobs))
        for blob in blobs:
            blob.save(meter)
    snapshot_download(
        name,
        revision=commit,
        allow_patterns=list(patterns),
        endpoint=transfer.endpoint(),
        tqdm_class=_Hidden,
    )
    for file in absent:  # The client makes do with its cache when the hub fails.
        if not (folder / file).is_file():
            raise ValueError(f"the hub did not serve {file}")
    for blob in blobs:
        if not (folder / blob.file).is_symlink():  # Without links, the client made a copy.
            blob.path.unlink(missing_ok=True)
    if revision != commit:  # So that the branch is found without a network.
        write_file(root / "refs" / revision, [commit.encode()])
    return folder


def _absent_blobs(name: str, commit: str, files: Sequence[str], blobs: Path) -> Iterator[_Blob]:
    """Each file is asked for its size and hash, since a mirror's listing may have neither."""
    for file in files:
        url = hf_hub_url(name, file, revision=commit, endpoint=transfer.endpoint())
        found = get_hf_file_metadata(url, endpoint=transfer.endpoint(), retry_on_errors=True)
        large = re.fullmatch("[0-9a-f]{64}", found.etag or "")
        if large and found.size and not (path := blobs / large[0]).is_file():
            yield _Blob(file, path, transfer.Range(url, 0, found.size, whole=True))
