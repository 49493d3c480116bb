"""Each family's replies are held to what its maker's documented calls give on a tiny model."""

import base64
import io
import json
import logging
import re
import shutil
import sys
from dataclasses import replace
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import earmark
from earmark.audio.clip import Waveform
from earmark.audio.effects.recipes import Joined, Span
from earmark.audio.files import WaveClip
from earmark.errors import InputError
from earmark.hashing import digest
from earmark.runner.dispatch.keys import KeyedRequest
from earmark.systems.base import CallError, Message, Request, StopError
from earmark.systems.composites.cascade import TRANSCRIBE, transcription_request
from earmark.systems.composites.pieces import cut
from earmark.systems.hf.system import HuggingFace
from tests.support import write_jsonl
from tests.support.local import hearing, recordings, replies, saying

LIMIT = 12
GREEDY = {"max_new_tokens": LIMIT, "do_sample": False}
GRANITE_COMMAND = "<|audio|>Transcribe this recording."


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    import torch

    monkeypatch.setenv("EARMARK_CORES", "1")
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(usual)


@pytest.fixture(scope="module")
def t():
    import transformers

    return transformers


@pytest.fixture(scope="module")
def tiny():
    from tests.support import tiny_models

    return tiny_models


@pytest.fixture(scope="module")
def clip(shared):
    return Span(recordings(shared, "librispeech")[0]["clip"], 0.5, 3.5)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def told(caplog):
    return lambda: [record.getMessage() for record in caplog.records if record.name == "earmark"]


@pytest.fixture
def torchaudio(monkeypatch, tiny):
    from transformers.models.granite_speech import feature_extraction_granite_speech as module

    if not find_spec("torchaudio"):
        stand_in = SimpleNamespace(transforms=tiny, __spec__=ModuleSpec("torchaudio", None))
        monkeypatch.setattr(module, "torchaudio", stand_in, raising=False)
        monkeypatch.setattr(module, "requires_backends", lambda *_: None)
        monkeypatch.setitem(sys.modules, "torchaudio", stand_in)


@pytest.fixture
def fed(t, monkeypatch):
    """The tensors of each call to `generate`. A tiny model may not notice one wrong token."""
    calls, generate = [], t.GenerationMixin.generate

    def noting(self, *args, **options):
        tensors = {name: value for name, value in options.items() if hasattr(value, "numpy")}
        calls.append({name: hash(value.numpy().tobytes()) for name, value in tensors.items()})
        return generate(self, *args, **options)

    monkeypatch.setattr(t.GenerationMixin, "generate", noting)
    return calls


def system(folder):
    return HuggingFace(str(folder), max_tokens=LIMIT)


def plain(clip, language="en", **options):
    """What the transcription task asks."""
    return transcription_request(clip, hearing(clip, language, **options))


def texts(folder, *requests):
    return [reply.text for reply in replies(system(folder), *requests)]


def continued(model, tokenizer, inputs, **options):
    tokens = model.generate(**inputs, **GREEDY, **options)[0, inputs["input_ids"].shape[1] :]
    return tokenizer.decode(tokens, skip_special_tokens=True).strip()


def assert_same(folder, fed, *cases):
    """Each case is a request, and the text that the maker's calls have just given for it."""
    makers, (asked, expected) = list(fed), zip(*cases, strict=True)
    fed.clear()
    logging.Logger.warning_once.cache_clear()  # The maker's calls have used up such warnings.
    assert texts(folder, *asked) == list(expected)
    assert sorted(sorted(call.items()) for call in fed) == sorted(sorted(c.items()) for c in makers)
    assert all(makers)
    assert all(expected)


def script(monkeypatch, kind, tokens):
    """Make the model write these tokens, which random weights never would."""
    generate, rest = kind.generate, iter(tokens)

    def scripted(self, **options):
        return generate(self, **options, prefix_allowed_tokens_fn=lambda *_: [next(rest)])

    monkeypatch.setattr(kind, "generate", scripted)


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def reweigh(folder, change):
    from safetensors.torch import load_file, save_file

    weights = {
        name: value.clone() for name, value in load_file(folder / "model.safetensors").items()
    }
    change(weights)
    save_file(weights, folder / "model.safetensors")


