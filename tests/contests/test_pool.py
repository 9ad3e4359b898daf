import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forecasts import by_seed, save, without

import mmkit
from mmkit.brackets.by_round import consistent, read_shares, seed_shares
from mmkit.brackets.tree import draw, one_hot, shares_of
from mmkit.contests.pool import PoolContest

ESPN_HEADER = ["R64", "R32", "S16", "E8", "F4", "NCG"]


@pytest.fixture(scope="module")
def forecast(simulated):
    return by_seed(simulated, 2016)


@pytest.fixture(scope="module")
def bracket(forecast, simulated):
    return mmkit.bracket(forecast, simulated)


@pytest.mark.parametrize("season", [2017, 2018, 2019])
def test_drawn_rivals_match_espn(kaggle, real_data, season):
    bracket = mmkit.bracket(by_seed(kaggle, season), kaggle)
    published = read_shares(real_data / "field" / f"espn-picks-{season}.csv", bracket)
    picks = draw(bracket.tree, consistent(bracket, published), 100_000, np.random.default_rng(0))
    drawn = shares_of(bracket.tree, picks)
    for game in bracket.tree.games:
        own = published[game.row, game.places]
        assert drawn[game.row, game.places] == pytest.approx(own / own.sum(), abs=0.007)


def test_default_rivals_follow_seeds(bracket):
    shares = seed_shares(bracket.tree)
    first_round = dict(zip(bracket.tree.places, shares[0], strict=True))
    assert first_round["W05"] / first_round["W12"] == pytest.approx((12 / 5) ** 1.3)
    assert consistent(bracket, shares) == pytest.approx(shares, abs=1e-6)


@pytest.mark.parametrize("size", [4, 700])
def test_prizes_agree_with_ranking_each_pool(forecast, simulated, size):
    bracket = mmkit.bracket(forecast, simulated, points=[0, 0, 0, 0.1, 0.2, 0.3])  # many ties
    tree = bracket.tree
    random = np.random.default_rng(0)
    contest = PoolContest(size, np.array([70.0, 20, 10]), bracket, seed_shares(tree))
    entries = draw(tree, contest.shares, size, random)
    played = tree.simulate(bracket.matrix, 200, random)

    # The first entry is ours. Two more are ranked beside it, as in a run-off.
    points = contest.points(entries)
    placings = contest.rank(points[:3], points[1:], one_hot(tree, played).T)
    wins = placings.winnings(np.ones(1), 0)
    prizes = placings.winnings(contest.prizes, 0)

    prize_by_place = np.append(contest.prizes, np.zeros(size - 3))
    worth = np.array([0, 0, 0, 1, 2, 3])[tree.rows]
    for winners, win, prize in zip(played.T, wins, prizes, strict=True):
        scores = worth @ (entries == winners[:, None])
        tied_places = np.sort(scores)[::-1] == scores[0]
        assert prize == pytest.approx(prize_by_place[tied_places].mean())
        assert win == pytest.approx(tied_places[0] / tied_places.sum())
    assert 0 < wins.sum() < len(wins)


def test_chances_and_errors_agree_with_a_closed_form(forecast, simulated):
    """With only the title counting, k rivals share our champion with binomial chance."""
    pool = mmkit.pool(forecast, simulated, entries=20, points=[0] * 5 + [1], effort=0.2)
    chance = pool.bracket.chances[-1]
    share = pool.contest.shares[-1]
    if_we_are_right = (1 - (1 - share) ** 20) / (20 * share)
    no_rival_right = chance * (1 - share) ** 19
    nobody_right = no_rival_right.sum() - no_rival_right
    exact = chance * if_we_are_right + nobody_right / 20  # by our champion

    for name, found in pool.prospects.items():
        assert found.win == pytest.approx(exact[pool.picks[name][-1]], abs=3.5 * found.win_error)
        assert found.win_error < 0.002
    assert exact[pool.picks["entry"][-1]] > 0.95 * exact.max()


def test_the_entry_beats_the_best_expected_score(forecast, simulated):
    pool = mmkit.pool(forecast, simulated, entries=200, effort=0.2)
    best = pool.prospects["best"]
    assert pool.prospects["entry"].win - best.win > 3 * best.gap_error > 0

    # Each pick is one of the two that its game brings together.
    picked = pool.bracket.sheet(pool.picks["entry"]).set_index("Slot").Seed
    for game in pool.bracket.tree.games:
        sides = [picked.get(side, side) for side in (game.slot.strong, game.slot.weak)]
        assert picked[game.slot.name] in sides


def test_the_entry_ignores_results(forecast, simulated):
    blind = without(simulated, lambda table: table.Season == 2016)
    pool = mmkit.pool(forecast, simulated, entries=200, effort=0.05)
    again = mmkit.pool(forecast, blind, entries=200, effort=0.05)
    assert pool.picks["entry"].tolist() != pool.picks["best"].tolist()
    assert pool.picks["entry"].tolist() == again.picks["entry"].tolist()
    assert pool.prospects == again.prospects


@pytest.mark.parametrize("seed", range(8))
def test_the_entry_is_never_below_a_plain_bracket(forecast, simulated, monkeypatch, seed):
    """Not even if the search is fooled into changing one close pick."""

    def fooled(contest, *_):
        tree = contest.bracket.tree
        entry = contest.bracket.picks["best"].copy()
        game = tree.index["R1W8"]
        (entry[game],) = {side.start for side in tree.games[game].sides} - {entry[game]}
        return entry

    monkeypatch.setattr("mmkit.contests.pool.search_picks", fooled)
    pool = mmkit.pool(forecast, simulated, entries=10, effort=0.01, seed=seed)
    assert pool.prospects["entry"].win == max(found.win for found in pool.prospects.values())


