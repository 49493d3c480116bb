"""Real Piper voices, and the manual's example that ranks two of them."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from earmark import hub
from earmark.cli import main
from earmark.errors import InputError
from earmark.runner.ask import ask
from earmark.runner.settings import Settings
from earmark.systems.composites.cascade import recital_request
from earmark.systems.piper import Piper
from earmark.systems.registry import resolve
from tests.support import ROOT, unavailable
from tests.support.manual import blocks, commands, not_printed

JOHN = "en/en_US/john/medium/en_US-john-medium.onnx"


@pytest.fixture(scope="module")
def john():
    try:
        return hub.model_folder("rhasspy/piper-voices", [JOHN, f"{JOHN}.json"]) / JOHN
    except InputError as error:
        return unavailable(str(error))


def test_two_voices_are_made_judged_and_ranked_and_the_same_command_makes_no_call(john, capsys):
    guide = blocks(ROOT / "docs/guides/voice-agent.md")
    for block in guide:
        if block.file:
            block.save()
    ((example, shown),) = (pair for pair in pairwise(guide) if "Piper" in pair[0].remark)
    (command,) = commands(example.code)
    results = []
    for _ in range(2):
        assert main([*command, "--json"]) == 0
        results.append(json.loads(capsys.readouterr().out))
    first, second = results
    assert (first["calls"]["made"], second["calls"]["made"]) == (64, 0)
    assert not not_printed(shown, "\n".join(first["verdict"]))
    assert second["assistants"] == first["assistants"]
    clean, clipped = first["assistants"]["results"]
    assert (clean["rank"], clipped["rank"]) == (1, 2)
    assert clean["outcomes"] == clipped["outcomes"] == {"ok": 8}
    assert clean["metrics"]["first_sound_p50"]["value"] > 0
    assert clean["cost"]["total"] == 0


def test_a_voice_in_a_file_is_known_by_its_content_and_sounds_before_it_ends(john):
    for name in ("a.onnx", "b.onnx"):
        Path(name).symlink_to(john)
        shutil.copy(f"{john}.json", f"{name}.json")
    assert Piper("a.onnx").identity() == Piper("b.onnx").identity()
    assert Piper("b.onnx").identity() != Piper("b.onnx", length_scale=2).identity()
    (reply,) = ask(Piper("a.onnx"), [recital_request("Yes. No.", None)], Settings())
    assert reply.audio.startswith(b"RIFF")
    assert 0 < reply.first_sound < reply.latency
    (error,) = ask(Piper("b.onnx", speaker="ann"), [recital_request("Yes.", None)], Settings())
    assert "no speaker 'ann'" in str(error)


@pytest.mark.parametrize(
    ("spec", "message"), [("piper:john", "name a voice as in"), ("piper:x.onnx", "no such file")]
)
def test_a_wrong_name_is_refused_at_once(spec, message):
    with pytest.raises(InputError, match=message):
        resolve(spec)
