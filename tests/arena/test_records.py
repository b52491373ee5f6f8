import json

import pytest
from sgfmill import sgf, sgf_grammar, sgf_moves

import azero
from azero.arena.records.log import GameLog
from azero.arena.records.reading import read_game
from azero.arena.tournament import play_tournament
from azero.authoring import notation
from azero.cli import main
from azero.players.base import RESIGN
from azero.players.registry import load_player
from tests.play.conftest import untrained
from tests.players.test_protocol import Answering
from tests.toy_games import bet

NAMES = ["a]b\\c;(é)", "=1+1"]


def save(path, game, players=None, games=8):
    players = players or [load_player("random", game)] * 2
    with GameLog(path, game, NAMES) as log:
        return play_tournament(game, players, games, workers=2, on_game=log.add).matches[0, 1]


@pytest.fixture
def read(tmp_path):
    def moves(game, content, number=1, name="game.sgf"):
        game, moves.warnings = azero.load_game(game), []
        (path := tmp_path / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        moves.record = read_game(path, game, number, moves.warnings.append)
        return " ".join(
            "bw"[position.status.to_play[0]] + ":" + game.names.move(move)
            for position, actions in moves.record
            for move in actions
        )

    return moves


@pytest.mark.parametrize(
    "name", ["go(5)", "othello(4)", "hex(11)", "hex(2,swap=true)", "gomoku(6)"]
)
def test_saved_games_read_back(name, tmp_path):
    game = azero.load_game(name)
    match = save(path := tmp_path / "games.SGF", game)
    for number, history in enumerate(match.histories, 1):
        position, actions = read_game(path, game, number, pytest.fail)[-1]
        assert position.play(*actions).histories[0] == history


def test_another_library_reads_our_go_games_and_counts_the_same(tmp_path):
    save(path := tmp_path / "games.sgf", azero.load_game("go(7,2.5)"))
    for number, tree in enumerate(sgf_grammar.parse_sgf_collection(path.read_bytes())):
        record = sgf.Sgf_game.from_coarse_game_tree(tree)
        assert record.get_player_name("bw"[number % 2]) == NAMES[0]
        board, moves = sgf_moves.get_setup_and_moves(record)
        for colour, point in moves:
            if point:
                board.play(*point, colour)
        lead = board.area_score() - record.get_komi()
        assert record.get_root().get("RE") == f"{'BW'[lead < 0]}+{abs(lead)}"
    assert number == 7


def test_a_resignation_is_recorded_and_other_games_are_refused(tmp_path):
    game = azero.load_game("hex(5)")
    save(path := tmp_path / "games.sgf", game, [Answering(RESIGN), load_player("random", game)], 2)
    trees = sgf_grammar.parse_sgf_collection(path.read_bytes())
    assert [tree.sequence[0]["RE"] for tree in trees] == [[b"W+R"], [b"B+R"]]
    with pytest.raises(azero.InputError, match=r"Use a \.csv file"):
        GameLog(path, azero.load_game("connect4"), NAMES)


@pytest.mark.parametrize(
    "content",
    [
        "(;GM[1]FF[4]SZ[9]KM[7.5];B[ee];W[];B[ia])",
        "\ufeffFrom: a server\r\n\r\n( ;SZ[9:9]C[a \\] (;B[aa\\])]\r\n;B [ee]BL[9.1]\r\n"
        ";W[tt];C[no move];B[ia] )",
        "(;SiZe[9];Black[EE](;W[pass](;B[ia])(;B[aa]))(;W[cc];B[dd]))",
        "(;CA[GB2312]SZ[9]PB[柯洁]AB[];B[ee];W[];B[ia];W[resign])(;SZ[19])".encode("gb2312"),
    ],
)
@pytest.mark.parametrize("name", ["game.sgf", "download"])
def test_sgf_as_servers_and_editors_write_it(read, content, name):
    assert read("go", content, name=name) == "b:E5 w:pass b:J9"
    assert read.warnings == []


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("Shift_JIS", "cp932", "可能"),  # which ends in a backslash
        ("shift-jis", "cp932", "評価ゾ"),  # which has a bracket
        ("Shift_JIS", "cp932", "①Ⅸ"),
        ("Big5", "big5", "成功"),
        ("GB2312", "gbk", "診"),
        ("ISO-8859-1", "latin-1", "é\\]"),
        ("no-such-thing", "utf-8", "能"),
    ],
)
def test_no_move_is_lost_to_an_encoding(read, charset, codec, text):
    game = f"(;CA[{charset}]SZ[9];B[ee]C[{text}];W[cc]C[{text}];B[gc])".encode(codec)
    assert read("go", game) == "b:E5 w:C7 b:G7"
    assert read("go", "(;CA[UTF-8]SZ[9]C[é];B[aa])".encode() + game, 2) == "b:E5 w:C7 b:G7"


