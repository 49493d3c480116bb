"""Which family a model is of, read from its settings without importing torch."""

import json
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Any

from earmark import hub
from earmark.errors import InputError
from earmark.systems.base import Request
from earmark.systems.composites.cascade import TRANSCRIBE

_SETTINGS = ("config.json", "preprocessor_config.json", "processor_config.json")


class ModelKind(Enum):
    TRANSCRIBER = "transcription"
    AUDIO_CHAT = "audio chat"
    TEXT_CHAT = "text chat"


@dataclass(frozen=True, slots=True)
class Family:
    """Models that are called in the same way."""

    kind: ModelKind
    runner: str
    """The module of this package, and the class in it, that runs them."""
    takes_keywords: bool = False
    """A request for a plain transcript passes the key terms on."""
    packages: tuple[str, ...] = ()
    """The modules that they need beyond the `hf` extra."""
    variant: str | None = None
    """Set where earmark 0.1 called them wrongly, so that its stored replies are not reused."""
    gives_times: bool = False


_CTC = Family(ModelKind.TRANSCRIBER, "transcribers:Ctc", gives_times=True)
_SPEECH = Family(ModelKind.TRANSCRIBER, "transcribers:SpeechToText")
_AUDIO_CHAT = Family(ModelKind.AUDIO_CHAT, "chat:AudioChat")
_TEXT_CHAT = Family(ModelKind.TEXT_CHAT, "chat:TextChat")
_PARAKEET = Family(ModelKind.TRANSCRIBER, "transcribers:Parakeet")
_GRANITE = Family(ModelKind.AUDIO_CHAT, "speech_chat:Granite", True, ("torchaudio",), "granite")
# The versions that hear through an adapter have no command for key terms.
_GRANITE_3 = replace(_GRANITE, takes_keywords=False, packages=("torchaudio", "peft"))
_BY_MODEL_TYPE = {
    "whisper": Family(ModelKind.TRANSCRIBER, "transcribers:SpeechToText", takes_keywords=True),
    "parakeet_tdt": _PARAKEET,
    "parakeet_rnnt": _PARAKEET,
    "cohere_asr": Family(ModelKind.TRANSCRIBER, "transcribers:Cohere", variant="cohere"),
    "qwen3_asr": Family(ModelKind.TRANSCRIBER, "transcribers:Qwen3Asr", True, variant="qwen3"),
    "qwen2_5_omni": Family(ModelKind.AUDIO_CHAT, "speech_chat:QwenOmni", True),
    "voxtral": Family(ModelKind.AUDIO_CHAT, "speech_chat:Voxtral", packages=("mistral_common",)),
    "granite_speech": _GRANITE,
}


def family_of(source: str | Path, revision: str | None) -> Family:
    folder = hub.model_folder(source, _SETTINGS, revision)
    config, preprocessor, processor = (_read(folder / name) for name in _SETTINGS)
    if not config:
        raise InputError(f"{source} has no config.json, so it is not a transformers model.")
    if any(name.endswith("ForCTC") for name in config.get("architectures") or ()):
        return _CTC
    if config.get("model_type") == "qwen3_asr" and "thinker_config" in config:
        raise InputError(
            f"{source} is laid out for Qwen's own package. transformers needs the copy whose name "
            "ends in -hf, such as Qwen/Qwen3-ASR-1.7B-hf."
        )
    if family := _BY_MODEL_TYPE.get(str(config.get("model_type"))):
        return _GRANITE_3 if family is _GRANITE and config.get("has_lora_adapter", True) else family
    # A language model that takes audio names its audio encoder, or the token that stands for audio.
    parts = config.get("thinker_config") or config
    if any(key.startswith("audio_") and value is not None for key, value in parts.items()):
        return _AUDIO_CHAT
    extractors = (preprocessor, *(part for part in processor.values() if isinstance(part, dict)))
    if "num_mel_bins" in config or any("sampling_rate" in part for part in extractors):
        return _SPEECH
    return _TEXT_CHAT


def install_command(*modules: str) -> str:
    """transformers' own extra brings a mistral-common that is new enough for it."""
    names = ['"transformers[mistral-common]"' if m == "mistral_common" else m for m in modules]
    return f"pip install {' '.join(names)}"


def is_plain_transcription(request: Request) -> bool:
    """Whether it asks for one clip's transcript, with no prompt from a user or a paper."""
    return (
        request.transcription
        and len(request.messages) == len(request.clips) == 1
        and request.messages[0].text in ("", TRANSCRIBE)
        and not request.instructions
    )


def _read(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes())) if file.is_file() else {}
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{file} cannot be read: {error}") from error
