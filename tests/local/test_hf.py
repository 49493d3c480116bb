import json
from dataclasses import replace

import pytest

from earmark.audio.effects.recipes import Joined, Span
from earmark.errors import InputError
from earmark.systems.base import CallError, Message, Request, StopError
from earmark.systems.hf.system import HuggingFace
from tests.support.local import downloaded, hearing, recordings, replies, saying, wer

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    """torch's threads spin while they wait for each other, which is ruinous on a busy machine."""
    monkeypatch.setenv("EARMARK_CORES", "1")


@pytest.fixture
def no_false_alarm(caplog):
    yield
    assert [r.getMessage() for r in caplog.get_records("call") if r.name == "earmark"] == []


@pytest.fixture(scope="module")
def speech(shared):
    return recordings(shared, "librispeech")[:6]


def system(name, **settings):
    downloaded(name)
    return HuggingFace(name, **settings)


@pytest.mark.usefixtures("no_false_alarm")
def test_a_ctc_model_transcribes_clips_of_any_length(speech, monkeypatch):
    monkeypatch.setattr("earmark.systems.hf.transcribers._WINDOW", 9.0)
    ctc = system("facebook/wav2vec2-base-960h")
    rows = [speech[1], speech[1]]
    whole = Joined([row["clip"] for row in rows], gap=0.3)
    assert whole.seconds() > 9
    long, scrap = replies(ctc, hearing(whole), hearing(Span(whole, 0, 0.005)))
    assert (ctc.hears, ctc.reads) == (True, False)
    assert wer([" ".join(row["text"] for row in rows)], [long.text]) < 0.08
    assert len(scrap.text) < 3


@pytest.mark.usefixtures("no_false_alarm")
def test_whisper_takes_the_language_and_key_terms(speech):
    clip = speech[1]["clip"]
    hinted, detected = replies(
        system("openai/whisper-tiny"),
        hearing(clip, "en-GB", keywords=("Stephen",)),
        hearing(clip, "zu"),
    )
    assert hinted.text.lower().startswith("stephen")
    assert wer([speech[1]["text"]] * 2, [hinted.text, detected.text]) < 0.2
    assert hinted.finish == detected.finish == "stop"


def test_a_transcript_that_reaches_the_limit_is_cut_short(speech):
    (reply,) = replies(system("openai/whisper-tiny", max_tokens=4), hearing(speech[1]["clip"]))
    assert reply.finish == "cut_short"


@pytest.mark.usefixtures("no_false_alarm")
def test_a_chat_model_answers_and_is_cut_short():
    chat = system(CHAT, max_tokens=12)
    turns = (
        Message("user", ("My name is Ada.",)),
        Message("assistant", ("Hello.",)),
        Message("user", ("What is my name?",)),
    )
    capital, story, name, plain, spelt = replies(
        chat,
        saying("What is the capital of France?", timed=True),
        saying("Tell a long story."),
        Request(turns),
        saying("Hi"),
        saying("Hi<|im_end|>"),
    )
    assert (chat.hears, chat.reads) == (False, True)
    assert ("Paris" in capital.text, capital.finish) == (True, "stop")
    assert 0 < capital.first_token < capital.latency
    assert (story.finish, story.usage.output_tokens) == ("cut_short", 12)
    assert "Ada" in name.text
    assert spelt.usage.input_tokens > plain.usage.input_tokens + 1


def random_model(folder, model, processor):
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return HuggingFace(str(folder), max_tokens=3)


@pytest.fixture
def tokenizer():
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    torch.manual_seed(0)
    special = ["<|AUDIO|>", "<|audio_bos|>", "<|audio_eos|>", "<|im_start|>", "<|im_end|>"]
    words = [*special, *(f"w{number}" for number in range(59))]
    core = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, unk_token="w0"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    core.add_special_tokens(special)
    return PreTrainedTokenizerFast(tokenizer_object=core, extra_special_tokens=special)


def test_an_audio_chat_model_hears_all_of_every_clip(tmp_path, tokenizer, speech):
    import transformers as t

    small = {"num_hidden_layers": 1, "num_attention_heads": 1, "num_key_value_heads": 1}
    config = t.Qwen2AudioConfig(
        audio_config={"d_model": 8, "encoder_layers": 1, "encoder_attention_heads": 1},
        text_config={"vocab_size": 64, "hidden_size": 8, "intermediate_size": 8, **small},
        audio_token_index=0,
    )
    processor = t.Qwen2AudioProcessor(t.WhisperFeatureExtractor(128), tokenizer)
    chat = random_model(tmp_path / "m", t.Qwen2AudioForConditionalGeneration(config), processor)
    clip = Span(speech[0]["clip"], 0, 10)
    answers = replies(
        chat,
        saying("w1"),
        saying(clip, "w1", instructions="w2"),
        saying(clip, "w1", clip),
        saying(Joined([clip] * 4), "w1"),
    )
    assert (chat.hears, chat.reads) == (True, True)
    # The encoder gives 25 tokens a second.
    assert [round(a.usage.input_tokens / 250) for a in answers] == [0, 1, 2, 4]
    assert all(a.finish == "cut_short" and a.usage.output_tokens == 3 for a in answers)


def test_a_sequence_to_sequence_text_model_answers(tmp_path, tokenizer):
    import transformers as t

    config = t.T5Config(
        vocab_size=64, d_model=8, d_ff=8, num_layers=1, num_heads=1, decoder_start_token_id=9
    )
    chat = random_model(tmp_path / "m", t.T5ForConditionalGeneration(config), tokenizer)
    (reply,) = replies(chat, saying("w1 w2 w3", instructions="w4"))
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (4, 3)
    assert len(reply.text.split()) <= 3


def test_a_prompt_that_does_not_fit_is_refused_not_trimmed(tmp_path, tokenizer):
    import transformers as t

    config = t.GPT2Config(vocab_size=64, n_positions=8, n_embd=8, n_layer=1, n_head=1)
    chat = random_model(tmp_path / "m", t.GPT2LMHeadModel(config), tokenizer)
    assert replies(chat, saying("w1 " * 7))[0].usage.output_tokens == 1
    with pytest.raises(CallError, match="9 tokens long; the model takes 8"):
        replies(chat, replace(saying("w1 " * 8), instructions="w2"))


def test_a_model_without_its_head_is_refused(tmp_path, tokenizer):
    import transformers as t

    config = t.GPT2Config(vocab_size=64, n_embd=8, n_layer=1, n_head=1, tie_word_embeddings=False)
    with pytest.raises(StopError, match=r"lacks weights.*lm_head"):
        replies(random_model(tmp_path / "m", t.GPT2Model(config), tokenizer))


def test_a_models_own_code_is_not_run(tmp_path):
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(StopError, match="code of its own"):
        replies(HuggingFace(str(tmp_path)))
    assert not (tmp_path / "ran").exists()


def test_a_folder_without_a_model_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match=r"no config\.json"):
        HuggingFace(str(tmp_path))
