"""What happens next where no person is to move."""

from azero.authoring.display.move_list import MoveList
from azero.core.limits import MAX_ROLLS
from azero.core.seeds import derive_all
from azero.errors import RulesError
from azero.game.batch import place
from azero.game.error_location import ENDLESS_CHANCE
from azero.game.spec import CHANCE
from azero.players.api import LoadedPlayer


def reply(record: MoveList, player: LoadedPlayer, seed: int) -> str:
    """Return the player's move, or a roll of chance. With one seed, an undo changes no luck."""
    position = record.position
    seeds = derive_all(seed, len(record.moves))
    if not position.rolling[0]:
        return player.move_with_seed(position, seeds)
    if record.movers[-MAX_ROLLS:].count(CHANCE) == MAX_ROLLS:
        where = place(position.game, position.histories[0][:-MAX_ROLLS])
        raise RulesError("to_play", ENDLESS_CHANCE, where)
    return record.name_of(position.after_random(derive_all(seeds, 1)).histories[0][-1:])
