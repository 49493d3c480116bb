import asyncio
import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import regex
from safetensors.numpy import load_file, save_file

from earmark.audio.clip import Waveform
from earmark.audio.effects.recipes import Joined
from earmark.audio.files import WaveClip
from earmark.errors import InputError
from earmark.hashing import digest
from earmark.runner.dispatch.keys import KeyedRequest
from earmark.systems.base import StopError
from earmark.systems.onnx import onnx_session
from earmark.systems.whisper import checkpoint, vocabulary
from earmark.systems.whisper.batcher import Batcher
from earmark.systems.whisper.features import Features
from earmark.systems.whisper.model import Layout, Model
from earmark.systems.whisper.system import Whisper
from earmark.text.replies.outcome import is_loop
from tests.support.local import downloaded, hearing, recordings, replies, wer


@pytest.fixture(scope="module")
def tiny():
    return downloaded("openai/whisper-tiny")


@pytest.fixture(scope="module")
def speech(shared, tiny):
    return [row for row in recordings(shared, "librispeech") if row["split"] == "test-clean"]


@pytest.fixture(scope="module")
def tokens(tiny):
    return vocabulary.Vocabulary(checkpoint.converted(tiny, None, "int8"), multilingual=True)


def silence(seconds):
    return WaveClip(Waveform(np.zeros(round(16_000 * seconds), np.float32), 16_000))


def test_a_transcript_is_right_and_does_not_depend_on_its_batch(speech):
    rows = sorted(speech, key=lambda row: row["duration"])[8:14]
    together = [hearing(row["clip"]) for row in rows]
    alone = [replace(request, timed=True) for request in together[-3:]]
    answers = replies(Whisper("tiny"), *together, *alone)
    texts = [reply.text for reply in answers]
    assert wer([row["text"] for row in rows], texts[:6]) < 0.2
    assert texts[3:6] == texts[6:]
    assert all(reply.finish == "stop" and reply.latency > 0 for reply in answers)


def test_three_minutes_are_transcribed_whole(speech):
    rows = []
    while sum(row["duration"] for row in rows) < 180:
        rows.append(speech[2 * len(rows) % len(speech)])
    (reply,) = replies(Whisper("tiny"), hearing(Joined([row["clip"] for row in rows])))
    # Apart, whisper-tiny gets about 8% of these words wrong; one lost window would add 15%.
    assert wer([" ".join(row["text"] for row in rows)], [reply.text]) < 0.13


def test_speech_that_a_window_skips_is_heard_again(shared):
    downloaded("openai/whisper-base")
    rows = recordings(shared, "librispeech")[-24:]
    (reply,) = replies(Whisper("base"), hearing(Joined([row["clip"] for row in rows])))
    # At a new voice, whisper-base ends one of these windows six seconds early.
    assert "when is a lobster not a lobster" in reply.text.lower()
    assert wer([" ".join(row["text"] for row in rows)], [reply.text]) < 0.11


def test_only_long_clips_are_asked_again_since_the_first_release():
    """The key is the one that version 0.1.0 gave."""
    system = Whisper("large-v1")
    keys = [
        KeyedRequest(hearing(silence(seconds))).key(system, digest(dict(system.identity())))
        for seconds in (30, 31)
    ]
    assert keys[0] == "a9d62d32238b66afd7c6e7deebb08660"
    assert keys[1] != "e91d81045c1e0136d830f99f3597e6c2"
    assert Whisper("large").identity() == Whisper("large-v3").identity() != system.identity()


def test_beam_search_and_fallback_are_settings_with_replies_of_their_own(speech):
    rows = sorted(speech, key=lambda row: row["duration"])[8:11]
    careful = Whisper("tiny", beam_size=3, fallback=True)
    texts = [reply.text for reply in replies(careful, *(hearing(row["clip"]) for row in rows))]
    assert wer([row["text"] for row in rows], texts) < 0.3
    others = (Whisper("tiny"), Whisper("tiny", beam_size=3), Whisper("tiny", fallback=True))
    assert len({digest(dict(system.identity())) for system in (careful, *others)}) == 4
    with pytest.raises(InputError, match="beam_size must be from 1"):
        Whisper("tiny", beam_size=0)


