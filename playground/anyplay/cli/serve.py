"""`anyplay serve`: offers a model to IMUG-Bench's client."""

import tempfile
from contextlib import closing
from functools import partial
from ipaddress import ip_address
from pathlib import Path

import click

from anyplay.cli.output import json_option, say, say_json
from anyplay.cli.running import Ticker, confirm_download, run, yes_option
from anyplay.config import library_folder, read_config
from anyplay.engine.engine import Engine
from anyplay.serving.answering import Answerer
from anyplay.serving.server import InferServer
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import encodable


@click.command()
@click.option("--model", "name", help="Default: `default_model` in config.toml.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one.")
@yes_option
@json_option
def serve(name: str | None, host: str, port: int, yes: bool, as_json: bool) -> int:
    """Offer a model over IMUG-Bench's /infer protocol, until Ctrl+C. Requests are not kept."""

    async def work() -> None:
        if not model.composite:
            try:
                async with engine.pool.lease(model, Ticker().hear):
                    pass  # so that a model which cannot load fails now, and not each request
            except ModelError as error:
                raise AnyplayError(str(error)) from error
        if not ip_address(server.socket.getsockname()[0]).is_loopback:
            say("There is no password: whoever can reach this port can use the model.", err=True)
        if as_json:
            say_json({"model": model.name, "url": server.url})
        say(f"Serving {model.name} at {server.url}. Ctrl+C ends it.", err=as_json)
        await server.serve(Answerer(engine, model, Path(scratch, "request")))

    config = read_config(library_folder())
    with (
        tempfile.TemporaryDirectory(prefix="anyplay-serve-") as scratch,
        closing(Library(Path(scratch, "library"))) as library,
        InferServer(host or "127.0.0.1", port, lambda line: say(line, err=True)) as server,
    ):
        engine = Engine(library, config, partial(confirm_download, yes=yes))
        model = engine.catalog.resolve(encodable(name or config.default_model))
        run(engine, work)
    return 0
