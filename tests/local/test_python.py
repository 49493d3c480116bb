import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from earmark.audio.clip import Waveform
from earmark.audio.files import WaveClip
from earmark.errors import InputError
from earmark.systems.base import CallError, RetryError, StopError
from earmark.systems.python.system import PythonFunction
from tests.support.local import hearing, replies, saying

CLIP = WaveClip(Waveform(np.full(8000, 0.25, np.float32), 8000))


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def made(source, **settings):
    Path("mine.py").write_text(source)
    return PythonFunction("mine.f", **settings)


def answer(system, request=None):
    return replies(system, request or hearing(CLIP, "de", keywords=("Ada",)))[0].text


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("import soundfile\ndef f(audio): return str(soundfile.info(audio).duration)", "1.0"),
        ("def f(path): return path[-4:]", ".wav"),
        ("def f(path, /, language, beam=5): return f'{path[-4:]} {language} {beam}'", ".wav de 5"),
        ("def f(file=None): return file[-4:]", ".wav"),
        ("def f(samples): return str(len(samples))", "16000"),
        ("def f(samples, rate): return f'{len(samples)} {rate}'", "8000 8000"),
        ("def f(waveform, *, keywords): return f'{waveform.seconds} {keywords}'", "1.0 ['Ada']"),
        ("async def f(request): return request.language", "de"),
        ("f = lambda audio, language: language", "de"),
        ("class F:\n async def __call__(self, audio): return 'object'\nf = F()", "object"),
        ("import functools\n@functools.cache\ndef f(path): return 'wrapped'", "wrapped"),
        ("from earmark.systems.base import Reply\ndef f(audio): return Reply('whole')", "whole"),
    ],
)
def test_a_function_gets_what_its_parameters_name(source, text):
    assert answer(made(source)) == text


@pytest.mark.parametrize(
    ("parameters", "hears", "reads"),
    [
        ("path", True, False),
        ("prompt", False, True),
        ("prompt, heat=0", False, True),
        ("path, prompt", True, True),
        ("request", True, True),
    ],
)
def test_what_it_can_do_follows_from_what_it_takes(parameters, hears, reads):
    system = made(f"def f({parameters}): ...")
    assert (system.hears, system.reads) == (hears, reads)


def test_the_prompt_holds_the_instructions_and_settings_are_arguments():
    system = made("def f(prompt, end): return prompt + end", end="!")
    assert answer(system, saying("Why?", instructions="Be brief.")) == "Be brief.\n\nWhy?!"
    assert system.identity() != PythonFunction("mine.f", end="?").identity()


def test_it_cannot_change_the_audio_that_others_hear():
    answer(made("def f(samples, rate, waveform): samples *= 0; waveform.samples[:] = 0; return ''"))
    assert CLIP.load().samples.all()


@pytest.mark.parametrize(
    ("body", "kind", "message"),
    [
        ("return None", CallError, "returned None"),
        ("return {'text': 'hi'}", CallError, "returned dict"),
        ("return 1 / 0", CallError, r"ZeroDivisionError: .* \(mine.py, line 3\)"),
        ("raise SystemExit(4)", CallError, "SystemExit"),
        ("next(iter(()))", CallError, "StopIteration"),
        ("raise RetryError('busy')", RetryError, "busy"),
    ],
)
def test_a_failure_is_no_reply(body, kind, message):
    system = made(f"from earmark.systems.base import RetryError\ndef f(audio):\n {body}")
    with pytest.raises(kind, match=message):
        answer(system)


@pytest.mark.parametrize(
    ("source", "spec", "message"),
    [
        ("", "absent.f", "no module 'absent'"),
        ("", "mine", "name a function"),
        ("", "mine.py", "name a function"),
        ("def transcribe(audio): ...", "mine.transcrbe", "Did you mean 'transcribe'"),
        ("def f(audio:\n", "mine.f", r"mine\.py, line 1"),
        ("def f(audio, langauge): ...", "mine.f", "Did you mean 'language'"),
        ("def f(): ...", "mine.f", "must take audio"),
    ],
)
def test_a_wrong_function_is_refused_at_once(source, spec, message):
    Path("mine.py").write_text(source)
    with pytest.raises(InputError, match=message):
        PythonFunction(spec)


def test_the_module_is_not_run_until_it_is_needed():
    system = made("import absent_package\ndef f(audio): ...")
    assert system.identity()
    with pytest.raises(StopError, match=r"absent_package.*mine\.py, line 1"):
        answer(system)


def test_an_edit_to_the_function_or_its_helper_is_a_new_system(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    identities = []
    for word, end in (("one", "."), ("two", "."), ("two", "!")):
        Path("helper.py").write_text(f"WORD = {word!r}")
        system = made(f"def f(audio):\n import helper\n return helper.WORD + {end!r}")
        assert answer(system) == word + end
        assert system.identity() not in identities
        identities.append(system.identity())


def test_files_of_one_name_are_kept_apart():
    for name in ("a", "b"):
        Path(name).mkdir()
        Path(name, "asr.py").write_text(f"def f(audio): return {name!r}")
    assert [answer(PythonFunction(spec)) for spec in ("a/asr.py:f", "b/asr.py.f")] == ["a", "b"]


def test_it_runs_where_its_package_is_absent():
    Path("kit").mkdir()
    Path("kit/__init__.py").write_text("")
    Path("kit/words.py").write_text("WORD = 'carried'")
    Path("kit/asr.py").write_text("from .words import WORD\ndef f(audio): return WORD")
    sent = pickle.dumps(PythonFunction("kit.asr.f"))
    shutil.rmtree("kit")
    assert answer(pickle.loads(sent)) == "carried"


def test_an_installed_function_is_found():
    assert answer(PythonFunction("shlex.quote")).endswith("clip.wav")


def test_a_function_that_hangs_does_not_block_the_exit():
    made("import threading\ndef f(prompt): threading.Event().wait()")
    program = """
import asyncio
from earmark.systems.base import Message, Request
from earmark.systems.python.system import PythonFunction

async def main():
    system = PythonFunction("mine.f")
    await system.open()
    await asyncio.wait_for(system.reply(Request((Message("user", ("Hi",)),))), 0.2)

asyncio.run(main())
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=60, check=False
    )
    assert done.stderr.strip().endswith("TimeoutError")
