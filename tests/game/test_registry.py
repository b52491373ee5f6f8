import pytest

from azero.authoring.loading.registry import load_game
from azero.errors import InputError


@pytest.mark.parametrize(
    "text", ["xo7", " XO7 ", "xo(7,7,4)", "xo (Rows=7, cols=7, line=4)", "xo7()"]
)
def test_ways_to_name_one_game(text):
    assert load_game(text).spec.name == "xo(rows=7,cols=7,line=4)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("conect4", "Did you mean 'connect4'"),
        ("xo(row=3)", "no option 'row'. Did you mean 'rows'"),
        ("connect4(rows=3)", "It has none"),
        ("xo(rows=27)", "'rows' must be a whole number from 1 to 26, not 27"),
        ("xo(rows=3.5)", "not 3.5"),
        ("xo(line=4)", "'line' must be a whole number from 1 to 3"),
        ("xo(1,2,3,4)", "too many"),
        ("xo(rows=3,rows=4)", "Cannot read"),
        ("xo(rows=3", "Cannot read"),
        ("xo(rows=print(1))", "Cannot read"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(InputError, match=message):
        load_game(text)
