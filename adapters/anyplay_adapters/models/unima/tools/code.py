"""Source code for the user."""

from anyplay_adapters.models.unima import writing
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import Made, PlanExample, Tool
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.readers.syntax import syntax_error
from anyplay_sessions.media.saving import source_suffix
from anyplay_sessions.parts import Code, Modality
from anyplay_sessions.splitting import split_code

CODE = writing.Genre(
    "Write the code that is asked for, short and complete, with no comments, tests or examples of use. "
    "Give one fenced block that names its language, and start with the fence.",
    400,
    2048,
    "```",
)


class WriteCode(Tool, frozen=True, tag="code"):
    about = "source code for the user to keep, new or changed: a function, a script, a query, a web page"
    gives = (Modality.CODE,)
    plans = (
        PlanExample(
            "User: Guten Tag\nYou: Guten Tag!\nRequest: I need a query that counts the users in my database.",
            {"a query that counts users": "code"},
        ),
        PlanExample("Request: Make a web page for my chess club.", {"a web page for a chess club": "code"}),
        PlanExample(
            "User: A shell loop over files?\nYou: [1 code code.sh: for f in *; do echo $f; done]\n"
            "Request: Have it skip folders.",
            {"the loop, skipping folders": "code"},
        ),
        PlanExample("Request: Why does it crash? [1 code a.js: let x = y.z]", {"the cause of the crash": "answer"}),
    )

    def summary(self) -> str:
        return "the code"

    async def run(self, context: Context) -> Made:
        note = writing.note_on(context)
        text, fault = await writing.write_checked(context, CODE, note, self._fault_in)
        if not (block := self._block_in(text)).text:
            raise ModelError("The planner wrote nothing for it. Try again in other words.")
        await context.notice(fault and f"Unresolved fault: {fault}")
        (path := context.new_path(f"code{source_suffix(block.language)}")).write_text(block.text + "\n", "utf-8")
        return Made(path, Modality.CODE, context.options.planner)

    def _block_in(self, text: str) -> Code:
        block = next((part for part in split_code(text) if isinstance(part, Code)), Code(text))
        return Code(block.text.strip("\n"), block.language.lower())

    def _fault_in(self, text: str) -> str:
        block = self._block_in(text)
        problem = syntax_error(block.text, block.language) if block.text else "it is empty"
        return problem and f"The code does not parse: {problem}"
