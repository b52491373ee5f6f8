from pathlib import Path
from random import Random

import pytest
from playwright.sync_api import expect

import azero
from tests.path_games import EXAMPLES
from tests.play.conftest import serving, serving_untrained
from tests.secret_games import LIARS_DICE


def visit(page, port, link=""):
    page.goto(f"http://127.0.0.1:{port}/#{link}")
    return moves(page)


def moves(page):
    """Once the page has come to rest."""
    page.wait_for_selector("body[aria-busy=false]")
    return page.locator("#moves li").all_inner_texts()


def click(page, *cells):
    for cell in cells:
        moves(page)  # the page takes no click until it shows the last move
        page.click(f"[data-cell='{cell}']", force=True)  # also one that takes no move
    return moves(page)


def test_a_game_with_secrets_shows_one_seat(page, tmp_path):
    with serving_untrained(LIARS_DICE, tmp_path) as port:
        dice = visit(page, port, "p0=you&p1=you&analysis=1")
        assert dice[3:] == ["?"] * 3
        assert page.inner_text("#text").startswith(f"X has {' '.join(dice[:3])}\nO has ? ? ?")
        assert page.url.count("%7E") == 6
        page.reload()
        assert moves(page) == dice
        page.locator(".player").nth(1).select_option("")
        assert moves(page)[:3] == ["?"] * 3
        assert page.inner_text("#text").startswith("X has ? ? ?")
        page.get_by_role("button", name="liar").click()
        assert "?" not in "".join(moves(page)) + page.inner_text("#text")
        assert "%7E" not in page.url


def test_a_whole_game_of_placing(page, port):
    visit(page, port)
    first, reply = click(page, 0)
    assert (first, reply) == ("a1", "b2")  # the only answer that does not lose
    page.click("#undo")
    assert moves(page) == []
    assert click(page, 1)[0] == "b1"
    page.click("#analyse")
    moves(page)
    expect(page.locator("#line")).to_contain_text("Best line: ")
    assert page.locator("#board .heat").count() > 0
    while (position := azero.Position("tictactoe", moves(page))).result is None:
        click(page, position.game.names.actions[position.legal[0]])
    assert position.result[0] <= 0
    expect(page.locator("#status")).to_have_text("O won" if position.result[0] else "It is a draw")
    assert page.locator("#board .glyph").count() == len(position.moves)
    points = page.locator("#chart polyline").get_attribute("points").split(",")
    assert len(points) == 2 * (len(position.moves) + 1)
    page.reload()
    assert moves(page) == position.moves


@pytest.mark.slow
def test_a_whole_game_of_sliding(page, tmp_path):
    def slide(name):
        column, row = int(name[0]) - 1, int(name[1]) - 1
        step = {"N": -7, "E": 1, "S": 7, "W": -1}[name[2]]
        return click(page, 7 * row + column, 7 * row + column + step)

    with serving_untrained("xo7-slide", tmp_path) as port:
        visit(page, port, "p1=easy:fresh")
        assert slide("13E")[0] == "13E"
        assert len(moves(page)) == 2
        page.click("#undo")
        assert moves(page) == []
        click(page, 14)
        page.get_by_label("X: player").select_option("You")
        assert moves(page) == []
        assert page.locator("#board .picked").count() == 1
        click(page, 14)
        win = "13E 12N 23E 11E 33E 21W 72W 11E 62W 21W 52W 11E "
        win += "74W 21W 64W 11E 54W 21W 15E 11E 25E 21W"
        for name in win.split():
            slide(name)
        page.click("#analyse")
        assert moves(page) == win.split()
        expect(page.locator("#candidates tbody tr").first).to_contain_text("35E")
        expect(page.locator("#board .share")).to_have_text("100%")
        slide("35E")
        expect(page.locator("#status")).to_have_text("O won")
        expect(page.locator("#chart-title")).to_have_text("Win chance: O 100%, X 0%")
        assert page.locator("#board .winning").count() == 4


