"""The commands `settings` and `trust`, and the flags that give settings."""

from argparse import Namespace
from collections.abc import Iterator

import tomli_w

from azero.cli.output import show
from azero.core.settings import nested
from azero.formats.run_config import RunConfig
from azero.training.api import given
from azero.training.run import timed_config
from azero.training.settings.config import Values
from azero.training.settings.defaults import FIXED
from azero.training.settings.reading import anchor_paths, code_in, parse_assignment, read_values
from azero.training.settings.request import Request
from azero.training.storage.folder import require_run


def overrides_in(options: Namespace) -> Values:
    flags = "seed", "workers", "device", "minutes", "iterations"
    by_flag = given(**{name: getattr(options, name, None) for name in flags})
    return dict(map(parse_assignment, options.set)) | by_flag


def settings(options: Namespace) -> None:
    request = Request.of(read_values(options.config), overrides_in(options))
    values = timed_config(request).values()
    result = {"settings": nested(values), "given": sorted(request.given)}
    show(options, result, list(_as_toml(values, request.given)))


def _as_toml(values: Values, by_the_user: Values) -> Iterator[str]:
    """Each setting has a line of its own, which can be copied into a config."""
    for key, value in values.items():
        origin = "given" if key in by_the_user else "default" if key in FIXED else "fitted"
        if key != "growth":
            yield f"{key} = {_literal(value)}  # {origin}"
            continue
        yield f"growth = [  # {origin}"
        for stage in value:
            yield f"    {{ {', '.join(f'{name} = {own}' for name, own in stage.items())} }},"
        yield "]"


def _literal(value: object) -> str:
    return tomli_w.dumps({"key": value}).removeprefix("key = ").rstrip()


def trust(options: Namespace) -> None:
    for folder in options.runs:
        require_run(folder)
    lines = list[str]()
    by_run = dict[str, dict[str, str]]()
    for folder in options.runs:
        config = RunConfig(folder)
        code = code_in(anchor_paths(config.settings(), folder))
        config.trust()
        by_run[str(folder)] = code
        lines.append(f"azero may now run what {config.path} names{':' if code else '.'}")
        lines += [f"  {key} = {text!r}" for key, text in code.items()]
    show(options, {"runs": by_run}, lines)