def test_an_escaped_second_byte_is_read_and_an_unnamed_encoding_is_refused(read):
    game = "(;CA[Shift_JIS]SZ[9];B[ee]C[可能];W[cc];B[gc])".encode("cp932")
    assert read("go", game.replace(b"\\", b"\\\\")) == "b:E5 w:C7 b:G7"
    with pytest.raises(azero.InputError, match="its encoding"):
        read("go", game.replace(b"CA[Shift_JIS]", b""))


def test_in_little_golems_hex_white_is_the_first_player(read):
    game = "(;FF[4]SZ[3]SO[http://www.littlegolem.com];W[ba];B[aa];W[bb];B[ab];W[bc];B[resign])"
    assert read("hex(3)", game) == "b:b1 w:a1 b:b2 w:a2 b:b3"
    position, actions = read.record[-1]
    assert position.play(*actions).status.returns.tolist() == [[1, -1]]


@pytest.mark.parametrize("game", ["hex(3)", "hex(3,swap=true)"])
@pytest.mark.parametrize(
    ("moves", "pieces"),
    [
        ("B[b1];W[swap-pieces];B[c3]", {3: 1}),
        ("W[ba];B[swap];W[cc]", {3: 1}),
        ("B[b1];W[swap-sides];W[c3]", {1: 0}),
        ("B[b1];W[swap];W[c3]", {1: 0}),
    ],
)
def test_a_swap_in_hex(read, game, moves, pieces):
    assert read(game, f"(;SZ[3];{moves})").endswith(":c3")
    cells = enumerate(notation.pieces(read.record[-1].position))
    assert {cell: seat for cell, seat in cells if seat is not None} == pieces


@pytest.mark.parametrize(("written", "komi"), [(375, 7.5), (3.75, 7.5), (750, 7.5), (650, 6.5)])
def test_a_komi_in_other_units(read, written, komi):
    read(f"go(komi={komi})", f"(;SZ[9]KM[{written}];B[ee])")
    assert read.warnings == []


def test_a_handicap_needs_its_stones(read):
    assert read("go", "(;SZ[9]HA[2];B[cc];B[gg];W[ee])") == "b:C7 b:G3 w:E5"
    with pytest.raises(azero.InputError, match="does not say where"):
        read("go", "(;SZ[9]HA[2];W[ee];B[cc])")


def test_a_file_with_no_moves_gets_no_verdict(tmp_path, capsys):
    (tmp_path / "empty.sgf").write_text("(;SZ[9])")
    assert main(["analyze", "go", "--saved", str(tmp_path / "empty.sgf")]) == 2
    assert "no moves to review" in capsys.readouterr().err


def test_set_up_stones_and_moves_out_of_turn(read):
    content = "(;SZ[5]HA[4]KM[0,5];AB[aa:bb]AW[ee]PL[W];W[cc];W[dd];AE[aa];B[aa])"
    assert read("go(5)", content) == "w:C3 w:D2 b:A5"
    board = enumerate(notation.pieces(read.record[-1].position))
    assert {cell: seat for cell, seat in board if seat is not None} == {
        1: 0,
        5: 0,
        6: 0,
        12: 1,
        18: 1,
        24: 1,
    }
    assert "komi 0.5" in read.warnings[0]


