import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_bracket import SMALL, by_seed, random_matrix, save, without

import mmkit
from mmkit.brackets.by_round import consistent, read_shares, seed_shares
from mmkit.brackets.tree import draw, marks, shares_of
from mmkit.contests.contest import Contest

ESPN_HEADER = ["R64", "R32", "S16", "E8", "F4", "NCG"]


@pytest.fixture(scope="module")
def bracket(simulated):
    return mmkit.bracket(by_seed(simulated, 2016), simulated)


def is_consistent(tree, picks):
    holder = dict(zip(tree.index, picks, strict=True)) | {
        name: p for p, name in enumerate(tree.places)
    }
    slots = [game.slot for game in tree.games]
    return all(
        np.all((holder[s.name] == holder[s.strong]) | (holder[s.name] == holder[s.weak]))
        for s in slots
    )


@given(st.integers(0, 10**6))
def test_drawn_rivals_match_the_shares(seed):
    shares = SMALL.by_place(SMALL.advancement(random_matrix(seed))[1:])
    picks = draw(SMALL, shares, 40_000, np.random.default_rng(seed))
    assert is_consistent(SMALL, picks)
    assert shares_of(SMALL, picks) == pytest.approx(shares, abs=0.012)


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
    shares, places = seed_shares(bracket.tree), bracket.tree.places
    assert shares[0, places.index("W05")] / shares[0, places.index("W12")] == pytest.approx(
        (12 / 5) ** 1.3
    )
    assert consistent(bracket, shares) == pytest.approx(shares, abs=1e-6)


@pytest.mark.parametrize("size", [4, 700])
def test_prizes_agree_with_ranking_each_pool(simulated, size):
    bracket = mmkit.bracket(
        by_seed(simulated, 2016), simulated, points=[0, 0, 0, 0.1, 0.2, 0.3]
    )  # many ties
    tree, random, payout = bracket.tree, np.random.default_rng(0), [70, 20, 10]
    contest = Contest(bracket, seed_shares(tree), size, np.array(payout, float))
    entries, played = (
        draw(tree, contest.shares, size, random),
        tree.simulate(bracket.matrix, 200, random),
    )
    scorers = contest.scorers(entries)
    wins, prizes = contest.winnings(scorers[:3], scorers[1:], marks(tree, played).T)[:, 0]
    for outcome, win, prize in zip(played.T, wins, prizes, strict=True):
        points = np.array([0, 0, 0, 1, 2, 3])[tree.rows] @ (entries == outcome[:, None])
        tied = np.sort(points)[::-1] == points[0]
        assert prize == pytest.approx(np.array(payout + [0] * (size - 3))[tied].mean())
        assert win == pytest.approx(tied[0] / tied.sum())
    assert 0 < wins.sum() < len(wins)


def test_chances_and_errors_agree_with_a_closed_form(simulated):
    """With only the title counting, k rivals share our champion with binomial chance."""
    pool = mmkit.pool(
        by_seed(simulated, 2016), simulated, entries=20, points=[0] * 5 + [1], effort=0.2
    )
    chance, share = pool.bracket.chances[-1], pool.shares[-1]
    nobody_right = chance * (1 - share) ** 19
    exact = (
        chance * (1 - (1 - share) ** 20) / (20 * share) + (nobody_right.sum() - nobody_right) / 20
    )
    for name, found in pool.prospects.items():
        assert found.win == pytest.approx(exact[pool.picks[name][-1]], abs=3.5 * found.win_error)
        assert found.win_error < 0.002
    assert exact[pool.picks["entry"][-1]] > 0.95 * exact.max()


def test_the_entry_beats_the_best_expected_score_and_ignores_results(simulated):
    forecast, blind = (
        by_seed(simulated, 2016),
        without(simulated, lambda table: table.Season == 2016),
    )
    pool, again = (
        mmkit.pool(forecast, data, entries=200, effort=0.2) for data in (simulated, blind)
    )
    entry, best = pool.prospects["entry"], pool.prospects["best"]
    assert entry.win - best.win > 3 * best.gap_error > 0
    assert is_consistent(pool.bracket.tree, pool.picks["entry"])
    assert (pool.picks["entry"] == again.picks["entry"]).all() and pool.prospects == again.prospects


