"""The command line: argument parsing and printing only."""

import errno
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from azero.cli import stopping
from azero.cli.parser import parse
from azero.errors import InputError, RulesError, gpu_trouble

BAD_INPUT = 2
FAILURE = 1
_WRONG_PATH = FileExistsError, FileNotFoundError, IsADirectoryError, NotADirectoryError


def program(arguments: Sequence[str] | None = None) -> NoReturn:
    stopping.watch_signals()
    # A file name may not be UTF-8, and a legacy encoding lacks most letters.
    errors = "surrogateescape" if sys.stdout.encoding == "utf-8" else "backslashreplace"
    sys.stdout.reconfigure(errors=errors)  # type: ignore[union-attr]
    sys.exit(main(sys.argv[1:] if arguments is None else arguments))


def brain() -> NoReturn:
    """Piskvork gives a program no arguments, so its model lies beside it, under the same name."""
    own = Path(sys.argv[0]).absolute()
    model = own.with_name(own.name.removesuffix(".exe") + ".safetensors")
    program(["engine", str(model), "--protocol", "gomocup"])


def main(arguments: Sequence[str]) -> int:
    options = parse(arguments)
    module, function = options.handler.split(":")
    stopping.advise(None)
    try:
        # Commands are imported only now, so that --help need not wait for numba.
        command = getattr(import_module(f"azero.cli.{module}"), function)
        with import_module("azero.cli.output").compile_notice():
            return int(command(options) or 0)
    except (InputError, RulesError, FloatingPointError, MemoryError) as error:
        print(f"azero: {gpu_trouble(error) or str(error) or 'Out of memory.'}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError) else FAILURE
    except RuntimeError as error:
        if not gpu_trouble(error):
            raise
        print(f"azero: {gpu_trouble(error)}", file=sys.stderr)
        return FAILURE
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        cause = f"{error.strerror}." if error.strerror else error
        print(f"azero: {where}{cause}", file=sys.stderr)
        stopping.give_advice()
        is_refused = error.errno in (errno.EACCES, errno.ENAMETOOLONG, errno.EPERM, errno.EROFS)
        return BAD_INPUT if is_refused or isinstance(error, _WRONG_PATH) else FAILURE
    except KeyboardInterrupt as stop:
        stopping.give_advice()
        return stopping.exit_status(stop)
