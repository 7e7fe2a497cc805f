"""Sound and video as recorders, pipes, taggers and `cat` leave them."""

import struct
import wave
from pathlib import Path

import av
import numpy as np
import pytest

from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import sound, video
from anyplay_sessions.media.intake import take_in
from support import samples, tagged

CASES = Path(__file__).parent / "cases"


def delivered(library, path):
    """The part, its first channel as a model gets it, and the rate. The length is the one that the header states."""
    part = take_in(library.files, path)
    with wave.open(str(sound.as_wav(library.files, part)[0])) as file:
        heard = np.frombuffer(file.readframes(file.getnframes()), np.int16)[:: file.getnchannels()]
        assert len(heard) == file.getnframes()
        return part, heard, file.getframerate()


def joined(path, *files):
    path.write_bytes(b"".join(file.read_bytes() for file in files))
    return path


class Pipe:
    def __init__(self, file):
        self.write = file.write


def through_a_pipe(source, muxer, **options):
    target = source.with_stem("piped")
    with av.open(source) as old, target.open("wb") as file, av.open(Pipe(file), "w", muxer, options) as new:
        streams = [new.add_stream_from_template(stream, opaque=True) for stream in old.streams]
        for packet in old.demux():
            if packet.size:
                packet.stream = streams[packet.stream.index]
                new.mux(packet)
    return target


def test_two_joined_mp3_files_are_delivered_whole(library):
    part, heard, rate = delivered(library, CASES / "joined.mp3")
    assert len(heard) / rate == pytest.approx(4, abs=0.01)
    assert sound.loss_notice(library.files, part) == ""


def test_a_piped_wav_tells_the_model_its_true_length(library):
    _, heard, rate = delivered(library, CASES / "piped.wav")
    assert len(heard) / rate == 2


def test_a_flac_file_behind_an_id3_tag_is_read(library):
    part, heard, rate = delivered(library, CASES / "tagged.flac")
    assert part.format == "flac"
    assert len(heard) / rate == 2


@pytest.mark.parametrize("kind", ["flac", "ogg", "opus", "wav", "mp3"])
def test_a_sound_behind_a_large_id3_tag_is_read(library, tmp_path, kind):
    path = samples.audio(tmp_path / f"a.{kind}")
    path.write_bytes(b"ID3\3\0\0\0\x08\0\0" + bytes(8 << 14) + path.read_bytes())
    _, heard, rate = delivered(library, path)
    assert len(heard) / rate == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("kind", samples.AUDIO_CODECS)