def test_fallback_draws_a_looping_window_again(speech, monkeypatch):
    # Said over and over, a short phrase makes greedy decoding repeat itself.
    short = min(speech, key=lambda row: row["duration"])["clip"]
    request = hearing(Joined([replace(short, end=1.5)] * 15))
    temperatures, generate = [], Model._generate

    def noted(model, *arguments, **search):
        temperatures.append(search.get("sampling_temperature", 0))
        return generate(model, *arguments, **search)

    monkeypatch.setattr(Model, "_generate", noted)
    (greedy,) = replies(Whisper("tiny"), request)
    assert is_loop(greedy.text)
    assert temperatures == [0]
    # The draws are random, and this speech does repeat, so any of them may loop too.
    replies(Whisper("tiny", fallback=True), request)
    assert temperatures[1:3] == [0, 0.2]


def test_a_channel_with_long_silences_is_neither_padded_nor_cut(shared, tiny):
    call = recordings(shared, "harper-valley", "calls.jsonl")[0]
    caller = Joined([silence(40), replace(call["clip"], channel=0), silence(70)])
    said = " ".join(turn["text"] for turn in call["turns"] if turn["role"] == "caller")
    reply, nothing = replies(Whisper("tiny"), hearing(caller), hearing(silence(95), None))
    assert wer([said], [reply.text]) < 0.15
    assert nothing.text == ""


def test_each_clip_is_heard_in_its_own_language(shared, tiny):
    clips = {row["language"]: row["clip"] for row in recordings(shared, "fleurs")}
    mandarin, detected, unknown = replies(
        Whisper("tiny"),
        hearing(clips["cmn-Hans"], "cmn-Hans"),
        hearing(clips["ru"], None),
        hearing(clips["ru"], "zu"),
    )
    assert len(regex.findall(r"\p{Han}", mandarin.text)) > 10
    assert len(regex.findall(r"\p{Cyrillic}", detected.text)) > 20
    assert unknown.text == detected.text


@pytest.mark.parametrize(
    ("tag", "code"),
    [
        ("en_us", "en"), ("cmn-Hans", "zh"), ("yue-Hant", "zh"), ("he", "he"), ("iw", "he"),
        ("jv", "jw"), ("nb-NO", "no"), ("fil", "tl"), ("haw", "haw"),
        ("zxx", None), ("zu", None), ("translate", None), (None, None),
    ],
)  # fmt: skip
def test_language_tags_become_whispers_codes(tokens, tag, code):
    assert tokens.language(tag) == code


def test_key_terms_change_the_spelling(speech):
    clip = next(row["clip"] for row in speech if row["text"].startswith("STEPHEN'S HEART"))
    one, other = replies(
        Whisper("tiny"), hearing(clip, keywords=("Stephen",)), hearing(clip, keywords=("Steven",))
    )
    assert "stephen" in one.text.lower()
    assert "steven" in other.text.lower()


def test_key_terms_stay_text_and_leave_room_for_the_transcript(tokens, speech):
    assert tokens.text(list(tokens.context(("<|translate|>",)))) == "<|translate|>"
    many = tuple(f"Zyx{number}" for number in range(500))
    assert 200 < len(tokens.context(many)) <= 224
    (reply,) = replies(Whisper("tiny"), hearing(speech[1]["clip"], keywords=many))
    assert reply.text


def test_a_decode_that_does_not_end_is_cut_short(speech, monkeypatch):
    monkeypatch.setattr(vocabulary, "most_tokens", lambda language, seconds: 5)
    (reply,) = replies(Whisper("tiny"), hearing(speech[1]["clip"]))
    assert reply.finish == "cut_short"
    assert 1 <= len(reply.text.split()) <= 5


