"""Sets whose recordings are in a tar file, and columns that hold JSON text."""

import json
import tarfile

import pytest

import earmark
from earmark.errors import InputError
from earmark.suites.build import build
from tests.support import write_jsonl
from tests.support.benchmarks import Scripted
from tests.support.hub import Hub, HubSet, tar
from tests.support.layouts import clip

SUITE = """
[sources.calls]
hub = "a/calls"
archive = { file = "audio.tar.gz", table = "rows.json", column = "file" }

[parts.calls]
task = "yesno"
sources = "calls"
"""


@pytest.fixture
def hub(shared, monkeypatch, tmp_path):
    (tmp_path / "calls.toml").write_text(SUITE)
    rows = [{"file": f"./audio/{n}.wav", "answer": "yes"} for n in range(3)]
    archive = tar({f"audio/{n}.wav": clip()["bytes"] for n in range(3)})
    files = {"rows.json": json.dumps(rows).encode(), "audio.tar.gz": archive}
    with Hub({"a/calls": HubSet(files)}) as hub:
        yield hub.point(monkeypatch, tmp_path)


def run(tmp_path, system=None, **options):
    return earmark.run(
        tmp_path / "calls.toml", {"m": system or Scripted(lambda _: "Yes")}, **options
    )


def downloads(hub):
    return sum(path == "audio.tar.gz" for _, path, *_ in hub.served)


def test_the_archive_is_fetched_once_and_not_in_a_dry_run(hub, tmp_path):
    assert "A real run would download" in str(run(tmp_path, dry_run=True))
    assert downloads(hub) == 0
    system = Scripted(lambda _: "Yes")
    assert run(tmp_path, system, limit=1).complete
    assert run(tmp_path, system).complete
    assert (downloads(hub), len(system.asked)) == (1, 3)
    assert not list((tmp_path / "cache").rglob("*.part"))

    copy = hub.sets["a/calls"].copy_to(tmp_path / "copy")
    assert run(tmp_path, system, sources={"calls": copy}).complete
    assert len(system.asked) == 3


def test_only_plain_files_that_the_table_names_are_unpacked(hub, tmp_path):
    link = tarfile.TarInfo("audio/1.wav")
    link.type, link.linkname = tarfile.SYMTYPE, "0.wav"
    members = {"./audio/0.wav": clip()["bytes"], link: b"", "../stray.txt": b"stray"}
    hub.sets["a/calls"].files["audio.tar.gz"] = tar(members)
    report = run(tmp_path)
    assert [item["outcome"] for item in report.items()] == ["ok", "unreadable", "unreadable"]
    assert "has no file 'audio/2.wav'" in json.dumps(report.to_dict())
    assert not [
        path for path in tmp_path.rglob("*") if path.is_file() and path.read_bytes() == b"stray"
    ]


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda _: b"text", lambda _: tar({"a": bytes(1 << 22)})],
    ids=["cut off", "no archive", "grows too much"],
)
def test_a_damaged_archive_is_named_and_is_fetched_again_only_by_the_next_run(
    hub, tmp_path, damage
):
    files = hub.sets["a/calls"].files
    files["audio.tar.gz"] = damage(files["audio.tar.gz"])
    for times in (1, 2):
        report = run(tmp_path)
        assert {item["outcome"] for item in report.items()} == {"unreadable"}
        assert "cannot be read as a tar file" in json.dumps(report.to_dict())
        assert downloads(hub) == times


DERIVED = r"""
[sources.rows]
path = "rows.jsonl"
derive = [
    { column = "options", from = "choices", as = "json", strip = '^\(.\) ' },
    { column = "more", from = "more", as = "json" },
    { column = "kind", from = "more.kind" },
]

[parts.rows]
task = "choose"
sources = "rows"
"""


def derived(tmp_path, shared, **cells):
    audio = str(next((shared / "data/librispeech").rglob("*.flac")))
    row = {"audio": audio, "choices": '["(A) Man", "(B) Dog"]', "more": '{"kind": "x"}'}
    write_jsonl(tmp_path / "rows.jsonl", [row | {"answer": "Man"} | cells])
    (tmp_path / "rows.toml").write_text(DERIVED)
    return build(tmp_path / "rows.toml")[0].samples[0].fields


@pytest.mark.parametrize("cells", [{}, {"choices": ["(A) Man", "Dog"], "more": {"kind": "x"}}])
def test_json_text_is_parsed_and_each_item_is_stripped(tmp_path, shared, cells):
    fields = derived(tmp_path, shared, **cells)
    assert (fields["options"], fields["kind"]) == (["Man", "Dog"], "x")


@pytest.mark.parametrize(
    ("more", "message"),
    [("{kind", r"row 1.*'more' is not JSON"), ('{"kinds": 1}', "no entry 'kind'. Did you mean")],
)
def test_json_that_is_broken_or_lacks_an_entry_is_named(tmp_path, shared, more, message):
    with pytest.raises(InputError, match=message):
        derived(tmp_path, shared, more=more)
