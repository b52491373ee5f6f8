import io
import signal
import subprocess
import sys
import time

import pytest

import azero
from azero.cli import main
from azero.play.reply import reply
from azero.play.terminal import Terminal
from azero.players.levels import Level
from tests.play.conftest import untrained


@pytest.fixture
def play(trained_run, monkeypatch, capsys):
    def call(typed, *flags):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed.replace(";", "\n")))
        return main(["play", str(trained_run), *flags]), "".join(capsys.readouterr())

    return call


def test_a_whole_game_with_mistakes_hint_and_undo(play):
    status, out = play("undo;z9;;A1;a1;b1;undo;c1;hint;a3;b3;hint;new;quit;a1")
    assert status == 0
    for words in (
        "no move to take back",
        "'z9' (move 1) is not a move",
        "'a1' (move 3) is not legal",
        "Try b3, for a win chance of 50%. Best line: b3",
        "O wins. The moves were: a1 b2 c1 b1 a3 b3",
        "The game is over",
    ):
        assert words in out
    assert out.endswith(" 3 . . .\n\nYour move as X> ")


def test_seats_levels_and_bad_flags(play):
    assert "X wins" in play("", "--seat", "o", "--moves", "a1 a2 b1 b2", "--seconds", "1")[1]
    assert "You win" in play("level Beginner;c1", "--moves", "a1 a2 b1 b2")[1]
    for flag, reason in [
        ("--seat=2", "0, 1, o, x"),
        ("--level=esy", "easy"),
        ("--seconds=nan", "600"),
    ]:
        status, out = play("", flag)
        assert (status, reason in out) == (2, True)


@pytest.mark.parametrize(
    ("game", "typed", "words"),
    [
        ("Bet", "take", "Your result is"),
        ("Nim", "1\n1\n1\n1", "A plays"),
        ("FastDice", "", "Moves:"),
    ],
)
def test_games_of_other_shapes(game, typed, words, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    Terminal(untrained(f"tests.toy_games:{game}"), Level(4), "0", "", 0).run()
    assert words in capsys.readouterr().out


def test_moves_that_the_board_shows_are_not_listed(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    Terminal(untrained("go(5)"), Level(4), "0", "", 0).run()
    assert "Besides the moves on the board: pass\n" in (out := capsys.readouterr().out)
    assert "C3" not in out


def test_a_person_is_not_beaten_by_a_dead_stone(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    moves = " ".join(f"D{row} E{row}" for row in range(1, 8)) + " C5 B2 pass pass"
    Terminal(agent := untrained("go(7,0.5)"), Level(0), "0", moves, seed=0).run()
    assert "You win." in capsys.readouterr().out
    by_the_rules = azero.Position(agent.game, moves)
    assert (by_the_rules.result, "dead" in str(by_the_rules)) == ([-1, 1], False)


def test_ctrl_c_while_it_thinks_makes_it_move(play, monkeypatch):
    def interrupted(*_):
        monkeypatch.setattr("azero.play.terminal.reply", reply)
        raise KeyboardInterrupt

    monkeypatch.setattr("azero.play.terminal.reply", interrupted)
    status, out = play("a1")
    assert (status, "Ctrl-C again.\nO plays" in out) == (0, True)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_one_ctrl_c_leaves_the_game_running_and_two_end_it(trained_run):
    with subprocess.Popen(
        [sys.executable, "-u", "-m", "azero", "play", trained_run],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:

        def prompt():
            said = b"".join(iter(lambda: process.stdout.read(1) or b">", b">"))
            time.sleep(0.3)  # Python misses a signal between its prompt and its read
            return said

        prompt()
        process.send_signal(signal.SIGINT)
        assert b"Ctrl-C again" in prompt()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.3)  # by when any other command would have been ended
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
