"""`in_window.py WORK LIBRARY …` starts the real program, does one thing in its window, and prints the figures."""

import asyncio
import json
import os
import sys
import time
import traceback
from itertools import pairwise
from statistics import median

from PySide6.QtCore import Qt, QTimer

from anyplay.app.window import Window
from anyplay.cli.main import main

STORY = "Tell a long story about a lighthouse keeper."
STORY_TOKENS = 48


async def until(condition):
    while not condition():
        await asyncio.sleep(0.001)


async def timed(window, action):
    """Until the result has been painted."""
    started = time.perf_counter()
    action()
    await asyncio.sleep(0)
    window.repaint()
    return time.perf_counter() - started


def send(window, *parts):
    from anyplay_sessions.parts import Text

    window.pane.composer.edit.set_parts(Text(part) if isinstance(part, str) else part for part in parts)
    window.pane.composer.send_button.click()


def use(window, model, judge="none", max_tokens=None, **options):
    from anyplay.config import Config

    window.engine.configure(Config(models={model: options} if options else {}, judge=judge))
    window.open_session(None)
    window.pane.model_bar.choose(model)
    window.pane.settings.temperature.set_value(0)
    window.pane.settings.max_tokens.set_value(max_tokens)


def last_reply(window):
    return window.pane.transcript.turns[-1].replies[-1]


async def longest(work, afterwards=0.5):
    """The longest time for which the window could not react."""
    beats, timer = [time.perf_counter()], QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start()
    await work
    await asyncio.sleep(afterwards)
    timer.stop()
    beats.append(time.perf_counter())
    return max(later - earlier for earlier, later in pairwise(beats))


async def launch(window):
    await until(window.windowHandle().isExposed)
    window.repaint()
    return {"launch": time.time() - float(os.environ["STARTED"])}


async def long(window, key):
    import psutil

    use(window, "scripted:all")
    await asyncio.sleep(1)
    figures, bar = (
        {"open": await timed(window, lambda: window.open_session(key))},
        window.pane.transcript.verticalScrollBar(),
    )
    jumps = [lambda share=share: bar.setValue(bar.maximum() * share // 21) for share in range(1, 21)]
    steps = [lambda: bar.setValue(bar.value() - 120)] * 60
    figures["jump"] = median([await timed(window, jump) for jump in jumps])
    figures["scroll"] = sum([await timed(window, step) for step in steps]) / len(steps)
    await asyncio.sleep(1)
    figures["memory"] = psutil.Process().memory_full_info().pss / 1e6
    bar.setValue(bar.maximum())
    times = []
    for _ in range(3):
        started = time.perf_counter()
        send(window, "say Hello")
        await window.engine.wait()
        times.append(time.perf_counter() - started)
        await window.engine.scorer.wait()
    window.open_session(None)
    return figures | {"send": median(times)}


async def pauses(window, benchmark):
    from anyplay.app.library_dialogs import ImportDialog
    from benchmarks.material import photo, words

    async def sending(prompt):
        send(window, prompt)
        await asyncio.sleep(0.05)

    async def answering():
        await window.engine.wait()
        assert last_reply(window).status == "complete", last_reply(window).error
        await window.engine.scorer.wait()

    async def chat(work, prompt):
        figures["sending"] = max(figures.get("sending", 0), await longest(sending(prompt), 0))
        figures[work] = await longest(answering())

    async def importing():
        dialog.accept()
        await until(lambda: "Imported" in dialog.outcome.text())

    picture, text = photo(window.context.scratch / "a.jpg"), window.context.scratch / "long.md"
    blocks = (
        f"## {words(3)}\n\n{words(60)}\n\n- {words(9)}\n\n```python\nprint('{words(4)}')\n```\n\n" for _ in range(200)
    )
    text.write_text("".join(blocks)[:80_000])  # sent four characters to a token
    (prose := text.with_name("prose.md")).write_text(text.read_text().replace("```", "---"))
    use(window, "smolvlm", max_tokens=5)
    await asyncio.sleep(1)
    figures = {}
    await chat("loading", "say Hello")
    use(window, "scripted:all")
    await asyncio.sleep(0.5)
    await chat("streaming prose", f"read {prose}")
    use(window, "scripted:all")
    await asyncio.sleep(1)
    await chat("streaming with code blocks", f"read {text}")
    use(window, "scripted:all", "local")
    await asyncio.sleep(1)
    await chat("scoring", f"say Here is a picture.\nmake image {picture}")
    (dialog := ImportDialog(window, window.engine.library.folder)).open()
    dialog.source.line.setText(benchmark)
    await asyncio.sleep(0.5)
    return figures | {"importing": await longest(importing())}


async def grid(window):
    async def scrolling():
        bar = results.turns.grid.verticalScrollBar()
        for step in range(120):  # the wheel, and now and then a jump
            bar.setValue(bar.value() + 120 if step % 6 else bar.maximum() * step // 121)
            await asyncio.sleep(0.016)

    await asyncio.sleep(1)
    started = time.perf_counter()
    window.results_button.click()
    results = window.results
    await until(results.turns.model.rowCount)
    window.repaint()
    figures = {"open": time.perf_counter() - started}
    figures["scrolling while the report is added up"] = await longest(scrolling(), 0)
    figures["until the report is shown"] = await longest(until(lambda: "Adding up" not in results.sentence.text()))
    figures["report"] = time.perf_counter() - started
    return figures | {"scrolling afterwards": await longest(scrolling())}


async def tenth_turn(window):
    from anyplay_sessions.media.intake import take_in
    from anyplay_sessions.parts import text_of
    from benchmarks.material import photo

    use(window, "smolvlm", "local", max_tokens=30)
    library, history = window.engine.library, []
    for number in range(1, 11):
        picture = take_in(library.files, photo(library.scratch / "photo.jpg"))
        started, words = time.perf_counter(), f"Describe picture {number} in detail."
        send(window, picture, words)
        await until(lambda: any(reply.parts for reply in window.pane.transcript.turns[-1].replies))
        seconds = time.perf_counter() - started
        await window.engine.wait()
        history.append([str(library.files.path(picture.file)), words, text_of(last_reply(window).parts)])
        # The judge loads after the first turn. Each later turn is sent while it is at work on the one before.
        await (window.engine.scorer.wait() if number == 1 else asyncio.sleep(1.5))
    (library.folder / "history.json").write_text(json.dumps(history))
    return {"seconds": seconds, "text": history[-1][2].strip()}


async def tokens(window, dtype):
    speeds = []
    for limit in (2, STORY_TOKENS, STORY_TOKENS):
        use(window, "smollm", max_tokens=limit, dtype=dtype)
        send(window, STORY)
        await window.engine.wait()
        timings = last_reply(window).timings
        speeds.append((timings.new_tokens - 1) / (timings.total - timings.first_output))
    return {"speed": max(speeds[1:])}


def run(work, home, *arguments):
    async def measure(window):
        try:
            print(json.dumps(await globals()[work](window, *arguments)))
        except Exception:
            traceback.print_exc()
        finally:
            window.closing.set()

    def show(window):
        super(Window, window).show()
        window.measuring = asyncio.ensure_future(measure(window))

    os.environ["ANYPLAY_HOME"], sys.argv[1:], Window.show = home, [], show
    main()


if __name__ == "__main__":
    run(*sys.argv[1:])