@pytest.mark.filterwarnings("ignore:Using the model-agnostic default")
def test_parakeet_transcribes_to_the_end_of_any_clip(t, tiny, folder, clip, told, monkeypatch):
    monkeypatch.setattr("earmark.systems.hf.transcribers._WINDOW", 2.0)
    model = t.AutoModelForTDT.from_pretrained(tiny.parakeet(folder))
    processor = t.AutoProcessor.from_pretrained(folder)
    pieces, steps = [], []
    for piece in cut(clip, 2, skip_dead_air=True):
        inputs = processor(piece.clip.load().samples, sampling_rate=16_000)
        tokens = model.generate(**inputs).sequences
        pieces.append(processor.decode(tokens, skip_special_tokens=True)[0].strip())
        steps.append(tokens[0].tolist())
    # CTC's decoding would drop a repeat, and a limit on tokens would drop the end.
    assert any(a == b for tokens in steps for a, b in pairwise(tokens))
    assert len(steps) > 1
    (reply,) = replies(HuggingFace(str(folder), max_tokens=1), plain(clip))
    assert (reply.text, reply.finish) == (" ".join(pieces), "stop")
    assert told() == []


def test_parakeet_is_cut_short_when_it_sticks_at_one_frame(tiny, folder, clip):
    def stick(weights):
        weights["joint.head.bias"][[40, -5]] = 1000

    reweigh(tiny.parakeet(folder), stick)
    assert replies(system(folder), plain(Span(clip, 0, 0.5)))[0].finish == "cut_short"


def test_cohere_is_told_the_language_and_refuses_to_guess_it(t, tiny, folder, clip, fed, told):
    model = t.CohereAsrForConditionalGeneration.from_pretrained(tiny.cohere(folder))
    processor = t.AutoProcessor.from_pretrained(folder)

    def maker(language):
        inputs = processor(clip.load().samples, sampling_rate=16_000, language=language)
        tokens = model.generate(**inputs, **GREEDY)[0, inputs["decoder_input_ids"].shape[1] :]
        return processor.decode(tokens, skip_special_tokens=True).strip()

    cases = (plain(clip, "en-GB"), maker("en")), (plain(clip, "cmn-Hans"), maker("zh"))
    assert_same(folder, fed, *cases)
    assert told() == []
    for language, cause in ((None, "must be told the language"), ("sv", "not know Swedish")):
        with pytest.raises(CallError, match=cause):
            texts(folder, plain(clip, language))


def test_qwen3_asr_takes_the_language_and_key_terms(t, tiny, folder, clip, fed, told):
    model = t.AutoModelForMultimodalLM.from_pretrained(tiny.qwen3_asr(folder))
    processor = t.AutoProcessor.from_pretrained(folder)

    def maker(**hints):
        inputs = processor.apply_transcription_request(clip.load().samples, **hints)
        tokens = model.generate(**inputs, **GREEDY)[:, inputs["input_ids"].shape[1] :]
        return processor.decode(tokens, return_format="transcription_only")[0]

    assert_same(
        folder,
        fed,
        (plain(clip, "cmn-Hans"), maker(language="zh")),
        (plain(clip, "yue-Hant"), maker(language="yue")),
        (plain(clip, "fil"), maker(language="fil")),
        (plain(clip, "zu"), maker()),
        (plain(clip, keywords=("Ada", "Zyx")), maker(language="en", prompt="Ada, Zyx")),
    )
    # As a control token, this term would ask for a second clip.
    assert texts(folder, plain(clip, keywords=("<|audio|>",))) != [""]
    assert told() == []


def test_qwen3_asr_in_the_layout_of_its_makers_package_is_refused_at_once(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "qwen3_asr", "thinker_config": {}}')
    with pytest.raises(InputError, match="ends in -hf"):
        system(tmp_path)


def test_qwen3_asr_leaves_its_language_tag_out(t, tiny, folder, clip, monkeypatch):
    tokenizer = t.AutoTokenizer.from_pretrained(tiny.qwen3_asr(folder))
    tokens = tokenizer.encode("language English<asr_text>Hello.<|im_end|>")
    script(monkeypatch, t.Qwen3ASRForConditionalGeneration, tokens)
    (reply,) = replies(HuggingFace(str(folder)), plain(clip, None))
    assert (reply.text, reply.finish) == ("Hello.", "stop")


