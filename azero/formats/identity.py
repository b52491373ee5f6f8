"""How a stored file names its game, and whether a game is still that one."""

import re
from collections.abc import Mapping
from typing import Any

from azero.errors import OtherRulesError
from azero.game.base import Game
from azero.game.fingerprint import behaves_as, fingerprint

_OPTION = re.compile(r"(\w+)=([^,]*?)(?=,|\)$)")


def game_header(game: Game) -> dict[str, Any]:
    """Return the header entries by which every file names its game."""
    spec = game.spec
    header = {"game": spec.name, "rules_version": spec.rules_version}
    if spec.moves:
        header["moves_crc32"] = spec.moves_checksum
    return header | {"fingerprint": fingerprint(game)}


def require_same_game(source: object, header: Mapping[str, Any], game: Game) -> None:
    if other := difference(header, game):
        raise OtherRulesError(f"{source} is for {other}.")


def difference(header: Mapping[str, Any], game: Game) -> str | None:
    """Say what a file with this header is for, if that is not the game as it is now.

    With a fingerprint, names may change. An option that has a new value is still another game.
    """
    spec = game.spec
    name = header["game"]
    is_renamed = _without_unset_flags(name) != _without_unset_flags(spec.name)
    other_game = f"the game {name}, not {spec.name}"
    if _has_other_options(name, spec.name) or (is_renamed and "fingerprint" not in header):
        return other_game
    if (version := header["rules_version"]) != spec.rules_version:
        return f"version {version} of the rules of {name}, not {spec.rules_version}"
    if "fingerprint" in header:
        if behaves_as(game, header["fingerprint"], header.get("sample_games", ())):
            return None
        if name != spec.name:
            return other_game
    if header.get("moves_crc32", spec.moves_checksum) != spec.moves_checksum:
        return (
            f"other `moves` than {name} has now, or for another order of them (sort a list that "
            "comes from a set, whose order changes with each start)"
        )
    return f"{name} as it was before its rules changed" if "fingerprint" in header else None


def _has_other_options(name: str, other_name: str) -> bool:
    options = dict(_OPTION.findall(name))
    others = dict(_OPTION.findall(other_name))
    return any(options[key] != others[key] for key in options.keys() & others.keys())


def _without_unset_flags(name: str) -> str:
    """Rules that have gained an option are the same game for as long as it is off."""
    return re.sub(r",\w+=False(?=[,)])", "", name)
