"""Ordinary `Rules` as a program of compiled functions."""

import re
from functools import cached_property
from typing import Any

import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from azero.errors import InputError, brief
from azero.game.compiled.loops import CALLBACKS
from azero.game.compiled.program import Program
from azero.game.declaration import has_method
from azero.game.plain.methods import Methods
from azero.game.rules import Numbers, Options, Rules
from azero.game.spec import CHANCE, GameSpec, Integers
from azero.game.state.schema import walk
from azero.game.translation import arena, failures, linking
from azero.game.translation.entries import Entries
from azero.game.translation.inference import compiling_rules
from azero.game.translation.machine_code import MachineCode
from azero.game.translation.obstacles import ObstacleError
from azero.game.translation.reach import Reach
from azero.game.translation.translator import Translator

_METHODS = "result", "to_play", "legal", "play", "observe", "chance"
# What each function asks of a method of the rules, for a failure that lies between the two.
_ANSWERS = {
    "judge": ("result", "Return None or a list of numbers, and a whole number from `to_play`"),
    "legal": ("legal", "Return a list of moves"),
    "list_paths": ("legal", "Return a list of moves, each a tuple of cells and words"),
    "play": ("play", "Change the state in place, or return one of the same class"),
    "play_path": ("play", "Change the state in place, or return one of the same class"),
    "observe": ("observe", "Return a numpy array"),
    "chance": ("chance", "Return a list of pairs, each an outcome and its probability"),
}


class TranslatedProgram(Program):
    """A position is the state's record. `machine_code` must be set before it runs."""

    machine_code: MachineCode
    without_chance = "gives azero.CHANCE, but there is no method `chance`,"

    def __init__(self, rules: Rules, methods: Methods, spec: GameSpec) -> None:
        self._rules = rules
        self._spec = spec
        self._schema = methods.schema
        self.record = self._schema.dtype
        self.view = methods.view
        self.start = self.position(rules.start())
        rolls = [step.choices for step in methods.steps if step.mover == CHANCE]
        self.outcomes = max(map(len, rolls), default=int(has_method(rules, Rules, "chance")))
        moves = [step.move for step in methods.steps if step.mover != CHANCE and spec.has_parts]
        self.longest_path = max(map(len, moves), default=0)
        own = [getattr(rules, name) for name in _METHODS if has_method(rules, Rules, name)]
        facts = repr([self._schema, spec.layout, spec.observation_shape, spec.result_range])
        facts = re.sub(r"<(class|enum) '[\w.<>]*\.", "", facts)  # a module's name is no fact
        classes = [getattr(node, "kind", None) for _, node in walk(self._schema)]
        words = list(spec.layout.extra) if spec.layout else []
        self.reach = Reach([*own, spec.moves, words, classes, facts])

    @cached_property
    def code(self) -> Integers:
        addresses = self.machine_code.addresses()
        return np.array([addresses.get(name, 0) for name in CALLBACKS])

    def options(self) -> Options:
        return arena.of_this_thread()

    def state(self, position: Numbers) -> Any:
        return self._schema.unpack(np.frombuffer(position, self.record, count=1)[0])

    def position(self, state: Any) -> Numbers:
        position = np.zeros(-(-self.record.itemsize // 8) * 4, np.int16)
        try:
            np.frombuffer(position, self.record, count=1)[0] = self._schema.pack(state)
        except (ValueError, TypeError, AttributeError, OverflowError) as error:
            raise InputError(f"The rules cannot use the state {brief(state)}: {error}.") from None
        return position

    def compile(self) -> MachineCode:
        """Raises ObstacleError."""
        names = [
            "judge",
            *(["list_paths", "play_path"] if self._spec.has_parts else ["legal", "play"]),
        ]
        names += [name for name in ("chance", "observe") if has_method(self._rules, Rules, name)]
        with global_compiler_lock:
            translator = Translator(self.reach, self._schema)
            with compiling_rules(translator.value):
                entries = Entries(self._rules, self._spec, self._schema, translator.classes)
                functions = {name: self._compile(name, translator, entries) for name in names}
            symbols = {name: own.fndesc.llvm_func_name for name, own in functions.items()}
            library = linking.link(f"rules.{symbols['judge']}", functions.values())
            return MachineCode.of(library, symbols)

    def _compile(self, name: str, translator: Translator, entries: Entries) -> Any:
        try:
            return CALLBACKS[name].compile(translator.value(getattr(entries, name)))
        except Exception as error:
            method, advice = _ANSWERS[name]
            obstacle = failures.obstacle_in(error)
            if obstacle and obstacle.file:
                raise obstacle from error
            code = getattr(getattr(self._rules, method), "__code__", None)
            reason = f"Compiled code cannot take what `{method}` gives"
            place = (code.co_filename, code.co_firstlineno) if code else ("", 0)
            raise ObstacleError(reason, advice, *place) from error
