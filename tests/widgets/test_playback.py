"""Sound goes through sounddevice into a real sound server, and is heard at its null sink."""

import asyncio
import os
import subprocess
import sys
import wave

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.parts import Media
from anyplay_widgets.common import sound_devices
from anyplay_widgets.editors.composer import Composer
from anyplay_widgets.editors.recorder import RecorderDialog
from support import samples
from support.driving import until
from support.qt import button, card_for, dialog, words
from support.sound_server import RATE, audible, listening

pytestmark = pytest.mark.usefixtures("sound_server")


async def play_through(card, folder):
    with listening(folder) as heard:
        button(card, "Play").click()
        await until(lambda: not card.playing)
        length = len(heard())
        await until(lambda: len(heard()) > length + RATE // 2)
        assert not card.problem.isVisible(), words(card)
        return audible(heard())


def frame_shown(card):
    image = card.picture.image
    return None if image.isNull() else samples.frame_number(image.pixelColor(image.rect().center()).green())


@pytest.mark.parametrize(
    ("name", "rate", "layout"), [("a.wav", 8000, "mono"), ("a.flac", 96000, "5.1"), ("a.mp3", 44100, "stereo")]
)
async def test_sound_reaches_the_sink_at_its_pitch_and_length(host, tmp_path, name, rate, layout):
    card = card_for(host, samples.audio(tmp_path / name, 1.5, rate, layout))
    heard = await play_through(card, tmp_path)
    assert samples.pitch_of(heard, RATE) == pytest.approx(440, abs=4)
    assert len(heard) / RATE == pytest.approx(1.5, abs=0.1)
    assert len(card.bar.peaks) > 10


async def test_a_click_on_the_waveform_seeks(host, tmp_path):
    both = np.concatenate([samples.tone(1, RATE), samples.tone(1, RATE, 880)])
    card = card_for(host, samples.audio(tmp_path / "two.wav", samples=both))
    await until(lambda: card.bar.peaks)
    QTest.mouseClick(card.bar, Qt.MouseButton.LeftButton, pos=QPoint(card.bar.width() // 2, 10))
    heard = await play_through(card, tmp_path)
    assert samples.pitch_of(heard, RATE) == pytest.approx(880, abs=4)
    assert len(heard) / RATE == pytest.approx(1, abs=0.1)


async def test_only_one_player_is_live_and_a_hidden_one_is_released(host, tmp_path):
    first, second = (card_for(host, samples.audio(tmp_path / name, 60)) for name in ("a.wav", "b.flac"))
    first.play()
    second.play()
    assert (first.playing, second.playing) == (False, True)
    await until(lambda: second.position > 0.1)
    second.hide()
    assert not second.playing


@pytest.mark.parametrize(("name", "codec", "track"), [("a.mp4", "h264", "aac"), ("a.webm", "libsvtav1", "libopus")])
async def test_video_frames_advance_with_their_sound(host, tmp_path, name, codec, track):
    card, seen = card_for(host, samples.video(tmp_path / name, codec, sound=track)), []
    await until(lambda: frame_shown(card) == 0)
    playing = asyncio.create_task(play_through(card, tmp_path))
    await until(lambda: seen.append(frame_shown(card)) or playing.done())
    assert seen == sorted(seen)
    assert (len(set(seen)) > 10, seen[-1]) == (True, 19)
    assert samples.pitch_of(playing.result(), RATE) == pytest.approx(440, abs=4)


async def test_a_video_seeks_and_steps_by_single_frames(host, tmp_path):
    card = card_for(host, samples.video(tmp_path / "a.mkv"))
    card.bar.setValue(1250)
    await until(lambda: frame_shown(card) == 12)
    for name, clicks, number in (("Next frame", 1, 13), ("Previous frame", 3, 10), ("Next frame", 30, 19)):
        for _ in range(clicks):
            button(card, name).click()
        await until(lambda number=number: frame_shown(card) == number)
    assert card.position == pytest.approx(1.9)


async def test_a_recording_is_metered_marked_and_attached(host, tmp_path):
    composer = host.add(Composer(host.context))
    button(composer, "Record").click()
    recorder = dialog(RecorderDialog)
    assert recorder.meter.value() == 0
    await until(lambda: recorder.microphone.blocks)
    assert recorder.meter.value() == 0
    with subprocess.Popen(["paplay", samples.audio(tmp_path / "a.wav", 1)]) as player:
        await until(lambda: recorder.meter.value() > 40)
        await until(lambda: player.poll() is not None and recorder.meter.value() == 0)
    recorder.kind.setCurrentText("Music")
    button(recorder, "Stop and Attach").click()
    (part,) = await until(composer.edit.parts)
    assert isinstance(part, Media)
    assert part.kind == "music"
    with wave.open(str(host.context.files.path(part.file))) as file:
        heard = audible(np.frombuffer(file.readframes(10**8), np.int16), part.facts.sample_rate)
    assert samples.pitch_of(heard, part.facts.sample_rate) == pytest.approx(440, abs=4)
    assert len(heard) / part.facts.sample_rate == pytest.approx(1, abs=0.1)


async def test_the_microphone_closes_with_the_window_that_was_recording(host):
    window = QWidget()
    microphone = RecorderDialog(window, host.context.scratch).microphone
    await until(lambda: microphone.blocks)
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    await until(lambda: not microphone.active)
    assert not microphone.error


def test_a_machine_with_no_sound_card_gets_advice(tmp_path):
    code = "from anyplay_widgets.common.sound_devices import *\nm = Microphone(); m._thread.join(); print(m.error)"
    environment = os.environ | {
        "ALSA_CONFIG_PATH": str(samples.text(tmp_path / "alsa.conf", "pcm.none { type hw card 99 }"))
    }
    printed = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    assert printed.stdout.startswith("No microphone could be opened")


async def test_without_a_speaker_audio_says_so_and_video_plays_on(host, tmp_path, monkeypatch):
    def no_device(kind):
        raise AnyplayError("No speaker.")

    monkeypatch.setattr(sound_devices, "_open_stream", no_device)
    sound, clip = (
        card_for(host, samples.audio(tmp_path / "a.wav")),
        card_for(host, samples.video(tmp_path / "a.mp4", sound="aac")),
    )
    sound.play()
    await until(lambda: "No speaker." in words(sound) and not sound.playing)
    clip.play()
    await until(lambda: frame_shown(clip) == 19)
    assert "Playing without sound" in words(clip)
