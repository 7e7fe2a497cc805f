"""`anyplay add-model`: gives a server's model a short name."""

import asyncio

import click

from anyplay.cli.output import json_option, say, say_json
from anyplay.config import library_folder
from anyplay.engine.adding_models import TRIALS, ServerAddress, check_new, free_name, save_model, try_model
from anyplay_sessions.errors import BadInput
from anyplay_sessions.wording import encodable, listed, shorten


@click.command("add-model")
@click.argument("address")
@click.option("--list", "only_list", is_flag=True, help="Only list the models that are served there.")
@click.option("--model", default="", help="The server's name for it. Default: its only one.")
@click.option("--name", help="The short name. Default: made from the server's.")
@click.option("--api-key-env", "key_variable", default="", metavar="VARIABLE", help="The variable with the key.")
@click.option("--mode", type=click.Choice(list(TRIALS)), help="What to have it make as a trial. Default: text.")
@click.option("--untried", is_flag=True, help="Save it without a trial.")
@json_option
def add_model(
    address: str,
    only_list: bool,
    model: str,
    name: str | None,
    key_variable: str,
    mode: str | None,
    untried: bool,
    as_json: bool,
) -> None:
    """Try a model on the server at ADDRESS, such as localhost:8000, and save it in config.toml."""
    server, folder = ServerAddress.read(address, key_variable), library_folder()
    if only_list:
        served = asyncio.run(server.models())
        say_json({"models": served}) if as_json else say("\n".join(served) or "An /infer server has one model.")
        return
    if not (model := model or server.model) and not server.is_imug:
        model, *others = asyncio.run(server.models())
        if others:
            choices = shorten(listed([model, *others], "or"), 400)
            raise BadInput(f"The server has several models. Choose one with --model: {choices}.")
    name, table = free_name(folder, model) if name is None else encodable(name).strip(), server.table(model)
    check_new(folder, name, table)
    trial = None if untried else asyncio.run(try_model(table, mode or ""))
    save_model(folder, name, table)
    if as_json:
        say_json({"name": name, "model": table["model"], "trial": trial})
    else:
        say(f"{trial or ''} It is saved as {name}: try `anyplay chat --model {name} Hello`.".strip())
