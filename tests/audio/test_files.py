import hashlib
import os
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.audio.clip import Cached, Waveform
from earmark.audio.codecs.encode import encode
from earmark.audio.effects.conditions import make_conditions
from earmark.audio.effects.recipes import Joined
from earmark.audio.files import BytesClip, FileClip, channel_count
from earmark.audio.portable import portable
from earmark.data.load import load
from earmark.errors import UnreadableAudioError
from tests.support import ROOT, read_jsonl
from tests.support.sounds import by_ffmpeg, by_soundfile, clip_of, decibels, sweep

SECONDS = 6
FORMATS = {
    "wav-8": (by_soundfile, 8000, "WAV", "PCM_U8"),
    "wav-16": (by_soundfile, 16000, "WAV", "PCM_16"),
    "wav-24": (by_soundfile, 44100, "WAVEX", "PCM_24"),
    "wav-32": (by_soundfile, 11025, "WAV", "PCM_32"),
    "wav-float": (by_soundfile, 16000, "WAV", "FLOAT"),
    "wav-mu-law": (by_soundfile, 8000, "WAV", "ULAW"),
    "rf64": (by_soundfile, 8000, "RF64", "PCM_16"),
    "aiff": (by_soundfile, 8000, "AIFF", "PCM_16"),
    "au": (by_soundfile, 8000, "AU", "ULAW"),
    "sphere": (by_soundfile, 8000, "NIST", "PCM_16"),
    "flac": (by_soundfile, 22050, "FLAC", "PCM_16"),
    "vorbis": (by_soundfile, 22050, "OGG", "VORBIS"),
    "opus": (by_soundfile, 16000, "OGG", "OPUS"),
    "mp3-variable": (by_soundfile, 22050, "MP3", None),
    "mp3": (by_ffmpeg, 44100, "mp3", "libmp3lame"),
    "m4a": (by_ffmpeg, 16000, "ipod", "aac"),
    "m4a-lossless": (by_ffmpeg, 16000, "ipod", "alac"),
    "webm": (by_ffmpeg, 48000, "webm", "libopus"),
    "caf": (by_soundfile, 16000, "CAF", "PCM_16"),
}
# As a browser or a pipe writes them: no length in the header.
STREAMED = {
    "webm-live": (48000, "webm", "libopus", {"live": "1"}),
    "mp3-bare": (16000, "mp3", "libmp3lame", {"write_xing": "0"}),
    "m4a-fragments": (16000, "mp4", "aac", {"movflags": "empty_moov", "frag_duration": "500000"}),
    "aac": (16000, "adts", "aac", {}),
}


@cache
def made(name):
    """A stereo file with a sweep on the left and half of it on the right, and its rate."""
    if name in STREAMED:
        rate, container, codec, options = STREAMED[name]
        write = by_ffmpeg
    else:
        (write, rate, container, codec), options = FORMATS[name], {}
    left = sweep(SECONDS, rate)
    return write(np.stack([left, left / 2], axis=1), rate, container, codec, **options), rate


def saved(folder, data, name="clip.raw"):
    (folder / name).write_bytes(data)
    return folder / name


def refused(clip, cause):
    with pytest.raises(UnreadableAudioError, match=cause) as caught:
        clip.load()
    assert str(clip) in str(caught.value)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_decodes_whatever_the_file_is_called(name, tmp_path, capfd):
    data, rate = made(name)
    path = saved(tmp_path, data)
    assert channel_count(path) == 2
    for channel, gain in ((None, 0.75), (0, 1), (1, 0.5)):
        clip, expected = FileClip(path, channel=channel), gain * sweep(SECONDS, rate)
        waveform = clip.load()
        assert (waveform.rate, waveform.samples.dtype) == (rate, np.float32)
        assert clip.seconds() == waveform.seconds == pytest.approx(SECONDS, abs=0.07)
        assert decibels(expected, waveform.samples[: len(expected)] - expected + 1e-9) > 18
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("suffix", "rate", "container", "codec"),
    [
        ("wma", 16000, "asf", "wmav2"),
        ("g722", 16000, "g722", "g722"),
        ("ulaw", 8000, "mulaw", "pcm_mulaw"),
        ("sln16", 16000, "s16le", "pcm_s16le"),
        ("wv", 16000, "wv", "wavpack"),
        ("mp2", 16000, "mp2", "mp2"),
    ],
)
def test_rarer_formats_are_found_in_a_folder(suffix, rate, container, codec, tmp_path):
    tone = np.sin(2 * np.pi * 440 * np.arange(3 * rate) / rate, dtype=np.float32) / 4
    saved(tmp_path, by_ffmpeg(tone, rate, container, codec), f"call.{suffix}")
    saved(tmp_path, b"hello", "call.txt")
    (sample,) = load(tmp_path).samples
    waveform = sample.clips[0].load()
    assert (waveform.rate, waveform.seconds) == (rate, pytest.approx(3, abs=0.1))
    assert np.abs(np.fft.rfft(waveform.samples[rate : 2 * rate])).argmax() == 440