def test_a_joined_file_may_change_its_rate_and_channels(library, tmp_path, kind):
    layout = "stereo" if kind == "ogg" else "mono"  # FFmpeg's Vorbis encoder has no mono
    low = samples.audio(tmp_path / f"low.{kind}", rate=16000, layout=layout)
    high = samples.audio(tmp_path / f"high.{kind}", samples=samples.tone(1, 48000, 880))
    part, heard, rate = delivered(library, joined(tmp_path / "both", low, high))
    assert part.facts.seconds == pytest.approx(2, abs=0.15)
    assert len(heard) / rate == pytest.approx(2, abs=0.1)
    assert samples.pitch_of(heard[: rate // 2], rate) == pytest.approx(440, abs=3)
    assert samples.pitch_of(heard[-rate // 2 :], rate) == pytest.approx(880, abs=3)
    assert sound.loss_notice(library.files, part) == ""
    stored = library.files.path(part.file)
    sought = np.concatenate(list(sound.blocks(stored, 8000, 1, 1.5)))
    assert len(sought) / 8000 == pytest.approx(0.5, abs=0.1)
    measured, measured_rate = sound.floats(stored, 300)
    assert measured.shape == (2, pytest.approx(2 * measured_rate, rel=0.05))


@pytest.mark.parametrize("kind", ["mp3", "flac"])
def test_tags_and_covers_around_joined_files_are_not_taken_for_damage(library, tmp_path, kind):
    one = tagged.wrapped(samples.audio(tmp_path / f"one.{kind}"))
    part, heard, rate = delivered(library, joined(tmp_path / "both", one, one))
    assert len(heard) / rate == pytest.approx(2, abs=0.01)
    assert sound.loss_notice(library.files, part) == ""


@pytest.mark.parametrize("kind", ["mp3", "flac", "ogg", "opus", "m4a"])
def test_a_damaged_stretch_is_skipped_with_a_notice(library, tmp_path, kind):
    noise = np.random.default_rng(0).integers(-9000, 9000, 6 * 48000, np.int16)
    data = bytearray(samples.audio(path := tmp_path / f"song.{kind}", samples=noise).read_bytes())
    data[len(data) // 2 : len(data) // 2 + 3000] = b"\x55" * 3000
    path.write_bytes(data)
    part, heard, rate = delivered(library, path)
    assert 3.9 < len(heard) / rate < 6
    assert f"Some of the sound of song.{kind} is damaged" in sound.loss_notice(library.files, part)


@pytest.mark.parametrize(
    ("kind", "muxer", "options"),
    [
        ("wav", "wav", {}),
        ("wav", "wav", {"rf64": "always"}),
        ("mp3", "mp3", {}),
        ("flac", "flac", {}),
        ("opus", "opus", {}),
        ("m4a", "mp4", {"movflags": "frag_keyframe+empty_moov"}),
    ],
)
def test_sound_that_was_written_to_a_pipe_has_its_true_length(library, tmp_path, kind, muxer, options):
    piped = through_a_pipe(samples.audio(tmp_path / f"tone.{kind}", seconds=2), muxer, **options)
    part, heard, rate = delivered(library, piped)
    assert part.facts.seconds == pytest.approx(2, abs=0.06)
    assert len(heard) / rate == pytest.approx(2, abs=0.06)
    assert sound.loss_notice(library.files, part) == ""


@pytest.mark.parametrize("size", [0, 4096, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF])
def test_any_size_that_a_recorder_never_filled_in_gives_all_the_sound(library, tmp_path, size):
    data = bytearray(samples.audio(path := tmp_path / "open.wav").read_bytes())
    at = data.index(b"data") + 4
    data[at : at + 4], data[4:8] = struct.pack("<I", size), struct.pack("<I", min(size + at - 4, 0xFFFFFFFF))
    path.write_bytes(data)
    _, heard, rate = delivered(library, path)
    assert len(heard) == rate


def test_a_piped_flac_file_s_guess_of_its_length_is_not_believed(library, tmp_path):
    data = bytearray(samples.audio(path := tmp_path / "piped.flac").read_bytes())
    data[22:42] = b"\x7f\xff\xff\xff" + bytes(16)
    path.write_bytes(data)
    assert delivered(library, path)[0].facts.seconds == pytest.approx(1)


def test_an_mp3_file_that_an_editor_shortened_is_whole_but_one_cut_anywhere_is_not(library, tmp_path):
    path = samples.audio(tmp_path / "song.mp3", seconds=4)
    with av.open(path) as container:
        middle = [packet.pos for packet in container.demux()][84]
    data = path.read_bytes()
    path.write_bytes(data[:middle])
    assert delivered(library, path)[0].facts.seconds == pytest.approx(2, abs=0.06)
    path.write_bytes(data[: middle + 50])
    with pytest.raises(BadInput, match="cut off"):
        take_in(library.files, path)


@pytest.mark.parametrize("channels", [3, 9, 32])
def test_any_number_of_tracks_is_mixed_down(library, tmp_path, channels):
    sound.write_wav(path := tmp_path / "tracks.wav", [np.repeat(samples.tone(1, 8000), channels)], 8000, channels)
    _, heard, rate = delivered(library, path)
    assert samples.pitch_of(heard, rate) == pytest.approx(440, abs=2)


def numbers(library, part, start=0):
    frames = video.frames(library.files.path(part.file), start, (500, 500))
    return [samples.frame_number(frame.picture.getpixel((96, 64))[1]) for frame in frames]


@pytest.mark.parametrize(
    ("kind", "codec", "muxer", "options"),
    [
        ("webm", "libvpx-vp9", "webm", {"live": "1"}),
        ("mkv", "h264", "matroska", {}),
        ("mp4", "h264", "mp4", {"movflags": "frag_keyframe+empty_moov"}),
    ],
)
def test_a_video_that_was_written_to_a_pipe_plays_and_seeks(library, tmp_path, kind, codec, muxer, options):
    source = samples.video(tmp_path / f"clip.{kind}", codec)
    part = take_in(library.files, through_a_pipe(source, muxer, **options))
    assert part.facts.seconds == pytest.approx(2, abs=0.11)
    assert numbers(library, part, 1.25) == list(range(12, 20))


@pytest.mark.parametrize(("kind", "codec"), [("mp4", "h264"), ("webm", "libvpx-vp9")])
def test_joined_videos_play_one_after_the_other(library, tmp_path, kind, codec):
    clip = samples.video(tmp_path / f"clip.{kind}", codec, frames=10)
    part = take_in(library.files, joined(tmp_path / "both", clip, clip))
    assert part.facts.seconds == pytest.approx(2)
    assert numbers(library, part) == [*range(10), *range(10)]
    assert numbers(library, part, 1.55) == list(range(5, 10))
