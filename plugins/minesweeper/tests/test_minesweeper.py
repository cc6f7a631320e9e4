from random import Random

from feedhost.sdk import Rights
from feedhost.sdk.testing import ROOM, FakeHost


def begun():
    host = FakeHost(__file__)
    host.command("mines")
    host.command("dig e3")
    return host


def board(host):
    return host.module.Board(**host.plugin.state.get(f"game {ROOM}")["board"])


def names(cells):
    return " ".join(f"{'abcdefghij'[cell % 10]}{cell // 10 + 1}" for cell in cells)


def test_a_new_board_is_covered_and_says_how_to_play():
    heading, *rows = FakeHost(__file__).command("mines easy")
    assert heading.startswith("＋｜ＡＢＣＤＥＦＧＨ mines: 5") and "dig c3" in heading
    assert rows == [f"{number}｜＃＃＃＃＃＃＃＃" for number in "１２３４"]


def test_the_first_dig_opens_an_area_and_leaves_something_to_play():
    module = FakeHost(__file__).module
    for seed in range(10):
        for level in module.LEVELS.values():
            random, laid = Random(seed), module.Board(*level)
            first = random.randrange(laid.size)
            laid.lay(first, random)
            laid.dig(first)
            assert laid.around(first) <= set(laid.opened)
            assert not laid.lost and not laid.won


def test_a_board_that_ends_in_a_coin_toss_is_not_used():
    board = FakeHost(__file__).module.Board
    assert not board(2, 4, 1, mines=[3])._solvable(0)
    assert board(3, 5, 1, mines=[3])._solvable(0)


def test_the_board_survives_an_update():
    host = begun()
    before = host.command("mines")
    host.restart()
    assert host.command("mines") == before
    assert "．" in "".join(before)


def test_clearing_the_board_wins_and_scores():
    host = begun()
    laid = board(host)
    left = set(range(50)) - {*laid.mines, *laid.opened}
    assert "Cleared!" in host.command(f"dig {names(left)}", sender="bob")[0]
    [scores] = host.command("mines scores")
    assert f"alice {len(laid.opened)}" in scores and f"bob {len(left)}" in scores
    assert "no game" in host.command("dig a1")[0]


def test_a_mine_ends_the_game_and_shows_the_others():
    host = begun()
    heading, *rows = host.command(f"dig {names(board(host).mines)}", sender="bob")
    assert "bob hit a mine" in heading
    assert ("".join(rows).count("Ｘ"), "".join(rows).count("＊")) == (1, 8)


def test_a_flag_guards_its_cell_and_shows_only_its_row():
    host = begun()
    mine = names(board(host).mines[:1])
    heading, row = host.command(f"flag {mine}")
    assert "flags: 1" in heading and "！" in row
    assert host.command(f"dig {mine}") == ["nothing opened: that is flagged, or open already."]
    assert "flags: 0" in host.command(f"flag {mine}")[0]


def test_digging_a_satisfied_number_opens_its_neighbours():
    laid = FakeHost(__file__).module.Board(3, 3, 1, mines=[0], opened=[4])
    laid.dig(4)
    assert laid.opened == [4]
    laid.flag(0)
    laid.dig(4)
    assert laid.won


def test_cells_may_be_typed_in_several_ways_and_mistakes_change_nothing():
    host = FakeHost(__file__)
    host.command("mines")
    assert "flags: 3" in host.command("flag A1, 2b c3")[0]
    for text in ("", "k1", "a0", "a6", "d4 nonsense", "a"):
        assert host.command(f"flag {text}") == ["name cells by column and row, from A1 to J5."]
    assert board(host).flags == [0, 11, 22]


def test_a_bystander_cannot_wipe_a_game_and_rooms_have_their_own():
    host = begun()
    assert "under way" in host.command("mines hard", sender="eve")[0]
    assert "only its players" in host.command("mines stop", sender="eve")[0]
    assert "no game" in host.command("dig a1", room="test/#other")[0]
    assert "over" in host.command("mines stop", sender="eve", rights=Rights.OPERATOR)[0]