def test_amr_frames_last_20_ms_each_in_pauses_too(tmp_path):
    speech, noise, nothing = (bytes([k << 3 | 4]) + bytes(n) for k, n in ((7, 31), (8, 5), (15, 0)))
    data = b"#!AMR\n" + (speech * 25 + noise + nothing * 24) * 3
    assert FileClip(saved(tmp_path, data, "a.amr")).load().seconds == 3
    assert FileClip(tmp_path / "a.amr", 2.25, 2.75).load().seconds == 0.5


@pytest.mark.parametrize("name", [*FORMATS, *STREAMED])
def test_a_span_is_the_same_samples_as_in_the_whole(name, tmp_path):
    data, rate = made(name)
    path = saved(tmp_path, data)
    whole = FileClip(path).load().samples
    for start, end in ((0, 0.5), (0.013, 1.0), (3.217, 3.9), (4.5001, None), (5.9, 5.99)):
        clip = FileClip(path, start, end)
        expected = whole[round(start * rate) : end and round(end * rate)]
        span = clip.load().samples
        assert len(span) == len(expected) == round(clip.seconds() * rate)
        # One sample's shift would leave under 25 dB.
        assert decibels(expected, span - expected + 1e-9) > 40


@pytest.mark.parametrize("name", [*FORMATS, *STREAMED])
def test_a_truncated_file_never_passes_as_a_shorter_clip(name, tmp_path, capfd):
    data, _ = made(name)
    for length in (5, 30, len(data) // 7, len(data) // 2 + 1, len(data) * 9 // 10, len(data) - 9):
        if name == "m4a-fragments" and length == len(data) - 9:
            continue  # Only its index is there.
        refused(FileClip(saved(tmp_path, data[:length], str(length))), "truncated|not audio")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["flac", "vorbis", "opus", "mp3", "m4a", "webm", "webm-live"])
def test_a_file_with_a_hole_in_it_is_refused(name, capfd):
    data, _ = made(name)
    third = len(data) // 3
    refused(BytesClip(data[:third] + bytes(third) + data[2 * third :], name), "damaged")
    assert capfd.readouterr().err == ""


@settings(max_examples=150)
@given(st.sampled_from([*FORMATS, *STREAMED]), st.integers(0, 700), st.binary(max_size=4))
def test_a_damaged_header_gives_audio_or_our_own_error(name, offset, damage):
    data, _ = made(name)
    clip = BytesClip(data[:offset] + damage + data[offset + len(damage) :], name, 0, 0.5)
    try:
        samples = clip.load().samples
    except UnreadableAudioError:
        return
    assert np.abs(samples).max() <= 1


@pytest.mark.parametrize("placeholder", [0, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF])
def test_a_streamed_wav_is_read_to_its_end(placeholder):
    whole = by_soundfile(sweep(2, 8000), 8000, "WAV", "PCM_16")
    length = struct.pack("<I", placeholder)
    clip = BytesClip(whole[:4] + length + whole[8:40] + length + whole[44:], "streamed")
    assert clip.seconds() == 2
    assert np.array_equal(clip.load().samples, BytesClip(whole, "whole").load().samples)


def test_a_streamed_flac_is_read_to_its_end():
    whole = by_soundfile(sweep(2, 8000), 8000, "FLAC")
    clip = BytesClip(whole[:22] + bytes(4) + whole[26:], "streamed")
    assert np.array_equal(clip.load().samples, BytesClip(whole, "whole").load().samples)