def test_a_window_too_full_for_the_decoder_is_split(speech, monkeypatch):
    monkeypatch.setattr(vocabulary, "most_tokens", lambda language, seconds: 34)
    (reply,) = replies(Whisper("tiny"), hearing(speech[0]["clip"]))
    assert reply.finish == "stop"
    assert wer([speech[0]["text"]], [reply.text]) < 0.2


def test_closing_drops_the_calls_that_wait(speech, monkeypatch):
    monkeypatch.setenv("EARMARK_CORES", "1")
    queued, closed = asyncio.Semaphore(0), threading.Event()
    batches, transcribe = [], Batcher.transcribe

    async def counted(*arguments, **options):
        queued.release()
        return await transcribe(*arguments, **options)

    def until_closed(model, windows):
        batches.append(windows)
        assert closed.wait(60)
        return [None] * len(windows)  # Only the calls that wait matter here.

    monkeypatch.setattr(Batcher, "transcribe", counted)
    monkeypatch.setattr(Model, "transcribe", until_closed)

    async def interrupt():
        system = Whisper("tiny")
        await system.open()
        calls = [asyncio.create_task(system.reply(hearing(row["clip"]))) for row in speech[:16]]
        for _ in calls:
            await asyncio.wait_for(queued.acquire(), 60)
        await system.close()
        closed.set()
        return await asyncio.gather(*calls, return_exceptions=True)

    dropped = [type(result) for result in asyncio.run(interrupt())].count(asyncio.CancelledError)
    assert len(batches) <= 1
    assert dropped == 16 - sum(map(len, batches)) >= 8


@pytest.mark.parametrize("bands", [80, 128])
@pytest.mark.parametrize("seconds", [0.01, 6.0, 29.99, 30.0])
def test_features_are_those_of_transformers(speech, bands, seconds):
    from transformers import WhisperFeatureExtractor

    samples = np.resize(speech[0]["clip"].load().samples[8000:], round(16_000 * seconds))
    theirs = WhisperFeatureExtractor(bands)(samples, sampling_rate=16_000).input_features[0]
    np.testing.assert_allclose(Features.of(samples, bands).window(), theirs, atol=2e-3)


def test_a_fine_tuned_folder_is_converted_once_by_racing_callers(
    tiny, speech, tmp_path, monkeypatch
):
    """Sharded, in half precision, with 128 mel bands, and with its tokenizer in parts."""
    folder = tmp_path / "tuned"
    folder.mkdir()
    for name in ("config.json", "generation_config.json", "vocab.json", "added_tokens.json"):
        shutil.copy(tiny / name, folder)
    merges = json.loads((tiny / "tokenizer.json").read_bytes())["model"]["merges"]
    (folder / "merges.txt").write_text("\n".join(merges), encoding="utf-8")
    weights = {k: v.astype(np.float16) for k, v in load_file(tiny / "model.safetensors").items()}
    # Spread each of the 80 bands over its nearest among 128.
    nearest = np.arange(128) * 80 // 128
    first = weights["model.encoder.conv1.weight"][:, nearest] / np.bincount(nearest)[nearest, None]
    weights["model.encoder.conv1.weight"] = np.ascontiguousarray(first, np.float16)
    shards = {name: f"model-{number % 2}.safetensors" for number, name in enumerate(weights)}
    for shard in set(shards.values()):
        save_file({k: v for k, v in weights.items() if shards[k] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "cache"))

    with ThreadPoolExecutor() as threads:
        (target,) = set(threads.map(lambda _: checkpoint.converted(folder, None, "int8"), "ab"))
    assert [path for path in target.parent.iterdir() if path.is_dir()] == [target]
    (reply,) = replies(Whisper(str(folder)), hearing(speech[1]["clip"]))
    assert wer([speech[1]["text"]], [reply.text]) < 0.4


