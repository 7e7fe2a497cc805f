import struct
import tempfile
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageSequence

from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.media import images, sound
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.media.metadata import REMOVED, without_private_metadata
from anyplay_sessions.store.files import MediaFiles
from support import samples, tagged
from support.tagged import SECRET

PICTURES = ["jpg", "png", "webp", "gif", "bmp", "tiff", "heic", "avif"]
VIDEOS = [("mp4", "h264", "aac"), ("mov", "hevc", "aac"), ("webm", "libvpx-vp9", "libopus"), ("mkv", "h264", "flac")]


def cleaned(library, path):
    assert SECRET in path.read_bytes()
    part = take_in(library.files, path)
    copy = without_private_metadata(library.files, part.file)
    assert SECRET not in copy.read_bytes()
    again = take_in(library.files, copy)
    assert again.format == part.format
    assert again.facts == part.facts
    assert without_private_metadata(library.files, again.file) == library.files.path(again.file)
    return copy


def pixels(path):
    with Image.open(path) as image:
        return [
            (frame.convert("RGBA").tobytes(), frame.info.get("duration")) for frame in ImageSequence.Iterator(image)
        ]


def played(path):
    """Every frame and its time as FFmpeg alone decodes them, without a cover."""
    with av.open(path) as container:
        streams = [s for s in container.streams if s.type in ("audio", "video") and s.codec_context.name != "mjpeg"]
        return [
            (frame.time, getattr(frame, "rotation", 0), frame.to_ndarray().tobytes())
            for frame in container.decode(streams)
        ]


@pytest.mark.parametrize("kind", PICTURES)
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_photo_keeps_its_pixels_turn_and_profile(library, tmp_path, kind, orientation):
    copy = cleaned(library, path := tagged.photo(tmp_path / f"photo.{kind}", orientation))
    assert pixels(copy) == pixels(path)
    assert images.upright(copy) == images.upright(path)
    with Image.open(copy) as new, Image.open(path) as old:
        assert new.info.get("icc_profile") == old.info.get("icc_profile")
        assert not new.getexif().get_ifd(ExifTags.IFD.GPSInfo)


@pytest.mark.parametrize("kind", ["png", "webp", "gif", "tiff", "heic", "avif"])
def test_every_frame_of_an_animation_is_kept(library, tmp_path, kind):
    later = [Image.new("RGB", (96, 64), colour) for colour in ("red", "blue")]
    path = tagged.photo(tmp_path / f"moving.{kind}", save_all=True, append_images=later, duration=70)
    assert len(pixels(path)) == 3
    assert pixels(cleaned(library, path)) == pixels(path)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("jpg", {"progressive": True}), ("jpg", {"restart_marker_blocks": 1}), ("heic", {"tile_size": 64})],
)
def test_other_ways_to_code_a_photo_are_kept(library, tmp_path, kind, options):
    path = tagged.photo(tmp_path / f"photo.{kind}", **options)
    assert pixels(cleaned(library, path)) == pixels(path)


@pytest.mark.parametrize("kind", ["png", "webp", "tiff", "heic", "avif"])
def test_transparency_is_kept(library, tmp_path, kind):
    Image.new("RGBA", (64, 64), (200, 0, 0, 90)).save(path := tmp_path / f"glass.{kind}", exif=tagged.exif())
    assert pixels(cleaned(library, path)) == pixels(path)


def test_the_further_frames_of_an_mpo_file_go(library, tmp_path):
    path = tagged.photo(tmp_path / "two.jpg", format="MPO", save_all=True, append_images=[samples.quadrants()])
    assert pixels(cleaned(library, path)) == pixels(path)[:1]


def test_a_heic_thumbnail_goes(library, tmp_path):
    copy = cleaned(library, tagged.photo(tmp_path / "photo.heic", thumbnails=[32]))
    with Image.open(copy) as image:
        assert image.info["thumbnails"] == []


def test_an_orientation_that_only_xmp_states_is_kept(library, tmp_path):
    path = samples.image(tmp_path / "photo.jpg", xmp=b'<rdf:Description tiff:Orientation="6"/>' + tagged.XMP)
    assert images.upright(cleaned(library, path)).size == (64, 96)


@pytest.mark.parametrize("kind", samples.AUDIO_CODECS)
def test_a_song_keeps_its_samples_and_their_times(library, tmp_path, kind):
    plain = samples.audio(tmp_path / f"song.{kind}")
    path = tagged.recording(plain, with_cover=kind in ("mp3", "flac", "m4a"), write_bext="1", write_id3v1="1")
    assert played(cleaned(library, path)) == played(path)


@pytest.mark.parametrize("kind", samples.AUDIO_CODECS)
def test_data_that_was_appended_to_a_sound_goes(library, tmp_path, kind):
    plain = samples.audio(tmp_path / f"song.{kind}").read_bytes()
    assert cleaned(library, tagged.appended(tmp_path / f"song.{kind}")).read_bytes() == plain


def test_flac_inside_ogg_is_cleaned(library, tmp_path):
    path = tagged.recording(samples.audio(tmp_path / "song.ogg", codec="flac"))
    assert played(cleaned(library, path)) == played(path)


@pytest.mark.parametrize("kind", ["mp3", "flac"])
def test_tags_before_between_and_after_joined_files_go(library, tmp_path, kind):
    path = tagged.wrapped(samples.audio(tmp_path / f"song.{kind}"))
    path.write_bytes(path.read_bytes() * 2)
    copy = cleaned(library, path)
    assert np.array_equal(sound.floats(copy, 9)[0], sound.floats(path, 9)[0])


