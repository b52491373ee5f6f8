"""The commands `play`, `serve` and `engine`."""

import io
import ipaddress
import secrets
import sys
from argparse import Namespace
from contextlib import redirect_stderr, redirect_stdout

from azero.agent.agent import load_agent
from azero.authoring.display.seat_view import missing_methods
from azero.authoring.notation import adjudicated
from azero.cli.output import note
from azero.cli.stopping import survive_ctrl_c
from azero.core.limits import MAX_SEED, MAX_SIMS
from azero.core.system import take_standard_input
from azero.errors import import_extra
from azero.game.batch import PositionBatch
from azero.play.catalogue import ModelCatalogue
from azero.play.protocols.console import Console
from azero.play.protocols.gomocup import GomocupServer
from azero.play.protocols.gtp import GtpServer
from azero.play.protocols.session import Session
from azero.play.service import Service
from azero.play.terminal import Terminal
from azero.players.levels import choose_level
from azero.players.search import model_player


def play(options: Namespace) -> None:
    level = choose_level(options.level, options.sims, options.seconds, MAX_SIMS)
    agent = load_agent(options.model, options.game)
    seed = secrets.randbelow(MAX_SEED) if options.seed is None else options.seed
    terminal = Terminal(agent, level, options.seat, options.moves, seed)
    model_player(agent, 2).warm_up()
    survive_ctrl_c()
    print(f"{agent.game.spec.name}. Type a move, or: moves, hint, undo, help, quit.")
    for warning in agent.warnings:
        print(f"Warning: {warning}")
    if advice := missing_methods(agent.game):
        print(advice)
    terminal.run()


def serve(options: Namespace) -> None:
    http = import_extra("azero.play.server", "web")
    origin = None if options.allow_origin is None else http.as_origin(options.allow_origin)
    catalogue = ModelCatalogue(options.models, options.game)
    with http.listen(options.host, options.port) as socket:
        model_player(catalogue.get(None)[0], 2).warm_up()
        adjudicated(PositionBatch.initial(catalogue.game, 1))  # which compiles
        address, port = socket.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback:
            note("Anyone who can reach this port can play, and keep this machine's cores busy.")
        host = f"[{address}]" if ":" in address else address
        print(f"Open http://{host}:{port}/ to play. Ctrl-C stops the server.", flush=True)
        http.make_server(Service(catalogue), options.host, origin).run([socket])


def engine(options: Namespace) -> None:
    console = Console(take_standard_input(), sys.stdout.buffer)
    # Gomocup's managers take anything on standard error for an answer, so it is held back.
    with redirect_stdout(said := io.StringIO()), redirect_stderr(said):
        agent = load_agent(options.model, options.game)
        for warning in agent.warnings:
            note(f"Warning: {warning}")
        session = Session(agent, options.sims)
        usual = "gomocup" if agent.game.rules.engine_game == "Gomoku" else "gtp"
        if (options.protocol or usual) == "gomocup":
            GomocupServer(session, console, said).run()
            return
    sys.stderr.write(said.getvalue())
    with redirect_stdout(sys.stderr):  # what a user's rules print is no part of the protocol
        GtpServer(session, console).run()