def test_sgf_of_other_games(read):
    assert read("hex(11)", "(;GM[11];B[a10];W[K1])") == "b:a10 w:k1"
    assert read("othello", "(;GM[Othello]SZ[8];B[F5];W[df])") == "b:f5 w:d6"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not valid SGF"),
        ("(;SZ[9];B[ee];W[", "unexpected end"),
        ("(;B[ee])", "size 19"),
        ("(;GM[2]SZ[9])", r"GM\[2\]"),
        ("(;SZ[9];B[ee];W[ee])", r"Move 2, W\[ee\], is not legal"),
        ("(;SZ[9];B[e5])", "Move 1"),
        ("(;SZ[9];B[ja])", "Move 1"),
        ("(;SZ[9]AB[aa:zz])", "not on the board"),
        ("(;SZ[9]AB[aa]AW[ab][ba])", "no liberty"),
    ],
)
def test_a_bad_file_names_its_fault(read, content, message):
    with pytest.raises(azero.InputError, match=f"game.sgf. .*{message}"):
        read("go", content)


@pytest.mark.parametrize(
    "content",
    [
        "d3c3b3b2f5a3a1c1e3",
        "\ufeffMy game 1\r\n\r\nD3c3B3b2F5a3A1c1PAe3 5-8\r\n",
        '[Event "Open 2020"]\n1. D3 C3\n2. B3 B2\n\n3. F5 A3\n4. A1 C1\n5. -- E3\n',
        "d3, c3, b3, b2, f5, a3, a1, c1, pass, e3\nd3c5",
    ],
)
def test_othello_transcripts(read, content):
    assert (
        read("othello", content, name="game.txt") == "b:d3 w:c3 b:b3 w:b2 b:f5 w:a3 b:a1 w:c1 w:e3"
    )


def test_a_file_of_transcripts_and_its_faults(read):
    assert read("othello", "f5d6\nf5f6\nThird\nd3", 3, "games.txt") == "b:d3"
    assert read("othello", "game;moves\n1;f5 d6", 1, "old.sgf") == "b:f5 w:d6"
    for content, message in (
        ("f5d6cc3", "Line 1"),
        ("f5a1", "'a1' .move 2. is not legal"),
        ("", "no game 1"),
    ):
        with pytest.raises(azero.InputError, match=message):
            read("othello", content, name="games.txt")


def review(capsys, model, path, *flags):
    assert main(["analyze", str(model), f"--saved={path}", "--json", *flags]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_review_finds_the_moves_that_changed_the_result(trained_run, tmp_path, capsys):
    """b1 turns a draw into a loss, and c2 a win into a loss."""
    (path := tmp_path / "game.csv").write_text("game,moves\n1,a1 b1 a2 b2 c2 b3")
    result = review(capsys, trained_run, path, "--sims=2000")
    assert [step["loss"] for step in result["steps"]] == pytest.approx([0, 1, 0, 0, 2, 0], abs=0.1)
    assert result["worst"][:2] == [5, 2]


def test_a_review_averages_the_chance_after_a_move(tmp_path, capsys):
    untrained(bet.source).save(model := tmp_path / "model.safetensors")
    (path := tmp_path / "game.csv").write_text("game,moves\n1,-0.9 take")
    (step,) = review(capsys, model, path, f"--game={bet.source}")["steps"]
    assert (step["number"], step["best"]) == (2, "bet")
    assert step["loss"] == pytest.approx(0.4, abs=0.12)  # two standard errors of the samples


def test_a_transcript_also_names_a_position(tmp_path, capsys):
    untrained("othello").save(model := tmp_path / "model.safetensors")
    for moves in "d3c3b3b2f5a3a1c1", "d3 c3 b3 b2 f5 a3 a1 c1 pass":
        assert main(["analyze", str(model), "--moves", moves, "--json"]) == 0
    first, second = capsys.readouterr().out.splitlines()
    assert first == second
