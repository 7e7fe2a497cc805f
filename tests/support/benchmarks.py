"""Invented benchmarks in the published layouts."""

import random

from PIL import Image

from support.driving import write_lines

WORDS = "move the person beach night bench snow park red cube mirror leaf grow colour table lamp door window".split()  # noqa: SIM905


def imug_sample(number, *tasks, **more):
    tasks = [task | {"turn": turn} for turn, task in enumerate(tasks, 1)]
    return {"sample_id": str(number), "domain": "Botany", "subdomain": "growth", "tasks": tasks, **more}


def question(text, answer="B", *images):
    items = [{"text": text}, *({"image": name} for name in images)]
    return {"modality": "text", "input": items, "output": {"answer": answer}}


def drawing(text, *points):
    return {"modality": "image", "input": [{"text": text}], "output": {"evaluation_points": list(points)}}


def unim_record(key, asked="Why?", answered="Because.", given=(), made=(), **more):
    messages = {"input": {"modal": dict(given), "content": asked}, "output": {"modal": dict(made), "content": answered}}
    return {"domain": "natural_science", "subdomain": "math", "id": key, **messages, **more}


def large_imug(folder, samples, turns, *, pictures=True):
    """Shaped like the real one: about a kilobyte a turn, and a photo-sized JPEG of its own for two samples in three."""
    dice, data = random.Random(0), folder / "data"
    (data / "images").mkdir(parents=True)
    photo = Image.effect_noise((64, 64), 60).convert("RGB").resize((768, 768), Image.Resampling.BICUBIC)

    def words(number):
        return " ".join(dice.choices(WORDS, k=number))

    def sample(number):
        size = turns // samples + (number < turns % samples)
        tasks = [
            drawing(words(60), *(words(25) for _ in range(4))) if n % 2 else question(words(90)) for n in range(size)
        ]
        if pictures and number % 3:
            photo.paste((number % 256, number // 256 % 256, 0), (0, 0, 16 + number % 700, 16 + number // 700))
            photo.save(data / "images" / f"{number}.jpg")
            tasks[0]["input"].append({"image": f"{number}.jpg"})
        return imug_sample(number, *tasks, system_prompt=words(40))

    links = [{"turn_idx": 2, "refs": [{"ref_turn": 1, "ref_type": "input"}]}]
    identities = ({"sample_id": str(number), "domain": "Botany", "subdomain": "growth"} for number in range(samples))
    write_lines(data / "image_references.jsonl", (each | {"reference_links": links} for each in identities))
    return write_lines(data / "benchmark.jsonl", map(sample, range(samples)))
