"""The command `export`."""

from argparse import Namespace
from typing import Any

from azero.agent.agent import load_agent
from azero.cli.output import show
from azero.errors import InputError
from azero.export.onnx import export_agent, onnx_output
from azero.export.web.folder import export_web
from azero.game.forms import default_view


def export(options: Namespace) -> None:
    if not (options.file or options.web):
        raise InputError("Say what to write: FILE.onnx, or --web DIR.")
    if options.file and options.file.suffix.lower() != ".onnx":
        raise InputError(f"The file's name must end in .onnx, and {options.file} does not.")
    if options.file:
        onnx_output(options.file).require_replaceable()
    agent = load_agent(options.model, options.game)
    result = dict[str, Any]()
    lines = []
    if options.web:
        sizes = export_web(agent, options.web)
        result |= {"folder": str(options.web), "files": sizes}
        listing = ", ".join(f"{name} ({size / 1000:,.0f} kB)" for name, size in sizes.items())
        lines += [f"Wrote {options.web}: {listing}."]
        lines += ["Port the rules as player.d.mts describes, and test them with `checkRules`."]
    if options.file:
        result |= export_agent(agent, options.file)
        lines += [f"Wrote {options.file}. With --json, this command prints its metadata too."]
        if not (
            agent.game.rules.planes or agent.game.spec.stone_planes or default_view(agent.game)
        ):
            lines.append("The game does not say what its planes mean. Set `planes` in its class.")
    show(options, result, lines, agent.warnings)