def test_the_gapless_timing_in_an_id3_tag_is_kept(library, tmp_path):
    gapless = b"\0engiTunSMPB\0 00000000 00000210 00000A00 000000000000BB80"
    data = samples.audio(path := tmp_path / "song.mp3").read_bytes()
    path.write_bytes(tagged.id3((b"TPE1", b"\0" + SECRET), (b"COMM", gapless)) + data[10 + data[9] :])
    assert gapless in cleaned(library, path).read_bytes()


@pytest.mark.parametrize(("kind", "codec", "track"), VIDEOS)
@pytest.mark.parametrize("flags", ["", "use_metadata_tags+faststart", "frag_keyframe+empty_moov"])
def test_a_video_keeps_its_frames_sound_and_rotation(library, tmp_path, kind, codec, track, flags):
    plain = samples.video(tmp_path / f"clip.{kind}", codec, frames=6, rotation=90, sound=track)
    path = tagged.appended(tagged.recording(plain, with_track=kind != "webm", movflags=flags or "0"))
    copy = cleaned(library, path)
    assert played(copy) == played(path)
    with av.open(copy) as container:
        assert [stream.type for stream in container.streams] == ["video", "audio"]
        assert not [key for key in container.metadata if "location" in key.lower()]


def test_files_with_nothing_private_are_not_copied(library, tmp_path):
    paths = [samples.image(tmp_path / f"plain.{kind}") for kind in PICTURES]
    paths += [samples.audio(tmp_path / f"plain.{kind}") for kind in samples.AUDIO_CODECS]
    paths += [samples.video(tmp_path / f"plain.{kind}", codec, 2, sound=track) for kind, codec, track in VIDEOS]
    for path in [*paths, samples.pdf(tmp_path / "paper.pdf")]:
        name = take_in(library.files, path).file
        assert without_private_metadata(library.files, name) == library.files.path(name), path.name


def test_a_mesh_s_texture_is_cleaned_though_its_name_does_not_say_what_it_is(library, tmp_path):
    name = library.files.add(tagged.photo(tmp_path / "texture.jpg"), "bin")
    assert SECRET not in without_private_metadata(library.files, name).read_bytes()


def test_a_texture_that_is_cut_off_is_cleaned_too(library, tmp_path):
    path = tagged.photo(tmp_path / "texture.jpg")
    data = path.read_bytes()
    path.write_bytes(data[: data.rindex(b"\xff\xda") + 16])
    assert SECRET not in without_private_metadata(library.files, library.files.add(path, "bin")).read_bytes()


@pytest.mark.parametrize("data", [b"", b"\xff\xfb\x00\x3f" + bytes(400), bytes(range(256))])
def test_a_mesh_s_buffer_of_numbers_leaves_as_it_is(library, tmp_path, data):
    (path := tmp_path / "buffer.bin").write_bytes(data)
    name = library.files.add(path, "bin")
    assert without_private_metadata(library.files, name) == library.files.path(name)


def test_a_file_that_cannot_be_cleaned_is_held_back(library, tmp_path):
    (path := tmp_path / "odd.heic").write_bytes(struct.pack(">I", 12) + b"ftypheic" + SECRET)
    with pytest.raises(AnyplayError, match="could not be removed"):
        without_private_metadata(library.files, library.files.add(path, "heic"))


@pytest.mark.parametrize("kind", PICTURES)
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_model_gets_a_photo_with_nothing_private(library, tmp_path, kind, orientation):
    path, changes = images.portable(
        library.files, take_in(library.files, tagged.photo(tmp_path / f"a.{kind}", orientation))
    )
    assert SECRET not in path.read_bytes()
    assert REMOVED in changes


@pytest.mark.parametrize("kind", samples.AUDIO_CODECS)
def test_a_model_gets_a_sound_with_nothing_private(library, tmp_path, kind):
    part = take_in(library.files, tagged.recording(samples.audio(tmp_path / f"song.{kind}")))
    path, changes = sound.as_wav(library.files, part)
    assert SECRET not in path.read_bytes()
    assert REMOVED in changes


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    paths = [tagged.photo(folder / f"photo.{kind}") for kind in PICTURES]
    paths += [samples.audio(folder / f"song.{kind}", 0.2) for kind in samples.AUDIO_CODECS]
    return [*paths, samples.video(folder / "clip.mkv", frames=2), samples.video(folder / "clip.mp4", frames=2)]


@pytest.mark.filterwarnings("ignore:::PIL.*")
@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 15), st.lists(st.tuples(st.integers(0, 700), st.integers(0, 255)), max_size=6), st.floats(0.1, 1))
def test_any_damage_gives_a_copy_of_bounded_size_or_our_error(originals, index, changes, share):
    data = bytearray(originals[index].read_bytes())
    for at, value in changes:
        data[at % len(data)] = value
    with tempfile.TemporaryDirectory() as folder, suppress(AnyplayError):
        (path := Path(folder, "damaged")).write_bytes(data[: round(share * len(data))])
        files = MediaFiles(Path(folder))
        copy = without_private_metadata(files, files.add(path, originals[index].suffix[1:]))
        assert copy.stat().st_size <= 2 * len(data)
