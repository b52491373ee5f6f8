"""Lists the benchmarks, or runs one. Only that one is imported, as some need large packages."""

import argparse
import sys
from importlib import import_module
from importlib.util import find_spec

BENCHMARKS = {
    "selfplay": "The speed of self-play, with built-in rules and with rules in Python",
    "network": "The speed of azero.nn, against ONNX Runtime and PyTorch",
    "scaling": "The speed of whole runs on more and more cores",
    "gpu": "The GPU's answers against the CPU's, and its speed",
    "strength": "Strength on Connect Four, against exact answers",
    "engines": "Strength against GNU Go, GRhino and Fairy-Stockfish",
    "race": "Which of two commits or settings learns more in the same time",
    "compare": "Whether two checkouts train the same weights, and which is faster",
}
FURTHER_PACKAGES = {"network": "torch", "strength": "bitbully"}  # which the extra `dev` lacks


def overview() -> str:
    rows = [f"  {name:10}{summary}" for name, summary in BENCHMARKS.items()]
    return "\n".join(["usage: scripts/bench NAME [--help]", "", *rows])


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(overview())
        return 0
    name = arguments[0]
    if name not in BENCHMARKS:
        print(f"There is no benchmark '{name}'.\n\n{overview()}", file=sys.stderr)
        return 2
    package = FURTHER_PACKAGES.get(name)
    if package and not find_spec(package):
        print(f"This benchmark needs: {sys.executable} -m pip install {package}", file=sys.stderr)
        return 2
    benchmark = import_module(f".{name}", __package__)
    parser = argparse.ArgumentParser(
        prog=f"scripts/bench {name}",
        description=benchmark.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    benchmark.add_arguments(parser)
    benchmark.run(parser.parse_args(arguments[1:]))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