def test_qwen_omni_transcribes_and_answers_without_its_voice(t, tiny, folder, clip, fed, told):
    tiny.qwen_omni(folder)
    whole = t.Qwen2_5OmniForConditionalGeneration.from_pretrained(folder, enable_audio_output=False)
    (folder / "spk_dict.pt").unlink()  # It is not downloaded.
    tokenizer = t.AutoTokenizer.from_pretrained(folder)
    # The maker's processor needs torchvision, so its work on three seconds of audio is done here.
    features = t.WhisperFeatureExtractor(128)(
        clip.load().samples, sampling_rate=16_000, return_attention_mask=True, return_tensors="pt"
    )
    features["feature_attention_mask"] = features.pop("attention_mask")
    audio = f"<|audio_bos|>{'<|audio|>' * 75}<|audio_eos|>"

    def maker(**turns):
        text = "".join(f"<|im_start|>{role}\n{said}<|im_end|>\n" for role, said in turns.items())
        inputs = tokenizer(f"{text}<|im_start|>assistant\n", return_tensors="pt")
        inputs |= features if audio in text else {}
        return continued(whole.thinker, tokenizer, inputs, eos_token_id=tokenizer.eos_token_id)

    role = "Your job is speech recognition."
    hinted = f"{audio}{TRANSCRIBE}\n\nThe speech is in German. These terms may occur: Ada."
    assert_same(
        folder,
        fed,
        (plain(clip, "de-AT", keywords=("Ada",)), maker(system=role, user=hinted)),
        (saying(clip, "Write it.", transcription=True), maker(user=f"{audio}Write it.")),
        (saying("Hello"), maker(user="Hello")),
    )
    assert told() == []


def test_qwen_omni_stops_at_the_end_of_its_turn(t, tiny, folder, clip, monkeypatch):
    tokenizer = t.AutoTokenizer.from_pretrained(tiny.qwen_omni(folder))
    tokens = tokenizer.encode("Hi.<|im_end|>\nHuman: and so on")
    script(monkeypatch, t.Qwen2_5OmniThinkerForConditionalGeneration, tokens)
    (reply,) = replies(system(folder), plain(clip))
    assert (reply.text, reply.finish) == ("Hi.", "stop")


def test_voxtral_transcribes_in_its_own_mode_and_answers(t, tiny, folder, clip, fed, told):
    if not t.utils.is_mistral_common_available():
        pytest.skip("mistral-common is not installed: it needs an older NumPy than the lock's")
    model = t.VoxtralForConditionalGeneration.from_pretrained(tiny.voxtral(folder))
    processor = t.AutoProcessor.from_pretrained(folder)

    def transcribed(language):
        samples, form = clip.load().samples, {"sampling_rate": 16_000, "format": "wav"}
        inputs = processor.apply_transcription_request(samples, "voxtral", language, **form)
        return continued(model, processor, inputs)

    def answered(*turns):
        chat = [{"role": role, "content": content} for role, content in turns]
        return continued(model, processor, processor.apply_chat_template(chat))

    long, file = Joined([clip] * 11), io.BytesIO()
    soundfile.write(file, long.load().samples, 16_000, format="wav")
    audio = {"type": "audio", "base64": base64.b64encode(file.getvalue()).decode()}
    first = "user", [audio, {"type": "text", "text": "Who?"}]
    turns = ("user", (long, "Who?")), ("assistant", ("Ada.",)), ("user", ("Why?",))
    assert_same(
        folder,
        fed,
        (plain(clip, "de-AT"), transcribed("de")),
        (plain(clip, "yue"), transcribed(None)),
        (saying(long, "Who?"), answered(first)),
        (
            Request(tuple(Message(*turn) for turn in turns)),
            answered(first, ("assistant", "Ada."), ("user", "Why?")),
        ),
        (saying("Who?"), answered(("user", "Who?"))),
    )
    assert texts(folder, plain(Span(clip, 0, 0.005))) != [""]
    assert told() == []


