"""Hours of audio: the same samples, for work and memory that grow no faster than they must."""

import io
import tracemalloc

import numpy as np
import pytest

from earmark.audio import dsp
from earmark.audio.codecs import source
from earmark.audio.codecs.encode import encode
from earmark.audio.files import BytesClip, FileClip
from tests.audio.test_conditions import changed
from tests.audio.test_files import FORMATS, STREAMED, saved
from tests.support.sounds import by_ffmpeg, by_soundfile, clip_of, sweep

ON_FFMPEG = ["mp3", "mp3-variable", "m4a", "m4a-lossless", "webm", *STREAMED]
CONDITIONS = ["snr10", "snr60", "telephone", "reverb0.3", "loss5"]


@pytest.fixture
def small_blocks(monkeypatch):
    """Seconds of audio then stand for hours."""
    monkeypatch.setattr(dsp, "_BLOCK", 10_000)


def peak_bytes(work):
    work()  # What is imported or kept for later is not counted.
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ON_FFMPEG)
def test_a_late_span_is_read_alone_and_is_what_the_demuxer_gives(name, tmp_path, monkeypatch):
    if name in STREAMED:
        rate, container, codec, options = STREAMED[name]
        data = by_ffmpeg(sweep(45, rate), rate, container, codec, **options)
    else:
        write, rate, container, codec = FORMATS[name]
        data = write(sweep(45, rate), rate, container, codec)
    monkeypatch.setattr(source, "LARGE", 0)
    path, read = saved(tmp_path, data), []
    spans = [(20.017, 24.0), (35.0, 39.0), (41.5, None)]
    expected = [BytesClip(data, "", *span).load().samples for span in spans]
    FileClip(path).seconds()

    class Watched(io.BytesIO):
        def read(self, size=-1):
            read.append(len(content := super().read(size)))
            return content

    monkeypatch.setattr(source.EncodedAudio, "open", lambda self: Watched(data))
    for span, samples in zip(spans, expected, strict=True):
        read.clear()
        assert np.array_equal(FileClip(path, *span).load().samples, samples)
        assert 0 < sum(read) < len(data) / 4


@pytest.mark.parametrize("extra", range(0, 576, 32))
def test_an_mp3s_padding_is_in_neither_its_length_nor_its_last_span(extra, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "LARGE", 0)
    samples = sweep(6, 16_000)[: 80_000 + extra]
    path = saved(tmp_path, by_soundfile(samples, 16_000, "MP3"))
    whole = FileClip(path).load()
    assert FileClip(path).seconds() == whole.seconds
    assert len(FileClip(path, 4).load().samples) == len(whole.samples) - 64_000


@pytest.mark.parametrize("name", CONDITIONS)
def test_blocks_do_not_change_the_sound(name, monkeypatch):
    clip = changed(clip_of(sweep(5, 16_000) * 2.49), conditions=[name])
    whole = encode(clip.load(), "wav")
    monkeypatch.setattr(dsp, "_BLOCK", 10_000)
    assert encode(clip.load(), "wav") == whole


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_condition_needs_one_copy_of_the_audio(name, small_blocks):
    samples = sweep(240, 16_000) * 2.49
    clip = changed(clip_of(samples), conditions=[name])
    assert peak_bytes(clip.load) < 1.3 * samples.nbytes


def test_mixing_changes_neither_the_speech_nor_the_noise():
    speech, noise = sweep(1, 16_000), sweep(3, 16_000)[::-1].copy()
    clip = changed(clip_of(speech.copy()), snr=[0], noise=[clip_of(noise)])
    first = clip.load().samples.copy()
    assert np.array_equal(clip.load().samples, first)
    assert np.array_equal(clip.clip.load().samples, speech)


def test_a_wav_file_is_written_without_a_copy_of_the_audio(small_blocks):
    waveform = clip_of(sweep(60, 16_000)).load()
    assert peak_bytes(lambda: encode(waveform, "wav")) < 0.7 * waveform.samples.nbytes


def test_ffmpeg_decodes_without_a_copy_of_the_audio(tmp_path):
    samples = sweep(60, 16_000)
    clip = FileClip(saved(tmp_path, by_ffmpeg(samples, 16_000, "mp3", "libmp3lame")))
    assert peak_bytes(clip.load) < 1.2 * samples.nbytes