def test_the_keyboard_alone_and_watching(page, port):
    visit(page, port, "p1=you")
    for key in ("Tab", "Enter", "ArrowUp", "ArrowLeft", "Space", "ArrowRight", "Enter", "u"):
        page.keyboard.press(key)
        moves(page)
    assert moves(page) == ["b2", "a1"]
    for seat, index in (("X", 1), ("O", 2)):
        page.get_by_label(f"{seat}: player").select_option(index=index)
    assert moves(page) == ["b2", "a1"]
    page.keyboard.press("p")
    played = moves(page)  # its first moves are a beginner's, so either side may win
    assert azero.Position("tictactoe", played).result is not None
    page.click("#undo")
    assert moves(page) == played[:-1]


def test_lines_hexagons_columns_and_passes_take_clicks(page, tmp_path):
    for game, cell, name in [("dots(2,2)", 7, "c2"), ("hex(3)", 5, "c2"), ("connect4", 2, "3")]:
        with serving_untrained(game, tmp_path) as port:
            visit(page, port, "p1=you")
            assert click(page, cell) == [name]
            if game.startswith("dots"):  # dots and lines are nobody's
                ink = page.evaluate("getComputedStyle(document.body).color")
                expect(page.locator(".piece").first).to_have_css("fill", ink, timeout=1000)
    with serving_untrained("othello(4)", tmp_path) as port:
        visit(page, port, "p1=you&moves=b1+c1+d3+a1")
        expect(page.locator("#status")).to_contain_text("Red cannot move, and must", timeout=1000)
        page.get_by_role("button", name="pass").click()
        assert moves(page)[-1] == "pass"
        expect(page.locator("#status")).to_contain_text("Red had to pass. Blue to", timeout=1000)


def test_a_wrong_link_says_why(page, port):
    assert visit(page, port, "moves=a1+b2+a1+c3") == ["a1", "b2"]
    expect(page.locator("#error")).to_contain_text("'a1' (move 3) is not legal")


@pytest.mark.parametrize("player", ["hard:gone", "unheard"])
def test_a_link_to_a_missing_player_plays_no_other(page, port, player):
    assert visit(page, port, f"moves=a1&p1={player}") == ["a1"]
    expect(page.locator("#error")).to_contain_text(f'"{player.removeprefix("hard:")}"')
    page.get_by_label("O: player").select_option(index=1)
    page.get_by_label("O: level").select_option("hard")
    assert moves(page) == ["a1", "b2"]
    expect(page.locator("#error")).to_be_hidden()


@pytest.mark.parametrize("route", ["game", "position", "move"])
@pytest.mark.parametrize("status", [None, 502], ids=["lost", "refused"])
def test_a_failed_request_keeps_the_game(page, port, route, status):
    def fail(request):
        request.fulfill(status=status, body="<html>") if status else request.abort()

    page.route(f"**/api/{route}", fail, times=1)
    visit(page, port, "moves=a1")
    assert "moves=a1" in page.url
    assert "thinking" not in page.inner_text("#status")
    page.get_by_role("button", name="Try again").click(timeout=1000)
    assert moves(page) == ["a1", "b2"]
    expect(page.locator("#failure")).to_be_hidden()


def test_a_failed_analysis_leaves_no_old_figures_and_the_game_goes_on(page, port):
    visit(page, port, "analysis=1")
    expect(page.locator("#outlook")).to_have_text("Win chance for X", timeout=1000)
    expect(page.locator("#method")).to_contain_text("1,000 simulations")
    page.route("**/api/analysis", lambda request: request.abort())
    assert click(page, 0) == ["a1", "b2"]
    assert page.locator("#candidates td, #board .heat").count() == 0
    assert "%" not in page.inner_text("#chart-title")
    page.unroute("**/api/analysis")
    page.click("#retry")
    moves(page)
    shown = page.inner_text("#analysis"), page.inner_html("#chart")
    page.reload()
    moves(page)
    assert (page.inner_text("#analysis"), page.inner_html("#chart")) == shown


def test_changing_sides_plays_no_move_for_the_person(page, port):
    visit(page, port, "moves=a1+b2")
    page.get_by_label("X: player").select_option(index=1)
    assert moves(page) == ["a1", "b2"]
    page.get_by_label("O: player").select_option("You")
    assert len(moves(page)) == 3


@pytest.mark.parametrize(
    ("first", "played"),
    [("#analyse", ["a1", "c1"]), ("#swap", ["a1", "c1"]), ("[data-cell='1']", ["a1", "b1"])],
)
def test_a_click_counts_unless_the_board_is_out_of_date(page, port, first, played):
    visit(page, port, "p1=you&moves=a1")
    # In one script, so that the server cannot answer between the two clicks.
    page.evaluate(
        """(selectors) => selectors.forEach((selector) =>
            document.querySelector(selector).dispatchEvent(new MouseEvent("click")))""",
        [first, "[data-cell='2']"],
    )
    assert moves(page) == played


