"""How many tokens a request is likely to use or, with `most`, can use at the most."""

import math
from collections.abc import Sequence
from dataclasses import replace

from earmark.audio.clip import Clip
from earmark.systems.base import Usage

TRANSCRIPT_TOKENS_A_SECOND = 4
SPEECH_TOKENS_A_SECOND = 25
"""OpenAI counts 20 tokens for a second of its own speech, and Google 25."""
_USUAL_SPEECH_SECONDS = 20


def text_tokens(size: int, *, most: bool) -> int:
    """For `size` bytes of text. No token is shorter than a byte."""
    return size if most else size // 4


def audio_tokens(clips: Sequence[Clip], per_second: int, *, most: bool) -> int:
    """For the audio that a chat or speech-to-speech model is sent."""
    if most:
        return sum(math.ceil(2 * per_second * (clip.seconds() + 1)) for clip in clips)
    return math.ceil(per_second * sum(clip.seconds() for clip in clips))


def with_transcriber_tokens(usage: Usage, prompt_tokens: int, *, most: bool) -> Usage:
    """With the tokens that OpenAI's transcribers bill for `usage.seconds`. They take no limit."""
    seconds = usage.seconds
    audio = (64 if most else 17) * seconds
    output = max(2048, 16 * seconds) if most else TRANSCRIPT_TOKENS_A_SECOND * seconds
    return replace(
        usage,
        input_tokens=prompt_tokens,
        audio_tokens=math.ceil(audio),
        output_tokens=math.ceil(output),
    )


def with_speech_tokens(usage: Usage, max_tokens: int, *, most: bool) -> Usage:
    """With the audio tokens that speaking the reply adds."""
    usual = min(_USUAL_SPEECH_SECONDS * SPEECH_TOKENS_A_SECOND, max_tokens)
    return replace(usage, output_audio_tokens=max_tokens if most else usual)