@pytest.mark.parametrize("name", ["opus", "vorbis", "mp3"])
def test_files_joined_end_to_end_are_read_whole(name):
    write, rate, container, codec = FORMATS[name]
    data = b"".join(write(sweep(2, rate), rate, container, codec) for _ in range(2))
    whole = BytesClip(data, name).load()
    assert whole.seconds == pytest.approx(4, abs=0.15)
    expected = whole.samples[round(3.5 * whole.rate) : round(3.8 * whole.rate)]
    assert decibels(expected, BytesClip(data, name, 3.5, 3.8).load().samples - expected + 1e-9) > 40


def test_a_file_past_the_limit_is_refused_whole_and_read_in_spans(tmp_path):
    path = saved(tmp_path, by_soundfile(np.zeros(1), 8000, "WAV")[:40] + b"\xff" * 4)
    os.truncate(path, 44 + 13 * 3600 * 8000 * 2)  # Sparse: it takes no room.
    refused(FileClip(path), "limit of 12 hours")
    assert FileClip(path, 12.5 * 3600, 12.5 * 3600 + 2).load().seconds == 2


def test_tags_around_an_mp3_are_not_audio():
    data, _ = made("mp3-bare")
    tagged = b"ID3\4\0\0\0\0\1\0" + bytes(128) + data + b"TAG" + bytes(125)
    for file in (tagged, data + bytes(300), data + b"APETAGEX" + bytes(90)):
        assert BytesClip(file, "tagged").load().seconds == BytesClip(data, "bare").load().seconds


def test_a_codec_that_cannot_seek_still_gives_spans():
    data = by_soundfile(sweep(2, 8000), 8000, "WAV", "GSM610")
    whole = BytesClip(data, "gsm").load().samples
    assert np.array_equal(BytesClip(data, "gsm", 1, 1.5).load().samples, whole[8000:12000])


