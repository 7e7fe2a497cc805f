"""Reasoning that a tokenizer marks with special tokens of its own."""

import pytest
import tokenizers
import torch
import transformers

from anyplay_adapters.models.hf.prompting import Prompter
from anyplay_adapters.models.hf.streaming import TextStream
from anyplay_adapters.protocol import Message, Part
from anyplay_sessions.parts import Reasoning, Text
from anyplay_sessions.splitting import split_reply

MISTRAL = (["[THINK]", "[/THINK]"], "[THINK]A or B.[/THINK]B</s>")
HARMONY = (
    ["<|channel|>", "<|message|>", "<|start|>", "<|end|>", "<|return|>"],
    "<|channel|>analysis<|message|>A or B.<|end|><|start|>assistant<|channel|>final<|message|>B<|return|>",
)


def tokenizer_with(special):
    letters = tokenizers.Tokenizer(tokenizers.models.BPE({chr(code): code - 32 for code in range(32, 127)}, []))
    letters.decoder = tokenizers.decoders.Fuse()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=letters, eos_token="</s>")
    tokenizer.add_tokens([tokenizers.AddedToken(token, special=True) for token in special], special_tokens=True)
    tokenizer.chat_template = "{% for m in messages %}{{ m.role }}={{ m.content }};{% endfor %}"
    return tokenizer


def streamed(tokenizer, text):
    events = []
    stream = TextStream(tokenizer, events.append)
    for token in [0, *tokenizer.encode(text)]:  # the first stands for the prompt
        stream.put(torch.tensor([token]))
    stream.end()
    return "".join(event.text for event in events)


@pytest.mark.parametrize(("special", "text"), [MISTRAL, HARMONY])
def test_it_is_set_apart_and_does_not_go_back_as_text(special, text):
    reply = streamed(tokenizer := tokenizer_with(special), text)
    assert [(type(part), part.text) for part in split_reply(reply)] == [(Reasoning, "A or B."), (Text, "B")]
    history = [
        Message(role, [Part("text", said)]) for role, said in (("user", "1"), ("assistant", reply), ("user", "2"))
    ]
    assert Prompter(tokenizer, None, {}).fit(history, 999, 1, lambda event: None).text == "user=1;assistant=B;user=2;"


def test_an_end_token_that_is_spelled_like_part_of_a_marker_is_still_skipped():
    assert streamed(tokenizer_with(["<|end|>"]), "B<|end|>") == "B"
