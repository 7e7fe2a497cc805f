"""Source code for the user."""

from anyplay_adapters.models.unima import writing
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import Example, Made, Tool
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.readers.syntax import syntax_error
from anyplay_sessions.media.saving import source_suffix
from anyplay_sessions.parts import Code, Modality
from anyplay_sessions.splitting import split_code
from anyplay_sessions.wording import shorten

CODE = writing.Genre(
    "Write the code that is asked for, short and complete, in one fenced block. Start with the fence.", 400, 2048, "```"
)


class WriteCode(Tool, frozen=True, tag="code"):
    language: str
    on: str = ""

    about = "source code for the user to keep, new or changed, which is written later"
    gives = (Modality.CODE,)
    holds_content = False
    is_written = True
    examples = (
        Example("Request: I want a Rust program that sorts names.", '{"tool":"code","language":"rust"}'),
        Example(
            "User: A shell loop over files?\nYou: [1 code code.sh: for f in *; do echo $f; done]\n"
            "Request: Have it skip folders.",
            '{"tool":"code","language":"bash"}',
        ),
    )

    def summary(self) -> str:
        return f"the {self.language} code {shorten(self.on, 80)}".strip()

    async def run(self, context: Context) -> Made:
        note = writing.note_on(context, self.summary())
        text, fault = await writing.write_checked(context, CODE, note, self._fault_in)
        if not (block := self._block_in(text)).text:
            raise ModelError("The planner wrote nothing for it. Try again in other words.")
        await context.notice(fault and f"Unresolved fault: {fault}")
        (path := context.new_path(f"code{source_suffix(block.language)}")).write_text(block.text + "\n", "utf-8")
        return Made(path, Modality.CODE, context.options.planner)

    def _block_in(self, text: str) -> Code:
        block = next((part for part in split_code(text) if isinstance(part, Code)), Code(text))
        return Code(block.text.strip("\n"), (block.language or self.language).lower())

    def _fault_in(self, text: str) -> str:
        block = self._block_in(text)
        problem = syntax_error(block.text, block.language) if block.text else "it is empty"
        return problem and f"The code does not parse: {problem}"
