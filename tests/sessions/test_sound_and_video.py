import os
import struct
import wave

import numpy as np
import pytest

from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import sound, video
from anyplay_sessions.media.intake import take_in
from support import samples


def misnamed(library, path):
    return take_in(library.files, path.rename(path.with_name("download.bin")))


@pytest.mark.parametrize("kind", samples.AUDIO_CODECS)
def test_each_audio_format_reaches_a_model_as_the_same_tone(library, tmp_path, kind):
    part = misnamed(library, samples.audio(tmp_path / f"tone.{kind}"))
    assert (part.modality, part.format, part.facts.seconds) == ("audio", kind, pytest.approx(1, abs=0.06))
    path, changes = sound.as_wav(library.files, part)
    assert bool(changes) == (kind != "wav")
    with wave.open(str(path)) as file:
        left = np.frombuffer(file.readframes(10**6), np.int16)[::2]
    assert samples.pitch_of(left, 48000) == pytest.approx(440, abs=2)


@pytest.mark.parametrize(
    ("rate", "layout", "codec"), [(8000, "mono", "pcm_u8"), (96000, "5.1", "pcm_s24le"), (22050, "stereo", "pcm_f32le")]
)
def test_any_rate_depth_and_channel_count_plays_at_its_pitch(library, tmp_path, rate, layout, codec):
    part = take_in(library.files, samples.audio(tmp_path / "tone.wav", rate=rate, layout=layout, codec=codec))
    played = np.concatenate(list(sound.blocks(library.files.path(part.file), 44100, 2)))
    assert played.shape == (pytest.approx(44100, abs=50), 2)
    assert samples.pitch_of(played[:, 0], 44100) == pytest.approx(440, abs=2)


@pytest.mark.parametrize("kind", samples.AUDIO_CODECS)
def test_sound_starts_where_it_is_sought(tmp_path, kind):
    both = np.concatenate([samples.tone(2, 48000), samples.tone(1, 48000, 880)])
    rest = np.concatenate(list(sound.blocks(samples.audio(tmp_path / f"two.{kind}", samples=both), 48000, 1, 2.0)))
    assert len(rest) / 48000 == pytest.approx(1, abs=0.06)
    assert samples.pitch_of(rest[:9600, 0], 48000) == pytest.approx(880, abs=6)


def test_the_waveform_shows_where_the_sound_is(tmp_path):
    half = np.concatenate([np.zeros(48000, np.int16), samples.tone(1, 48000)])
    peaks = sound.peaks(samples.audio(tmp_path / "half.wav", samples=half), 2, 10)
    assert max(peaks[:4]) == 0
    assert peaks[5:] == pytest.approx([12000 / 32768] * 5, abs=0.02)


def test_a_wav_written_to_a_pipe_is_not_taken_for_cut_off(library, tmp_path):
    data = bytearray(samples.audio(path := tmp_path / "piped.wav").read_bytes())
    size_at = data.index(b"data") + 4
    data[4:8] = data[size_at : size_at + 4] = struct.pack("<I", 0x7FFFF000)
    path.write_bytes(data)
    assert take_in(library.files, path).facts.seconds == pytest.approx(1)


def test_too_long_a_sound_is_refused_from_its_header(library, tmp_path):
    size = 16000 * 5 * 3600
    header = struct.pack(
        "<4sI4s4sIHHIIHH4sI", b"RIFF", size + 36, b"WAVE", b"fmt ", 16, 1, 1, 8000, 16000, 2, 16, b"data", size
    )
    (path := tmp_path / "long.wav").write_bytes(header)
    os.truncate(path, size + 44)
    with pytest.raises(BadInput, match=r"long\.wav lasts 5\.0 hours, over the limit of 4"):
        take_in(library.files, path)


def numbers(path, start=0):
    return [
        samples.frame_number(frame.picture.getpixel((96, 64))[1]) for frame in video.frames(path, start, (500, 500))
    ]


@pytest.mark.parametrize(
    ("kind", "codec", "track"),
    [
        ("mp4", "h264", "aac"),
        ("mov", "hevc", "aac"),
        ("webm", "libvpx-vp9", "libopus"),
        ("mkv", "libsvtav1", None),
        ("mp4", "libsvtav1", None),
    ],
)
def test_each_video_format_gives_its_frames_in_order(library, tmp_path, kind, codec, track):
    part = misnamed(library, samples.video(tmp_path / f"clip.{kind}", codec, sound=track))
    assert (part.modality, part.format, bool(part.facts.channels)) == ("video", kind, bool(track))
    assert numbers(library.files.path(part.file)) == list(range(20))
    assert numbers(library.files.path(part.file), 1.25) == list(range(12, 20))


@pytest.mark.parametrize("rotation", [90, -90, 180])
def test_a_phone_video_is_upright(library, tmp_path, rotation):
    part = take_in(library.files, samples.video(tmp_path / "phone.mov", rotation=rotation))
    picture = next(video.frames(library.files.path(part.file), 0, (500, 500))).picture
    assert picture.size == (part.facts.width, part.facts.height) == (192, 128)
    assert samples.is_upright(picture)


def test_a_playlist_is_never_followed(library, tmp_path):
    samples.video(tmp_path / "private.mp4")
    with pytest.raises(BadInput, match="plain text"):
        take_in(library.files, samples.text(tmp_path / "list.mp4", "ffconcat version 1.0\nfile private.mp4\n"))
