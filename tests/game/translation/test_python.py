"""Compiled functions must give what Python gives."""

import inspect

import numba
import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

from azero.game.state.schema import Record
from azero.game.translation import arena, failures
from azero.game.translation.inference import compiling_rules
from azero.game.translation.nesting import as_array
from azero.game.translation.reach import Reach
from azero.game.translation.translator import Translator
from tests.game.translation import snippets

SNIPPETS = {
    name: function
    for name, function in inspect.getmembers(snippets, inspect.isfunction)
    if function.__module__ == snippets.__name__ and name[0] != "_"
}


def compiled(function):
    def run(memory, n):
        arena.begin(memory)
        return as_array(function(n), np.float64)

    translator = Translator(Reach([function]), Record(tuple, (), ()))
    with global_compiler_lock, compiling_rules(translator.value):
        try:
            inner = translator.value(run)
            inner.compile("(i8[::1], i8)")
        except numba.TypingError as error:
            raise failures.obstacle_in(error) from error
    outer = numba.njit(lambda memory, n: inner(memory, n))
    return lambda n: outer(arena.of_this_thread(), n).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", SNIPPETS)
def test_it_agrees_with_python(name):
    run = compiled(SNIPPETS[name])
    for n in range(6):
        assert run(n) == pytest.approx([float(number) for number in SNIPPETS[name](n)])
