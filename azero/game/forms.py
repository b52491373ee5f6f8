"""Chooses the batched form in which rules run: compiled if that is possible, and else in Python."""

from functools import partial

from azero.game import declaration
from azero.game.base import Game
from azero.game.compiled.as_rules import AsRules
from azero.game.compiled.fast_rules import FastProgram
from azero.game.compiled.game import CompiledGame
from azero.game.compiled.paths import CompiledPathsGame
from azero.game.layout import Paths
from azero.game.plain.game import PlainGame
from azero.game.plain.methods import Methods
from azero.game.plain.paths import PathsGame
from azero.game.rules import BaseRules, FastRules, Rules
from azero.game.spec import GameSpec
from azero.game.state.default_view import DefaultView


def fastest_form(rules: Rules | FastRules) -> Game:
    if isinstance(rules, FastRules):
        return _from_fast_rules(rules)
    plain = plain_form(rules)
    if rules.compiled is False:
        return plain
    from azero.game.translation.attempt import try_to_compile  # built-in games never need it

    return try_to_compile(plain) or plain


def plain_form(rules: Rules) -> PlainGame:
    return _plain_game(rules, Methods(rules))


def default_view(game: Game) -> DefaultView | None:
    """Return what stands in for `observe`, if the rules have none."""
    return getattr(game.plain.methods, "view", None) if isinstance(game.rules, Rules) else None


def _plain_game(rules: BaseRules, methods: Rules, spec: GameSpec | None = None) -> PlainGame:
    if isinstance(rules.layout, Paths):
        return PathsGame(rules, methods, rules.layout, spec)
    return PlainGame(rules, methods, spec)


def _from_fast_rules(rules: FastRules) -> CompiledGame:
    program = FastProgram(rules)
    spec = declaration.describe(rules, rules.observation_shape, declaration.listed_moves(rules))
    plain = partial(_plain_game, rules, AsRules(program, spec), spec)
    return (CompiledPathsGame if spec.has_parts else CompiledGame)(rules, spec, program, plain)