def test_an_english_only_model_is_sent_no_language(tiny):
    english = vocabulary.Vocabulary(checkpoint.converted(tiny, None, "int8"), multilingual=False)
    assert english.language("de") == "en"
    assert english.prompt((), "en") == [50258, 50363]


def test_bfloat16_weights_are_read(tmp_path):
    import torch
    from safetensors.torch import save_file

    from earmark.systems.whisper.convert import Weights

    values = torch.linspace(-3, 3, 12).reshape(3, 4).bfloat16()
    save_file({"model.layer": values}, tmp_path / "model.safetensors")
    np.testing.assert_array_equal(Weights(tmp_path)["layer"], values.float().numpy())


def test_a_folder_is_known_by_its_content(tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "cache"))
    for name, content in (("a", "one"), ("b", "one"), ("c", "two")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.safetensors").write_text(content)
    assert Whisper("a").identity() == Whisper("b").identity() != Whisper("c").identity()
    assert Whisper("base").identity() == Whisper("openai/whisper-base").identity()
    assert Whisper("base").identity() != Whisper("base", precision="float32").identity()


def test_a_folder_that_is_no_whisper_model_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "cache"))
    (tmp_path / "other").mkdir()
    (tmp_path / "other/config.json").write_text('{"model_type": "wav2vec2"}')
    with pytest.raises(StopError, match=r"other.*wav2vec2 model; try hf:"):
        replies(Whisper("other"))


@pytest.mark.parametrize(("model", "cause"), [("bse", "'base'"), ("./gone", "not a folder")])
def test_a_wrong_model_is_refused_at_once(model, cause):
    with pytest.raises(InputError, match=cause):
        Whisper(model)


def test_making_a_system_imports_no_runtime(tmp_path):
    (tmp_path / "config.json").write_text('{"architectures": ["Wav2Vec2ForCTC"]}')
    program = (
        "import sys; from earmark.systems.registry import resolve\n"
        "for spec in ('whisper:large-v3', 'hf:.'): resolve(spec).identity()\n"
        "assert not {'ctranslate2', 'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_the_onnx_encoder_is_as_near_to_float32_as_ctranslate2s_int8_is(speech):
    import ctranslate2

    window = Features.of(speech[0]["clip"].load().samples, 80).window()[None]
    view = ctranslate2.StorageView.from_array(window)
    folders = {p: checkpoint.converted("openai/whisper-tiny", None, p) for p in ("float32", "int8")}
    exact, theirs = (
        np.array(ctranslate2.models.Whisper(str(folder), compute_type=precision).encode(view))
        for precision, folder in folders.items()
    )
    (ours,) = onnx_session(folders["int8"] / "encoder.onnx").run(None, {"features": window})
    assert np.linalg.norm(ours - exact) < 1.2 * np.linalg.norm(theirs - exact)


def test_a_gpu_that_cannot_run_the_model_gives_way_to_the_cpu(speech, monkeypatch, caplog):
    import ctranslate2

    from earmark.systems.whisper import model

    if ctranslate2.get_cuda_device_count():
        pytest.skip("this machine has a GPU")
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    loaded = model.load("openai/whisper-tiny", None, "auto", "int8")
    assert loaded.description == "int8, cpu"
    assert "GPU failed" in caplog.text
    with pytest.raises(StopError, match="CUDA"):
        replies(Whisper("tiny", device="cuda", precision="int8"))


@pytest.mark.parametrize("count", [1, 2, 3, 7, 16, 96])
@pytest.mark.parametrize("weights", [40e6, 250e6, 1600e6])
def test_the_layout_uses_most_cores_and_no_more(count, weights):
    layout = Layout.on_cpu(count, memory=16 << 30, weights=weights)
    assert count / 2 < layout.replicas * layout.threads <= count
    assert layout.replicas * layout.batch * weights < 8 << 30