@pytest.mark.parametrize("seed", range(8))
def test_the_entry_is_never_below_a_plain_bracket(simulated, monkeypatch, seed):
    """Not even if the search is fooled into changing one close pick."""

    def fooled(contest, *_):
        entry, game = contest.bracket.picks["best"].copy(), contest.tree.index["R1W8"]
        entry[game] = sum(side.start for side in contest.tree.games[game].sides) - entry[game]
        return entry

    monkeypatch.setattr("mmkit.contests.pool.search_picks", fooled)
    pool = mmkit.pool(by_seed(simulated, 2016), simulated, entries=10, effort=0.01, seed=seed)
    assert pool.prospects["entry"].win == max(found.win for found in pool.prospects.values())


def test_a_finished_tournament_is_an_even_split(simulated):
    pool = mmkit.pool(
        by_seed(simulated, 2016), simulated, entries=5, payout=[7, 3], after_round=6, effort=0.01
    )
    assert (pool.prospects["entry"].win, pool.prospects["entry"].prize) == pytest.approx((1 / 5, 2))


def test_the_command_with_76_teams_a_lock_and_a_payout(simulated, cli):
    team = simulated["men"].field(2027).seeds["X12a"]
    file = save(by_seed(simulated, 2027))
    options = ["--entries", 30, "--payout", "70,20,10", "--lock", f"{team}:4", "--effort", 0.05]
    found = json.loads(cli("pool", file, *options, "--json", "--report", "pool.html").stdout)
    assert found["simulated"] and "Expected prize" in Path("pool.html").read_text()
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
    def cells(shares):
        return [
            f"{bracket.tree.lines[place]}{bracket.label(place)}-{100 * shares[place]:.4f}%"
            for place in np.argsort(-shares)
        ]

    return pd.DataFrame(dict(zip(ESPN_HEADER, map(cells, bracket.chances), strict=True)))


@pytest.mark.parametrize(
    "write",
    [
        lambda b: plain_table(b).to_csv("shares.csv"),
        lambda b: (
            plain_table(b).drop(columns="Team").iloc[::-1, ::-1].to_csv("shares.csv", index=False)
        ),
        lambda b: (b.advancement.set_index("Team").iloc[:, 2:] * 100).to_csv(
            "shares.csv", sep=";", decimal=","
        ),
        lambda b: (
            b.advancement.set_index("Team").iloc[:, 2:].map("{:.4%}".format).to_csv("shares.csv")
        ),
        lambda b: espn_table(b).to_csv("shares.csv", sep="\t", encoding="utf-16"),
        lambda b: (
            espn_table(b).assign(F4=lambda t: t.F4.str.upper(), Note="seen").to_csv("shares.csv")
        ),
        lambda b: (
            espn_table(b).replace(r"^(16)\D+ / ", r"\1AB / ", regex=True).to_csv("shares.csv")
        ),
    ],
)
def test_shares_read_alike_however_they_are_laid_out(bracket, write):
    write(bracket)
    assert read_shares("shares.csv", bracket) == pytest.approx(bracket.chances, abs=1e-5)


def test_an_abbreviated_opening_game_is_found_by_its_seed_unless_two_fit(bracket):
    first, second = (bracket.label(bracket.tree.places.index(seed)) for seed in ("Y11", "Z11"))
    table = espn_table(bracket).replace(first, "AB / CD", regex=True)
    table.to_csv("shares.csv")
    assert read_shares("shares.csv", bracket) == pytest.approx(bracket.chances, abs=1e-5)
    table.replace(second, "EF / GH", regex=True).to_csv("shares.csv")
    with pytest.raises(mmkit.MmkitError, match=r"AB / CD.*--aliases"):
        read_shares("shares.csv", bracket)
    Path("aliases.csv").write_text(f"Alias,Team\nAB / CD,{first.split(' / ')[0]}\n")
    assert read_shares("shares.csv", bracket, "aliases.csv") == pytest.approx(
        bracket.chances, abs=1e-5
    )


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
def test_bad_shares_are_named(bracket, spoil, message):
    spoil(plain_table(bracket)).to_csv("shares.csv", index=False)
    with pytest.raises(mmkit.MmkitError, match=message):
        read_shares("shares.csv", bracket)