def test_a_double_click_is_one_move_and_a_new_game_can_be_undone(page, tmp_path):
    if page.context.browser.browser_type.name == "firefox":
        pytest.skip("Playwright makes two single clicks there")
    with serving_untrained("connect4", tmp_path) as port:
        visit(page, port, "p1=you")
        page.dblclick("[data-cell='3']", delay=150)
        assert moves(page) == ["4"]
        page.click("#new")
        assert moves(page) == []
        page.keyboard.press("u")
        assert moves(page) == ["4"]
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page.click("#link")
        expect(page.locator("#link")).to_have_text("Link copied", timeout=2000)
        assert page.evaluate("navigator.clipboard.readText()") == page.url


def test_a_forced_capture_is_marked_and_a_chain_shows_as_it_is_made(page, tmp_path):
    with serving_untrained(str(EXAMPLES / "draughts.py"), tmp_path) as port:
        position = azero.Position(str(EXAMPLES / "draughts.py"))
        rng = Random(0)
        while not (len(position.legal) == 1 and position.legal[0].count("-") == 2):
            position = position.play(rng.choice(position.legal))
        played = visit(page, port, f"p1=you&moves={'+'.join(position.moves)}")
        start, middle, end = (8 * row + column for row, column in position.legal_values[0])
        assert page.locator("#board .movable").count() == 1
        own = position.state.board.ravel() * (1 - 2 * position.to_play) > 0
        click(page, next(cell for cell in range(64) if own[cell] and cell != start))
        expect(page.locator("#hint")).to_contain_text("That piece cannot move now", timeout=1000)
        click(page, start, middle, 0)  # the last is a stray tap
        disc = f"#board .piece[cx='{middle % 8 * 100 + 50}'][cy='{middle // 8 * 100 + 50}']"
        assert page.locator(disc).count() == 1
        assert click(page, end) == played + position.legal


def test_go_explains_a_ko_announces_a_pass_and_removes_dead_stones(page, tmp_path):
    with serving_untrained("go(7,0.5)", tmp_path) as port:
        ko = "B1+C1+A2+D2+B3+C3+C2+B2"
        played = visit(page, port, f"p1=you&moves={ko}")
        page.keyboard.press("Space")
        assert click(page, 37) == played
        expect(page.locator("#hint")).to_contain_text("ko rule", timeout=1000)
        walls = "+".join(f"D{row}+E{row}" for row in range(1, 8))
        page.goto("about:blank")
        visit(page, port, f"p1=you&moves={walls}+C5+B2+C6+pass")
        expect(page.locator("#status")).to_contain_text("White passed. Black to move", timeout=1000)
        before = page.evaluate("document.querySelector('#new').offsetTop")
        page.get_by_role("button", name="pass: ends the game").click()
        expect(page.locator("#status")).to_contain_text("Black won")
        expect(page.locator("#status")).to_contain_text("1 dead stone removed", timeout=1000)
        assert page.locator("#board .dead").count() == 1
        assert page.evaluate("document.querySelector('#new').offsetTop") == before


class Rolls(azero.Rules):
    """The first two seats share first place."""

    players, actions, max_moves = 3, 1, 3
    teams = 0, 1, 2

    def start(self):
        return 0

    def to_play(self, state):
        return state // 2 if state % 2 else azero.CHANCE

    def chance(self, state):
        return [("1,2", 0.5), ("2,1 %2C", 0.5)]

    def outcome_name(self, outcome):
        return outcome

    def legal(self, state):
        return [0]

    def play(self, state, move):
        return state + 1

    def result(self, state):
        return [1, 1, -1] if state == 6 else None

    def observe(self, state):
        return [state]


def test_rolls_are_named_and_survive_a_reload_and_first_place_is_shared(page, tmp_path):
    assert azero.Position(Rolls, "1,2 0,1,2,0").moves == ["1,2", "0", "1,2", "0"]
    with serving_untrained(f"{__name__}:Rolls", tmp_path) as port:
        (roll,) = visit(page, port, "seed=1")
        expect(page.locator("#status")).to_have_text(f"Chance gave {roll}. Your move", timeout=1000)
        page.locator("#choices button").click()
        played = moves(page)
        assert {"1,2", "2,1 %2C"} < set(played)
        expect(page.locator("#status")).to_have_text("You and O share first place", timeout=1000)
        page.reload()
        assert moves(page) == played


