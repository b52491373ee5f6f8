"""Games by name, file, module or object. Packages register theirs as `azero.games` entry points."""

import inspect
import pickle
import sys
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import cloudpickle

from azero.authoring.adapters import azg, openspiel
from azero.authoring.adapters.openspiel_pickling import Picklable
from azero.authoring.loading import modules
from azero.authoring.loading.options import make_with_options
from azero.authoring.loading.sources import Reference
from azero.errors import DeclarationError, InputError, RulesError, suggestion
from azero.game.base import Game
from azero.game.declaration import written_options
from azero.game.forms import fastest_form
from azero.game.rules import BaseRules, FastRules, Rules
from azero.parallel import user_files

GameLike = str | Game | BaseRules | type[BaseRules]

_AZG = "azg:"
_KEPT_IN_A_WORKER = 8
_given: dict[str, Game] = {}  # made from objects: their sources may not load, as in a notebook
_in_this_worker: dict[uuid.UUID, Game] = {}


@cache
def installed_games() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in sorted(entry_points(group="azero.games"))}


def runs_no_user_code(text: str) -> bool:
    prefix, rest = _split_prefix(text)
    if prefix == openspiel.PREFIX:
        return _reference_in(text) is None
    return not prefix and rest.partition("(")[0].strip().lower() in installed_games()


def runs_new_code(text: str) -> bool:
    """Whether loading it may run more than installed games, and those of the running program."""
    if runs_no_user_code(text) or text in _given:
        return False
    reference = Reference.parse(text)
    if not reference or reference.place != "__main__" or "." in reference.name:
        return True
    found = getattr(sys.modules["__main__"], reference.name, BaseRules)
    return not (isinstance(found, type) and issubclass(found, BaseRules))


def is_game(text: str) -> bool:
    """Whether the text has the form of a game's name. Nothing is loaded."""
    return runs_no_user_code(text) or _reference_in(text) is not None


def anchored(text: str, folder: Path = Path()) -> str:
    """Return the game's name with the full path of any file in it, as seen from the folder."""
    reference = None if runs_no_user_code(text) else _reference_in(text, folder)
    return _split_prefix(text)[0] + str(reference) if reference else text.strip()


def following_a_rename(text: str) -> str:
    """Return the name of a stored run's game, whose class may have a new name by now."""
    reference = Reference.parse(text)
    if reference and runs_new_code(text) and not _split_prefix(text)[0]:
        return str(reference.renamed(BaseRules))
    return text


def load_game(game: GameLike) -> Game:
    """Load a game by name, `FILE.py:Class`, `module:Class`, `openspiel:NAME` or `azg:...`.

    Any of them may have options, as in `xo(rows=5,cols=5,line=4)`. A subclass of `Rules` or
    `FastRules` will do too, or an instance of one.
    """
    if isinstance(game, Game):
        return game
    if not isinstance(game, str):
        return _from_object(game)
    source = anchored(game)
    if source in _given:
        return _given[source]
    snapshot = modules.Snapshot()
    with modules.keeping(snapshot):
        loaded = _from_text(source)
    if runs_no_user_code(source) and (registered := openspiel.users_own(loaded)):
        return _from_object(registered)  # no other process knows that name
    loaded.source = source
    loaded.recipe = _from_text_in_a_worker, (uuid.uuid4(), snapshot, source)
    return loaded


def with_options(game: Game, changes: Mapping[str, Any]) -> Game:
    """Return the game with other values for some options of its rules."""
    kind = type(game.rules)
    positional, named = game.rules._arguments
    signature = inspect.signature(partial(kind.__init__, None))
    if missing := changes.keys() - signature.parameters.keys():
        raise InputError(f"{game.spec.name} has no option '{min(missing)}'.")
    options = {**signature.bind(*positional, **named).arguments, **changes}
    return load_game(make_with_options(partial(kind, **options), game.spec.name, ""))


def _from_text_in_a_worker(token: uuid.UUID, snapshot: modules.Snapshot, source: str) -> Game:
    """A worker may start late in a run, and must not see an edit that was saved since."""
    if token not in _in_this_worker:
        for oldest in list(_in_this_worker)[:-_KEPT_IN_A_WORKER]:
            del _in_this_worker[oldest]
        with modules.keeping(snapshot):
            _in_this_worker[token] = load_game(source)
    return _in_this_worker[token]


def _from_object(given: Any) -> Game:
    rules = make_with_options(given, given.__name__, "") if isinstance(given, type) else given
    kind = type(rules)
    if isinstance(rules, openspiel.base_classes()):
        game: Game = openspiel.adapt(rules)
        options = "".join(game.spec.name.partition("(")[1:])
        own_source = openspiel.PREFIX + str(Reference.to(kind, options))
        game.source = own_source if openspiel.users_own(game) else game.spec.name
        rules = Picklable(rules)
    else:
        game = batched(rules, repr(given))
        game.source = str(Reference.to(kind, written_options(rules)))
    game.recipe = _from_object_in_a_worker, (*modules.home_of(kind), _Pickled(rules))
    _given[game.source] = game
    return game


@dataclass
class _Pickled:
    """Arrives as bytes, so that the worker decides how the object's module is imported."""

    value: object

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (cloudpickle.dumps(self.value),)


def _from_object_in_a_worker(folder: Path, snapshot: modules.Snapshot, pickled: bytes) -> Game:
    with modules.keeping(snapshot), modules.importing_from(user_files.locate(folder)):
        return _from_object(pickle.loads(pickled))


def _from_text(text: str) -> Game:
    prefix, rest = _split_prefix(text)
    if runs_no_user_code(text):
        if prefix:
            return openspiel.load(text)
        name, bracket, options = text.partition("(")
        name = name.strip().lower()
        make = installed_games()[name].load()
        return batched(make_with_options(make, name, bracket + options), name)
    if (reference := _reference_in(text)) is None:
        name = rest.partition("(")[0].strip()
        hint = "Write azg:module:Class." if prefix else suggestion(name, installed_games())
        raise InputError(f"Unknown game '{text}'. {hint}")
    reference.module()  # which may import OpenSpiel
    bases = [object] if prefix == _AZG else [BaseRules, *openspiel.base_classes()]
    found = reference.find(*bases)
    if isinstance(found, type) and issubclass(found, openspiel.base_classes()):
        return openspiel.load_class(found, reference.options)
    title = reference.name or found.__name__

    def make_rules() -> Any:
        return make_with_options(found, title, reference.options) if callable(found) else found

    if prefix == _AZG:
        return azg.load(make_rules, title + reference.options)
    return batched(make_rules(), title)


def _split_prefix(text: str) -> tuple[str, str]:
    text = text.strip()
    for prefix in openspiel.PREFIX, _AZG:
        if text.lower().startswith(prefix):
            return prefix, text[len(prefix) :]
    return "", text


def _reference_in(text: str, folder: Path = Path()) -> Reference | None:
    return Reference.parse(_split_prefix(text)[1], folder)


def batched(rules: object, title: str) -> Game:
    try:
        if isinstance(rules, FastRules | Rules):
            return fastest_form(rules)
    except (DeclarationError, RulesError) as error:
        error.rules = rules  # so that a check can look for further problems
        raise
    hint = " Put azg: before an alpha-zero-general game." if hasattr(rules, "getInitBoard") else ""
    raise InputError(f"{title} is not a subclass of azero.Rules or azero.FastRules.{hint}")
