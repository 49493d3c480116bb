"""Audio chat models that each have a way of their own to take audio and to transcribe."""

import base64
import re
from abc import abstractmethod
from pathlib import Path
from typing import Any

import transformers

from earmark.audio.clip import Clip, Waveform
from earmark.audio.codecs.encode import encode
from earmark.audio.files import WaveClip
from earmark.systems.base import CallError, Message, Request, with_clips
from earmark.systems.hf.chat import AudioChat
from earmark.systems.hf.families import install_command, is_plain_transcription
from earmark.systems.hf.model import padded
from earmark.systems.hosted.bases.chat import conversation
from earmark.text.language import primary


class SpeechChat(AudioChat):
    """A plain transcript is asked for in the model's own way. Any other prompt goes as written."""

    knows_transcription = True

    def inputs(self, request: Request) -> Any:
        request = with_clips(request, lambda clip: WaveClip(padded(clip.load().at(self.rate))))
        if is_plain_transcription(request):
            return self.transcription(request.clips[0], request)
        return self.conversation(request)

    @abstractmethod
    def transcription(self, clip: Clip, request: Request) -> Any: ...


class QwenOmni(SpeechChat):
    """The half that writes. The half that speaks, and its voices, are never loaded."""

    spare_weights = ("talker.", "token2wav.")

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        # The checkpoint names no token that ends a reply, so the model would write on and on.
        self.model.generation_config.eos_token_id = self.processor.tokenizer.eos_token_id

    def transcription(self, clip: Clip, request: Request) -> Any:
        # A hosted chat model gets the same words, which name the language and the key terms.
        prompt = conversation(request)[-1].text
        return self.templated(
            [
                {"role": "system", "content": self.blocks("Your job is speech recognition.")},
                {"role": "user", "content": self.blocks(clip) + self.blocks(prompt)},
            ]
        )

    def _loader(self, config: Any) -> Any:
        return transformers.Qwen2_5OmniThinkerForConditionalGeneration

    def _processor(self, folder: Path) -> Any:
        class AudioOnly(transformers.Qwen2_5OmniProcessor):  # type: ignore[misc]
            """transformers loads the parts that are named here. Images would need torchvision."""

            def __init__(self, feature_extractor: Any, tokenizer: Any, chat_template: Any) -> None:
                super().__init__(feature_extractor, tokenizer, chat_template=chat_template)

        return AudioOnly.from_pretrained(folder, trust_remote_code=False)


class Voxtral(SpeechChat):
    """Its tokenizer takes audio as files, and cuts long audio itself."""

    def __init__(self, *args: Any) -> None:
        if not transformers.utils.is_mistral_common_available():
            raise ValueError(f"mistral-common is too old. Run: {install_command('mistral_common')}")
        super().__init__(*args)

    def transcription(self, clip: Clip, request: Request) -> Any:
        code = primary(request.language or "und")
        return self.processor.apply_transcription_request(
            clip.load().samples,
            model_id="voxtral",
            language=code if code and len(code) == 2 else None,
            sampling_rate=self.rate,
            format="wav",
        )

    def templated(self, turns: list[dict[str, Any]]) -> Any:
        return self.processor.apply_chat_template(turns)

    def audio_blocks(self, waveform: Waveform) -> list[dict[str, Any]]:
        return [{"type": "audio", "base64": base64.b64encode(encode(waveform, "wav")).decode()}]


class Granite(SpeechChat):
    """Its chat template takes text alone, with a token in the place of each clip."""

    def __init__(self, folder: Path, *args: Any) -> None:
        super().__init__(folder, *args)
        if self.model.config.has_lora_adapter and not (folder / "adapter_config.json").is_file():
            raise ValueError("it lacks adapter_config.json, and hears nothing without its adapter")
        # Version 3 writes today's date into every prompt, so its replies would vary by day.
        tokenizer, today = self.processor.tokenizer, r"strftime_now\([^)]*\)"
        tokenizer.chat_template = re.sub(today, "'April 09, 2025'", tokenizer.get_chat_template())

    def transcription(self, clip: Clip, request: Request) -> Any:
        # It is trained on short commands, and from version 4 on terms after this label.
        command = "Transcribe this recording."
        if request.keywords and not self.model.config.has_lora_adapter:
            command += f" Keywords: {', '.join(request.keywords)}"
        return self.conversation(Request((Message("user", (clip, command)),)))

    def templated(self, turns: list[dict[str, Any]]) -> Any:
        tokenizer, token = self.processor.tokenizer, self.processor.audio_token
        blocks = [block for turn in turns for block in turn["content"]]
        # The processor takes one string, in which it cannot tell a control token from text.
        controls = [str(t) for t in tokenizer.added_tokens_decoder.values() if t.special]
        for control in (token, *controls):
            if any(control in block.get("text", "") for block in blocks):
                raise CallError(f"Leave {control} out of the prompt: it controls this model.")
        chat = [
            {**turn, "content": "".join(block.get("text", token) for block in turn["content"])}
            for turn in turns
        ]
        text = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        audio = [block["audio"] for block in blocks if "audio" in block]
        return self.processor(text, audio or None, return_tensors="pt")