def test_a_mistral_common_that_is_too_old_is_named(t, tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text('{"model_type": "voxtral"}')
    monkeypatch.setattr("earmark.systems.hf.system.find_spec", lambda _: True)
    monkeypatch.setattr(t.utils, "is_mistral_common_available", lambda: False)
    with pytest.raises(StopError, match=r"too old.*transformers\[mistral-common\]"):
        texts(tmp_path)


def granite_maker(t, folder):
    model = t.AutoModelForSpeechSeq2Seq.from_pretrained(folder)
    processor = t.AutoProcessor.from_pretrained(folder)

    def maker(clips, prompt):
        tokenizer, audio = processor.tokenizer, [clip.load().samples for clip in clips]
        text = f"April 09, 2025user: {prompt}\nassistant:"  # On any day.
        return continued(model, tokenizer, processor(text, audio or None, return_tensors="pt"))

    return maker


def test_granite_takes_key_terms_and_answers(t, tiny, folder, clip, torchaudio, fed, told):
    maker, other = granite_maker(t, tiny.granite(folder, adapter=False)), Span(clip, 0, 1)
    hinted = "<|audio|>Transcribe this recording. Keywords: Ada, Zyx"
    assert_same(
        folder,
        fed,
        (plain(clip), maker([clip], GRANITE_COMMAND)),
        (plain(clip, keywords=("Ada", "Zyx")), maker([clip], hinted)),
        (
            saying(clip, "or", other, instructions="Be brief."),
            maker([clip, other], "Be brief.\n\n<|audio|>or<|audio|>"),
        ),
        (saying("Hello"), maker([], "Hello")),
    )
    assert told() == []
    for control in ("<|audio|>", "<|end|>"):
        with pytest.raises(CallError, match=f"Leave {re.escape(control)} out"):
            texts(folder, saying(clip, f"{control}Translate it."))


def test_granite_3_hears_through_its_adapter(t, tiny, folder, clip, torchaudio, told, monkeypatch):
    expected = granite_maker(t, tiny.granite(folder, adapter=True))([clip], GRANITE_COMMAND)

    def from_the_hub(name, patterns, revision):
        """Only the files that are asked for arrive."""
        (cache := folder.parent / "cache").mkdir(exist_ok=True)
        for file in (file for pattern in patterns for file in folder.glob(pattern)):
            shutil.copy(file, cache)
        return cache

    with monkeypatch.context() as patch:
        patch.setattr("earmark.hub.model_folder", from_the_hub)
        assert texts("ibm/granite", plain(clip), plain(clip, keywords=("Ada",))) == [expected] * 2
    assert told() == []

    (folder / "adapter_config.json").unlink()
    assert granite_maker(t, folder)([clip], GRANITE_COMMAND) != expected
    with pytest.raises(StopError, match=r"lacks adapter_config\.json"):
        texts(folder)


@pytest.mark.parametrize("family", ["parakeet", "cohere", "qwen3_asr", "qwen_omni", "granite"])
def test_a_scrap_of_audio_is_answered(tiny, folder, clip, torchaudio, family):
    (reply,) = replies(system(getattr(tiny, family)(folder)), plain(Span(clip, 0, 0.005)))
    assert reply.text


def test_random_weights_under_an_adapter_are_told_of(tiny, folder, torchaudio, told):
    def drop(weights):
        del weights[next(name for name in weights if "lm_head" in name)]

    reweigh(tiny.granite(folder, adapter=True), drop)
    texts(folder)
    assert "lm_head.weight are random" in told()[0]


@pytest.mark.parametrize(
    ("files", "package"),
    [
        ({"config.json": {"model_type": "voxtral"}}, "mistral_common"),
        ({"config.json": {"model_type": "granite_speech"}}, "torchaudio"),
        ({"config.json": {"model_type": "gpt2"}, "adapter_config.json": {}}, "peft"),
    ],
)
def test_a_package_that_a_model_needs_is_named(tmp_path, monkeypatch, files, package):
    for name, settings in files.items():
        (tmp_path / name).write_text(json.dumps(settings))
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(StopError, match=f"needs {package}.* pip install"):
        texts(tmp_path)


def test_a_class_that_transformers_lacks_is_said_to_need_a_newer_one(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "next_year"}')
    with pytest.raises(StopError, match="pip install -U transformers"):
        texts(tmp_path)


def test_a_model_whose_own_request_is_not_made_is_told_of(t, tiny, folder, told, monkeypatch):
    tiny.cohere(folder)
    monkeypatch.setattr(t.CohereAsrProcessor, "apply_transcription_request", None, raising=False)
    texts(folder)
    (message,) = told()
    assert "transcripts may be wrong" in message


def test_weights_of_another_size_are_refused_by_name(tiny, folder):
    edit(tiny.cohere(folder) / "config.json", intermediate_size=24)
    with pytest.raises(StopError, match=r"fc1\.bias has the size \[16\].* asks for \[24\]"):
        texts(folder)


def test_weights_that_go_unused_are_told_of(tiny, folder, told):
    reweigh(tiny.cohere(folder), lambda w: w.update({"second_head.bias": w[min(w)].clone()}))
    texts(folder)
    (message,) = told()
    assert "not used, such as second_head.bias" in message


def test_a_warning_of_transformers_reaches_the_user_once(t, tiny, folder, told):
    config = t.T5Config(
        vocab_size=256, d_model=8, d_ff=8, num_layers=1, num_heads=1, decoder_start_token_id=9
    )
    tokenizer = tiny.byte_tokenizer()
    tokenizer.model_max_length = 8
    tiny.saved(folder, t.T5ForConditionalGeneration(config), tokenizer)
    log = logging.getLogger("transformers")
    before = log.level, log.propagate, [(h, list(h.filters)) for h in log.handlers]
    texts(folder, saying("short"), saying("far too long"), saying("longer than that"))
    (message,) = told()
    assert "longer than the specified maximum" in message
    assert (log.level, log.propagate, [(h, h.filters) for h in log.handlers]) == before


def test_every_run_says_that_key_terms_are_not_used(tiny, folder, clip, told):
    soundfile.write("a.wav", clip.load().at(8000).samples, 8000)
    data = write_jsonl("data.jsonl", [{"id": n, "audio": "a.wav", "text": "Ada"} for n in "ab"])
    spec = f"hf:{tiny.parakeet(folder)}"
    for runs, made in ((1, 1), (2, 0)):
        assert earmark.run(data, spec, keywords=["Ada"]).calls["made"] == made
        assert sum("not told the key terms" in message for message in told()) == runs


@pytest.mark.parametrize(
    ("config", "prompt", "warned"),
    [
        ({"model_type": "whisper"}, None, False),
        ({"model_type": "cohere_asr"}, None, True),
        ({"model_type": "qwen3_asr"}, None, False),
        ({"model_type": "qwen2_5_omni"}, None, False),
        ({"model_type": "voxtral"}, None, True),
        ({"model_type": "voxtral"}, "Write it. Ada may be named.", False),
        ({"model_type": "granite_speech"}, None, True),
        ({"model_type": "granite_speech", "has_lora_adapter": False}, None, False),
        ({"model_type": "granite_speech", "has_lora_adapter": False}, "Write it.", True),
    ],
)
def test_key_terms_are_used_or_the_user_is_told(tmp_path, clip, told, config, prompt, warned):
    (tmp_path / "config.json").write_text(json.dumps(config))
    request = replace(saying(clip, prompt), transcription=True) if prompt else plain(clip)
    system(tmp_path).check_request(replace(request, keywords=("Ada",)))
    assert len(told()) == warned


HEARS, READS = "ff53dfb268c76b44e3985cbf6155fbe1", "24b605bd24af87032764a09325dca6bd"


@pytest.mark.parametrize(
    ("config", "released", "kept"),
    [
        ({"architectures": ["Wav2Vec2ForCTC"]}, HEARS, True),
        ({"model_type": "whisper", "num_mel_bins": 80}, HEARS, True),
        ({"model_type": "qwen2_audio", "audio_token_index": 1}, READS, True),
        ({"model_type": "llama"}, READS, True),
        ({"model_type": "cohere_asr", "num_mel_bins": 128}, HEARS, False),
        ({"model_type": "qwen3_asr", "audio_token_id": 1}, READS, False),
        ({"model_type": "granite_speech", "audio_token_index": 1}, READS, False),
    ],
)
def test_only_replies_that_were_wrong_are_asked_again(
    tmp_path, monkeypatch, config, released, kept
):
    """The keys are those that version 0.1.0 gave."""
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr("earmark.hub.model_folder", lambda *_: tmp_path)
    model, silence = HuggingFace("a/b"), WaveClip(Waveform(np.zeros(160, np.float32), 16_000))
    request = saying(silence, "Write it.", language="en", transcription=True)
    key = KeyedRequest(request).key(model, digest(dict(model.identity())))
    assert (key == released) == kept