def test_swapping_seats_after_a_loss_is_no_win(page, port):
    visit(page, port, "moves=a1+b1+a2+b2")
    assert click(page, 2)[-1] == "b3"
    page.click("#swap")
    moves(page)
    expect(page.locator("#status")).to_have_text("O won", timeout=1000)


def test_a_link_of_another_game_is_kept(page, port):
    visit(page, port, link := "moves=4+4&game=connect4")
    page.click("#retry")
    moves(page)
    expect(page.locator("#failure")).to_contain_text("This game is of connect4", timeout=1000)
    assert page.url.endswith(link)
    with page.expect_navigation():
        page.click("#new")
    assert moves(page) == []


def test_two_models_play_different_games(page):
    with serving([Path("connect4")]) as port:
        games = set()
        for seed in range(3):
            page.goto("about:blank")
            page.goto(f"http://127.0.0.1:{port}/#p0=hard&p1=hard&seed={seed}")
            page.locator("#moves li").nth(5).wait_for()
            games.add(tuple(page.locator("#moves li").all_inner_texts()[:6]))
        page.goto("about:blank")
    assert len(games) > 1


class Markup(azero.Rules):
    name, actions, max_moves = "<img/src=x>", 2, 2

    def start(self):
        return 0

    def to_play(self, state):
        return state

    def legal(self, state):
        return [0, 1]

    def play(self, state, move):
        return 1 - state

    def result(self, state):
        return None

    def observe(self, state):
        return [state]

    def move_name(self, move):
        return ["<b>&amp;", "<i>#+%"][move]

    def draw(self, state):
        return "<script>document.write(1)</script>"


def test_a_game_with_no_grid_keeps_its_names_as_text(page, tmp_path):
    with serving_untrained(f"{__name__}:Markup", tmp_path) as port:
        visit(page, port, "analysis=1")
        assert page.locator("#choices button").all_inner_texts() == ["<b>&amp;", "<i>#+%"]
        page.locator("#choices button").last.click()
        played = moves(page)
        page.reload()
        assert moves(page) == played
        assert (played[0], page.inner_text("#game")) == ("<i>#+%", Markup.name)
        assert page.inner_text("#text") == Markup().draw(0)
        assert page.locator("main :is(b, i, img, script), h1 img").count() == 0


def test_a_path_goes_click_by_click_with_buttons_where_clicks_do_not_tell(page, tmp_path):
    def buttons():
        return page.locator("#choices button").all_inner_texts()

    with serving_untrained("tests.path_games:Runs", tmp_path) as port:
        visit(page, port)
        page.locator("select.player").nth(1).select_option("")
        assert (click(page, 0), buttons()) == ([], ["a1", "pass"])
        assert (click(page, 1), buttons()) == ([], ["a1-b1", "pass"])
        assert (click(page, 1), buttons()) == ([], ["a1", "pass"])  # takes back b1
        assert (click(page, 3, 4, 5), buttons()[:2]) == ([], ["a2-b2-c2-loud", "a2-b2-c2-quiet"])
        page.click("#choices button:has-text('quiet')")
        assert moves(page) == ["a2-b2-c2-quiet"]
        assert click(page, 1, 2)[1:] == ["b1-c1"]
        assert click(page, 0)[2:] == ["a1"]
        expect(page.locator("#status")).to_have_text("Red won")


def test_openspiel_quoridor_has_a_board_with_walls(page, tmp_path):
    with serving_untrained("openspiel:quoridor(board_size=5)", tmp_path) as port:
        visit(page, port)
        page.locator("select.player").nth(1).select_option("")
        assert moves(page) == []
        assert page.locator("#choices button").count() == 0
        played = click(page, 9, 22)  # the groove below a1, and the square c2
        assert page.locator("#board .piece.groove").count() == 3
    lines = str(azero.Position("openspiel:quoridor(board_size=5)", played)).splitlines()
    assert (lines[3].strip(), "@" in lines[4]) == ("---+---", True)
