"""The export formats for fine-tuning tools and other harnesses, with what their READMEs say."""

from anyplay_sessions.formats import chat_writer, inspect_writer, vlmevalkit
from anyplay_sessions.formats.export import Format

_LOADING = """
`datasets.load_dataset(FOLDER)["train"]` loads it, and `anyplay import FOLDER` reads it into a library.
"""
_LINES = """
A dialogue has a line for each model that played it, and one for its references. `model` says which, so filter by it
before you train. Reasoning is not written.
"""
_MESSAGES = """
`messages.jsonl` is in the form of OpenAI's chat API, with the media inside it. Remove the keys `model` and `metadata`
for a service that takes only `messages`.
"""
_SHAREGPT = """
The tags `<image>`, `<video>` and `<audio>` take the files of `images`, `videos` and `audios` in order. Their paths are
relative to this folder. `dataset_info.json` declares the file to LLaMA-Factory: set `dataset_dir` to this folder and
`dataset` to `anyplay`.
"""
_PAIRS = """
Each line is a vote: `chosen` was preferred to `rejected` as the reply to `conversations`. The files of those two come
last in the lists, in that order, so leave such pairs out for a trainer that takes media only in prompts.
"""
_INSPECT = """
`dataset.jsonl` has a sample for each turn, with the turns before it as its history. In this folder:

    inspect eval task.py --model openai/MODEL --model-role grader=openai/JUDGE

`task.py` is there if any sample has a target. Its task `choice` asks for the letters of a multiple-choice answer, and
`graded` has a judge compare the reply with the reference or the evaluation points. Their numbers differ from Anyplay's:
the history is fixed, and the scorers are not the same. Inspect's providers for OpenAI's chat API send only the text of
the assistant's earlier messages, so a question about an earlier drawing needs another provider.
"""
_VLMEVALKIT = """
`anyplay.tsv` has the questions with pictures, and `anyplay_text.tsv` those without. Copy them into `$LMUData`, and in
VLMEvalKit's folder run:

    python run.py --data anyplay anyplay_text --model MODEL

Name only the tables that are here. The system prompt and the earlier turns are in `hint`. VLMEvalKit words the question
in its own way and shows all pictures first, so its numbers differ from Anyplay's.
"""

FORMATS = {
    "messages": Format(
        "OpenAI messages",
        "One dialogue a line, with its media inside.",
        "dialogue",
        chat_writer.write_messages,
        _MESSAGES + _LINES + _LOADING,
    ),
    "sharegpt": Format(
        "ShareGPT",
        "One dialogue a line, beside its pictures, sounds and videos.",
        "dialogue",
        chat_writer.write_sharegpt,
        _SHAREGPT + _LINES + _LOADING,
    ),
    "preferences": Format(
        "Preference pairs",
        "One line a vote, with the chosen and the rejected reply.",
        "pair",
        chat_writer.write_preferences,
        _PAIRS + _SHAREGPT + _LOADING,
    ),
    "inspect": Format("Inspect", "One sample a turn, with a task file.", "sample", inspect_writer.write, _INSPECT),
    "vlmevalkit": Format("VLMEvalKit", "One row a multiple-choice turn.", "question", vlmevalkit.write, _VLMEVALKIT),
}