def test_floats_at_the_scale_of_integers_are_brought_into_range():
    data = by_soundfile(sweep(1, 8000) * 32768, 8000, "WAV", "FLOAT")
    assert np.allclose(BytesClip(data, "loud").load().samples, sweep(1, 8000) / 0.4, atol=1e-4)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>403 Forbidden</html>", "not audio"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (by_soundfile(np.zeros(0), 8000, "WAV"), "no audio"),
        (by_soundfile(np.array([0, np.nan, 0]), 8000, "WAV", "FLOAT"), "not numbers"),
        (by_soundfile(np.array([[0, 0], [np.inf, -np.inf]]), 8000, "WAV", "FLOAT"), "not numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_sound_is_named_with_its_cause(data, cause, tmp_path):
    refused(FileClip(saved(tmp_path, data, "clip.wav")), cause)


def test_what_is_not_a_file_is_refused_without_being_read(tmp_path):
    os.mkfifo(tmp_path / "pipe.wav")
    for name, cause in (("gone.wav", "no such file"), ("", "folder"), ("pipe.wav", "pipe")):
        refused(FileClip(tmp_path / name), cause)
        with pytest.raises(UnreadableAudioError, match=cause):
            FileClip(tmp_path / name).digest()


@pytest.mark.parametrize("name", ["wav-16", "webm"])
def test_a_span_or_channel_that_is_not_there_is_refused(name):
    data, _ = made(name)
    refused(BytesClip(data, name, 7, 8), "past the end")
    refused(BytesClip(data, name, 5, 6.5), "past the end")
    refused(BytesClip(data, name, -1, 2), "not inside")
    refused(BytesClip(data, name, 2, 2), "holds no audio")
    refused(BytesClip(data, name, channel=2), "no channel 2")
    assert BytesClip(data, name, 5, 6.01).load().seconds == 1


@pytest.mark.parametrize(
    "playlist", ["#EXTM3U\n#EXTINF:6,\n{}\n#EXT-X-ENDLIST\n", "ffconcat version 1.0\nfile {}\n"]
)
def test_a_playlist_is_not_followed(playlist, tmp_path):
    saved(tmp_path, made("mp3")[0], "private.mp3")
    path = saved(tmp_path, playlist.format("private.mp3").encode(), "list.m3u8")
    refused(FileClip(path), "not audio")


def test_a_digest_follows_the_content_and_not_the_name(tmp_path):
    data, _ = made("wav-24")
    path = saved(tmp_path, data)
    first = FileClip(path).digest()
    assert first == FileClip(saved(tmp_path, data, "other")).digest()
    assert first == BytesClip(data, "bytes", start=0).digest()
    parts = [FileClip(path, 1), FileClip(path, None, 1), FileClip(path, channel=0)]
    assert len({first, *(part.digest() for part in parts)}) == 4
    assert FileClip(path, 1, 2).digest() == FileClip(path, 1.0, 2.0).digest()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    assert FileClip(path).digest() != first


def test_the_spans_of_a_long_file_hash_it_once(tmp_path, monkeypatch):
    path = saved(tmp_path, made("wav-24")[0])
    hashed, sha256 = [], hashlib.sha256
    monkeypatch.setattr(hashlib, "sha256", lambda *data: hashed.append(data) or sha256(*data))
    with ThreadPoolExecutor(4) as threads:
        digests = set(threads.map(lambda n: FileClip(path, n / 10).digest(), range(40)))
    assert len(digests) == 40
    assert len(hashed) == 40 + 1


@pytest.mark.parametrize("format", ["wav", "flac", "mp3", "opus"])
@pytest.mark.parametrize("rate", [8000, 44100])
def test_encoded_audio_reads_back_and_is_the_same_every_time(format, rate, tmp_path):
    waveform = Waveform(sweep(1, rate), rate)
    data = encode(waveform, format, bitrate=64_000)
    assert data == encode(waveform, format, bitrate=64_000)
    back = BytesClip(data, format).load().at(rate).samples
    assert decibels(waveform.samples, back - waveform.samples) > 18
    assert soundfile.info(saved(tmp_path, data, "clip")).duration == pytest.approx(1, abs=0.01)


def test_sixteen_bit_audio_is_encoded_exactly_and_overshoot_is_not_clipped():
    exact = np.array([-32768, -1, 0, 1, 12345, 32767], np.float32) / 32768
    assert np.array_equal(BytesClip(encode(Waveform(exact, 8000), "wav"), "").load().samples, exact)
    loud = BytesClip(encode(Waveform(sweep(1, 8000) * 5, 8000), "wav"), "").load().samples
    assert np.allclose(loud, sweep(1, 8000) / 0.4, atol=1e-3)


def test_a_portable_clip_outlives_its_file(tmp_path):
    path = saved(tmp_path, made("flac")[0])
    noise = [FileClip(path, channel=0), FileClip(path, 2, 3), clip_of(np.zeros(9))]
    conditions = make_conditions(snr=[5], noise=noise, reverb=[0.2]) + make_conditions(snr=[5])
    noisy = Joined([condition.apply(Cached(FileClip(path)), "id") for condition in conditions])
    clips = [Cached(FileClip(path, channel=1)), FileClip(path, 1, 2), noisy, *noisy.clips]
    sent = [(pickle.dumps(portable(clip)), clip.digest(), clip.load().samples) for clip in clips]
    path.unlink()
    for message, digest, samples in sent:
        assert pickle.loads(message).digest() == digest
        assert np.array_equal(pickle.loads(message).load().samples, samples)


def test_real_recordings_have_the_lengths_that_their_manifests_give(shared):
    for name in ("harper-valley/calls.jsonl", "thorsten-styles/manifest.jsonl"):
        manifest = shared / "data" / name
        for row in read_jsonl(manifest):
            waveform = FileClip(manifest.parent / row["audio"]).load()
            assert waveform.seconds == pytest.approx(row["duration"], abs=0.01)


def test_the_demo_is_small_balanced_and_true_to_its_words():
    folder = ROOT / "src" / "earmark" / "demo"
    rows = read_jsonl(folder / "manifest.jsonl")
    assert sum(file.stat().st_size for file in folder.iterdir()) < 2_000_000
    cells = [(row["label"], row["speaker"]) for row in rows]
    assert {cells.count(cell) for cell in cells} == {2}
    for row in rows:
        assert 2 < FileClip(folder / row["audio"]).seconds() < 10
        assert all(value.lower() in row["text"].lower() for value in row["slots"].values())
