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


ARRAY = np.arange(6).reshape(2, 3)
ITEMS = [1, 2, 3]


def wrong_indices(n):
    board = ARRAY.copy()
    items = list(ITEMS)
    if n == 0:
        return [board[2, 0]]
    if n == 1:
        board.flat[6 * n] = 1
    if n == 2:
        board[np.array([0, n]), np.array([0, 0])] = 1
    if n == 3:
        items[n] = 1
    if n == 4:
        return [ITEMS[-n]]
    if n == 5:
        return [(1, 2)[n]]
    if n == 6:
        return [board[0][np.array([n])][0]]
    if n == 7:
        return [items[n]]
    return [board.flat[-n // 8]]


def test_every_kind_of_index_is_checked():
    run = compiled(wrong_indices)
    for n in range(8):
        with pytest.raises((IndexError, AssertionError)):
            run(n)
    assert run(8) == [5]


@pytest.mark.slow
@pytest.mark.parametrize("name", SNIPPETS)
def test_it_agrees_with_python(name):
    run = compiled(SNIPPETS[name])
    for n in range(6):
        assert run(n) == pytest.approx([float(number) for number in SNIPPETS[name](n)])
