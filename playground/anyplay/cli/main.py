"""The `anyplay` program: its commands, and how a failure becomes an exit status."""

import importlib
import logging
import os
import sqlite3
import sys
from typing import NoReturn

import click

from anyplay.cli.output import say, say_json
from anyplay.config import library_folder
from anyplay.log import start_logging
from anyplay_sessions.errors import AnyplayError, BadInput

_COMMANDS = {
    "chat": "chat",
    "add": "authoring",
    "edit": "authoring",
    "move": "authoring",
    "delete": "authoring",
    "duplicate": "authoring",
    "play": "chat",
    "sessions": "library_commands",
    "show": "library_commands",
    "inspect": "library_commands",
    "retry": "chat",
    "choose": "library_commands",
    "vote": "library_commands",
    "bin": "library_commands",
    "expect": "curating",
    "candidate": "curating",
    "candidates": "curating",
    "replay": "replay",
    "probe": "probe",
    "generate": "hunting",
    "hunt": "hunting",
    "import": "exchange_commands",
    "export": "exchange_commands",
    "score": "score_commands",
    "override": "score_commands",
    "explain": "explain",
    "review": "review",
    "report": "score_commands",
    "runs": "runs",
    "quality": "file_commands",
    "judge": "file_commands",
    "models": "machine_commands",
    "add-model": "add_model",
    "doctor": "machine_commands",
    "serve": "serve",
}


class _Commands(click.Group):
    """Imports a command only when it is used, to keep the window's start short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        members = vars(importlib.import_module(f"anyplay.cli.{_COMMANDS[cmd_name]}")).values()
        return next(each for each in members if isinstance(each, click.Command) and each.name == cmd_name)


@click.group(cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--session", "session_id", metavar="ID", help="Open the window on this session.")
@click.version_option(package_name="anyplay")
@click.pass_context
def anyplay(context: click.Context, session_id: str | None) -> None:
    """Chat with any-to-any models, score each turn, and export benchmarks. With no command, opens the window."""
    if context.invoked_subcommand is None:
        try:
            from anyplay.app.launch import launch
        except ImportError as error:
            raise AnyplayError(
                f"The window cannot start ({error}). packaging/run.sh installs what it needs."
            ) from error
        launch(session_id)
    elif session_id is not None:
        raise BadInput("Put --session after the command's name.")


def main() -> NoReturn:
    try:
        start_logging(library_folder())
        sys.exit(anyplay.main(prog_name="anyplay", standalone_mode=False) or 0)
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        _fail(f"{error.format_message()} See `{context.command_path if context else 'anyplay'} --help`.", 2)
    except BadInput as error:
        _fail(str(error), 2)
    except AnyplayError as error:
        _fail(str(error), 1)
    except click.Abort:
        _fail("Stopped.", 1)
    except sqlite3.DatabaseError as error:
        _fail(f"The library cannot be read ({error}). Restore sessions.db from a copy.", 1)
    except Exception as error:
        logging.getLogger(__name__).exception("Unexpected error")
        if os.environ.get("ANYPLAY_DEBUG"):
            raise
        _fail(f"Unexpected {type(error).__name__}: {error}. Set ANYPLAY_DEBUG=1 to see where.", 1)


def _fail(message: str, status: int) -> NoReturn:
    say(f"anyplay: {message}", err=True)
    if "--json" in sys.argv[1:]:
        say_json({"error": message})
    sys.exit(status)
