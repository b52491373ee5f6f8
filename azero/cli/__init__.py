"""The command line: argument parsing and printing only."""

import sys
from collections.abc import Sequence
from importlib import import_module

from azero.cli.parser import build_parser
from azero.errors import InputError, RulesError

BAD_INPUT, FAILURE, INTERRUPTED = 2, 1, 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    module, function = options.handler.split(":")
    try:
        # Commands are imported only now, so that --help need not wait for numba.
        command = getattr(import_module(f"azero.cli.{module}"), function)
        with import_module("azero.cli.output").compile_notice():
            return int(command(options) or 0)
    except (InputError, RulesError, OSError, FloatingPointError, MemoryError) as error:
        print(f"azero: {str(error) or 'Out of memory.'}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError) else FAILURE
    except KeyboardInterrupt:
        return INTERRUPTED
