"""Compiles ordinary rules, or loads them from disk, or finds the first line in the way."""

import ast
import linecache
import sys
from contextlib import suppress
from typing import Any, cast

from azero.errors import InputError, Obstacle, RulesError
from azero.game.compiled.game import CompiledGame
from azero.game.compiled.paths import CompiledPathsGame
from azero.game.compiled.replay import first_difference
from azero.game.plain.game import PlainGame
from azero.game.plain.methods import Methods
from azero.game.rules import Rules
from azero.game.state.schema import NoSchemaError
from azero.game.translation import machine_code
from azero.game.translation.machine_code import Outcome
from azero.game.translation.obstacles import ObstacleError
from azero.game.translation.program import TranslatedProgram
from azero.game.translation.sources import texts_of

_REPLAYED_STEPS = 600


def try_to_compile(plain: PlainGame) -> CompiledGame | None:
    """If it fails, the plain game learns why. Rules with a fault are left for the check."""
    rules = cast(Rules, plain.rules)
    methods = cast(Methods, plain.methods)
    try:
        program = TranslatedProgram(rules, methods, plain.spec)
    except NoSchemaError as error:
        plain.obstacle = _in_the_state(error, rules)
        return None
    if not methods.steps:  # the first move has failed, so there is no default observation either
        return None
    form = CompiledPathsGame if plain.spec.has_parts else CompiledGame
    game = form(rules, plain.spec, program, lambda: plain)
    key = program.reach.digest
    known = machine_code.load(key)
    outcome = known if known and known.places in ("", program.reach.places) else None
    try:
        outcome = outcome or Outcome(code=program.compile())
        if outcome.code:
            program.machine_code = outcome.code
            if not outcome.is_verified and _agrees(game, plain):
                outcome = Outcome(code=outcome.code, is_verified=True)
    except ObstacleError as error:
        obstacle = _with_its_text(error.reason, error.advice, error.file, error.line)
        outcome = Outcome(obstacle=obstacle, places=program.reach.places)
    if outcome is not known:
        machine_code.save(key, outcome)
    plain.obstacle = outcome.obstacle
    return game if outcome.is_verified else None


def _agrees(game: CompiledGame, plain: PlainGame) -> bool:
    """Raises ObstacleError where compiled code leaves work to Python, which would be slow."""
    try:
        plain.difference = first_difference(game, seed=0, steps=_REPLAYED_STEPS)
    except InputError as error:
        raise ObstacleError(
            str(error).rstrip("."), "Keep each field to one kind and size"
        ) from None
    except RulesError:
        return False
    if isinstance(failure := game.gave_up, ObstacleError):
        raise failure
    if failure:
        reason = f"Compiled code raises {type(failure).__name__} where Python does not"
        raise ObstacleError(reason, "Look for a generator that would go wrong if it ran to its end")
    return not plain.difference


def _in_the_state(error: NoSchemaError, rules: Rules) -> Obstacle:
    """Point at the field in its class, or else at `start`."""
    code: Any = getattr(rules.start, "__code__", None)
    place = (code.co_filename, code.co_firstlineno) if code else ("", 0)
    module = sys.modules.get(getattr(error.owner, "__module__", ""))
    file = getattr(module, "__file__", place[0])
    with suppress(SyntaxError, StopIteration):
        for node in ast.walk(ast.parse(next(texts_of(file, vars(module) if module else {})))):
            if isinstance(node, ast.ClassDef) and node.name == getattr(error.owner, "__name__", ""):
                fields = [own for own in node.body if isinstance(own, ast.AnnAssign)]
                lines = [own.lineno for own in fields if ast.unparse(own.target) == error.field]
                place = file, [*lines, node.lineno][0]
    return _with_its_text(error.reason, error.advice, *place)


def _with_its_text(reason: str, advice: str, file: str, line: int) -> Obstacle:
    linecache.checkcache(file)
    text = linecache.getline(file, line).strip()
    return Obstacle(reason=reason, advice=advice, file=file, line=line, text=text)