def test_a_finished_tournament_is_an_even_split(forecast, simulated):
    pool = mmkit.pool(forecast, simulated, entries=5, payout=[7, 3], after_round=6, effort=0.01)
    assert pool.prospects["entry"].win == pytest.approx(1 / 5)
    assert pool.prospects["entry"].prize == pytest.approx(2)


def test_the_command_with_76_teams_a_lock_and_a_payout(simulated, cli):
    team = simulated["men"].field(2027).seeds["X12a"]
    file = save(by_seed(simulated, 2027))
    options = ["--entries", 30, "--payout", "70,20,10", "--lock", f"{team}:4", "--effort", 0.05]
    found = json.loads(cli("pool", file, *options, "--json", "--report", "pool.html").stdout)
    assert (found["entries"], found["payout"], found["simulated"]) == (30, [70, 20, 10], True)
    assert "Expected prize" in Path("pool.html").read_text()
    for name in ("entry", "best", "favourites"):
        assert sum(team in pick["team_ids"] for pick in found[name]["picks"]) >= 4
        assert 70 * found[name]["win"] < found[name]["prize"]


@pytest.mark.parametrize(
    "options",
    [
        {"entries": 1},
        {"entries": 10**9},
        {"payout": [1, 2]},
        {"payout": [0]},
        {"payout": [1] * 101},
    ],
)
def test_impossible_pools_are_refused(options):
    with pytest.raises(mmkit.MmkitError, match=r"entries|payout"):
        mmkit.pool("never read.csv", **options)


def plain_table(bracket):
    """A row for each team, in which a column is a stage reached."""
    return bracket.advancement.reset_index()


def espn_table(bracket):
    columns = {}
    for heading, shares in zip(ESPN_HEADER, bracket.chances, strict=True):
        columns[heading] = [
            f"{bracket.tree.lines[place]}{bracket.label(place)}-{100 * shares[place]:.4f}%"
            for place in np.argsort(-shares)
        ]
    return pd.DataFrame(columns)


def layouts(bracket):
    """The bracket's own chances as files of shares, by a description of each."""
    plain = plain_table(bracket)
    by_id_backwards = plain.drop(columns="Team").iloc[::-1, ::-1]
    by_name = plain.set_index("Team")[list(bracket.stages)]
    espn = espn_table(bracket)
    untidy = espn.assign(F4=espn.F4.str.upper(), Note="seen")
    abbreviated = espn.replace(r"^(16)\D+ / ", r"\1AB / ", regex=True)
    return {
        "plain": plain.to_csv().encode(),
        "by ID, backwards": by_id_backwards.to_csv(index=False).encode(),
        "decimal commas": (by_name * 100).to_csv(sep=";", decimal=",").encode(),
        "percent signs": by_name.map("{:.4%}".format).to_csv().encode(),
        "ESPN's, in UTF-16": espn.to_csv(sep="\t").encode("utf-16"),
        "ESPN's, with capitals and a note": untidy.to_csv().encode(),
        "ESPN's, with an abbreviation": abbreviated.to_csv().encode(),
    }


def test_shares_read_alike_however_they_are_laid_out(bracket):
    for number, (layout, content) in enumerate(layouts(bracket).items()):
        file = Path(f"shares-{number}.csv")
        file.write_bytes(content)
        assert read_shares(file, bracket) == pytest.approx(bracket.chances, abs=1e-5), layout


def test_an_abbreviated_opening_game_is_found_by_its_seed_unless_two_fit(bracket):
    expected = pytest.approx(bracket.chances, abs=1e-5)
    first = bracket.label(bracket.tree.places.index("Y11"))
    second = bracket.label(bracket.tree.places.index("Z11"))
    table = espn_table(bracket).replace(first, "AB / CD", regex=True)
    table.to_csv("shares.csv")
    assert read_shares("shares.csv", bracket) == expected

    table.replace(second, "EF / GH", regex=True).to_csv("shares.csv")
    with pytest.raises(mmkit.MmkitError, match=r"AB / CD.*--aliases"):
        read_shares("shares.csv", bracket)

    Path("aliases.csv").write_text(f"Alias,Team\nAB / CD,{first.split(' / ')[0]}\n")
    assert read_shares("shares.csv", bracket, "aliases.csv") == expected


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.iloc[1:], "has no shares for"),
        (lambda table: pd.concat([table, table.head(1)]), "more than one row"),
        (lambda table: table.assign(Team=["Nowhere", *table.Team[1:]]), "'Nowhere'"),
        (lambda table: table.drop(columns="Elite 8"), "one column for round 3"),
        (lambda table: table.assign(Team=table.Team.to_numpy()[::-1]), "add up to"),
        (
            lambda table: table.assign(Final=["lots", *table.Final[1:]]),
            "row 2: Final is not a number",
        ),
    ],
)
def test_bad_shares_are_named(forecast, simulated, bracket, spoil, message):
    spoil(plain_table(bracket)).to_csv("shares.csv", index=False)
    with pytest.raises(mmkit.MmkitError, match=message):
        mmkit.pool(forecast, simulated, shares="shares.csv")
