"""The pages of a pool entry, a gamble and an outlook."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mmkit.contests.competition import Terms
from mmkit.contests.gamble import Gamble
from mmkit.contests.outlook import Outlook
from mmkit.contests.pool import Pool
from mmkit.data.field import STAGES
from mmkit.errors import some
from mmkit.report.brackets import TITLES, by_round, conditions, drawn, heading
from mmkit.report.page import METRIC_NAMES, Grid, Page, Section, counted, in_words, percent


def pool_page(pool: Pool) -> Page:
    bracket, entry, error = pool.bracket, pool.picks["entry"], pool.prospects["entry"].win_error
    decimals = 1 if error > 0.001 else 2 if error > 0.0001 else 3
    return Page(
        f"{heading(bracket)} pool of {pool.entries:,} entries",
        " ".join([*_pool_answer(pool, decimals), *conditions(bracket)]),
        [
            drawn(bracket, entry, f"The entry, {heading(bracket)}"),
            Section("Chance of winning", _comparison(pool, f".{decimals}%")),
            Section("How far the entry takes each team", by_round(bracket, entry)),
            Section("Champions: the forecast and the rivals", [_champions(pool)]),
        ],
        pool.notes,
    )


def _pool_answer(pool: Pool, decimals: int) -> Iterator[str]:
    entry, ours, best = pool.picks["entry"], pool.prospects["entry"], pool.prospects["best"]
    yield f"Pick {pool.bracket.label(entry[-1])} as champion."
    wins = f"wins {percent(ours.win, decimals)} (\u00b1{ours.win_error:.{decimals}%}) of such pools"
    if len(pool.payout) > 1:
        plain, paid = f"expects {best.prize:,.2f}", pool.payout.sum()
        yield (
            f"By this forecast the entry expects a prize of {ours.prize:,.2f} out of the {paid:,g} paid, where an "
            f"average entry gets {paid / pool.entries:,.2f}. It {wins}."
        )
    else:
        plain, even = f"wins {percent(best.win, decimals)}", percent(1 / pool.entries, decimals)
        yield f"By this forecast the entry {wins}, where an average entry wins {even}."
    if np.array_equal(entry, pool.picks["best"]):
        yield "It is simply the bracket with the highest expected score."
    else:
        yield f"The bracket with the highest expected score {plain}."


def _comparison(pool: Pool, style: str) -> list[str | Grid]:
    bracket, rows = pool.bracket, []
    for name, picks in pool.picks.items():
        prospects = pool.prospects[name]
        row: dict[str, object] = {"Picks": TITLES[name], "Champion": bracket.label(picks[-1])}
        row |= {"Wins the pool": prospects.win, "Give or take": prospects.win_error}
        if pool.payout.tolist() != [1]:
            row |= {"Expected prize": prospects.prize, "Prize, give or take": prospects.prize_error}
        row["Expected points"] = bracket.expected(picks)
        rows.append(row | ({"Points": bracket.earned(picks)} if bracket.played else {}))
    formats = {
        "Wins the pool": style,
        "Give or take": style,
        "Expected points": ",.1f",
        "Points": ",g",
    }
    prizes = dict.fromkeys(["Expected prize", "Prize, give or take"], ",.3f")
    parts: list[str | Grid] = [Grid(pd.DataFrame(rows), formats | prizes)]
    ours, best = pool.prospects["entry"], pool.prospects["best"]
    lead = f"{ours.win - best.win:+z{style}} (\u00b1{best.gap_error:{style}})"
    if len(pool.payout) > 1:
        lead = f"{ours.prize - best.prize:+z,.3f} (\u00b1{best.prize_gap_error:,.3f}) in expected prize"
    if best.gap_error:
        parts.append(
            f"In the same tournaments, the entry leads the bracket with the highest expected score by {lead}."
        )
    return [
        *parts,
        f"From {pool.simulations:,} tournaments that the search never saw, give or take one standard error. Ties "
        "split the prize. The figures take the forecast and the rivals' shares as true.",
        f"Scoring: {bracket.rules}.",
    ]


def _champions(pool: Pool) -> Grid:
    chances = pool.bracket.chances[-1]
    places = np.argsort(-chances, kind="stable")[: min(8, np.count_nonzero(chances))].tolist()
    table = pd.DataFrame(
        {
            "Team": map(pool.bracket.label, places),
            "Wins the title": chances[places],
            "Rivals who pick it": pool.shares[-1, places],
        }
    )
    shares = list(table.columns[1:])
    return Grid(table, dict.fromkeys(shares, ".1%"), shade=shares)


# A phone shows only the first three columns without scrolling.
ONE = {"gamble": "Gamble", "unchanged": "Your file", "trick": "Usual trick"}
TWO = {
    "pair": "Both gambles",
    "unchanged": "Your file",
    "trick pair": "Trick both ways",
    "gamble": "First gamble",
    "second": "Second gamble",
    "trick": "Trick one way",
}
FEATS = (
    "win its opening game",
    "win in the first round",
    *(f"reach the {stage}" for stage in STAGES[2:-1]),
    "win the title",
)
WORTH_A_WORD = 0.05  # a change in a team's chance


def gamble_page(gamble: Gamble) -> Page:
    sections = [
        Section("If your forecast is right", [_prospects(gamble, "forecast")]),
        Section("If the crowd is right", [_prospects(gamble, "crowd")]),
        *map(_bets, ["The bets", "The second entry's bets"], gamble.teams),
        Section("What these figures mean", list(_method(gamble))),
    ]
    heading = f"{title(gamble.terms)}: playing for {gamble.terms.aim}"
    return Page(heading, "\n".join(_gamble_answer(gamble)), sections, gamble.notes)


def _gamble_answer(gamble: Gamble) -> Iterator[str]:
    terms, ours, crowd = (
        gamble.terms,
        gamble.prospects["forecast"],
        gamble.prospects["crowd"].chance,
    )
    if len(gamble.forecasts) == 1:
        entry, trick, how, subject, names = "gamble", "trick", "", "this one", ["It"]
    else:
        entry, trick, how = "pair", "trick pair", ", once each way,"
        subject, names = "this pair", ["The first", "The second"]
    yield (
        f"Among {size(terms)} entries, {subject}'s chance of {terms.aim} is {chance(gamble.chance)} if your "
        f"forecast is right, and {chance(crowd[entry])} if the crowd of other entries is."
    )
    yield (
        f"  Your file as it was has {chance(gamble.honest_chance)} and {chance(crowd['unchanged'])}. The usual trick "
        f"of betting everything on one toss-up{how} has {chance(ours.chance[trick])} and {chance(crowd[trick])}."
    )
    if any(
        gamble.chance < ours.chance[other] and crowd[entry] > crowd[other]
        for other in ("unchanged", trick)
    ):
        yield "It gives up some chance if you are right, to gain if you are not."
    yield from map(_in_words, names, gamble.teams)
    scored = "it" if entry == "gamble" else "the better of the two"
    yield (
        f"By your forecast {scored} typically finishes in place {ours.place[entry]:,}, against "
        f"{ours.place['unchanged']:,} for your file, and its expected {METRIC_NAMES[terms.metric]} is "
        f"{ours.score[entry]:.4f} against {ours.score['unchanged']:.4f} (lower is better)."
    )


def title(terms: Terms) -> str:
    return (
        f"{terms.march.title} (simulated)"
        if terms.march.leagues[0].simulated
        else terms.march.title
    )


def size(terms: Terms) -> str:
    return f"an assumed {terms.entries:,}" if "size" in terms.assumed else f"{terms.entries:,}"


def chance(value: float, error: float = 0) -> str:
    """Of a simulated event, which is not impossible for never having been seen."""
    if value in (0, 1):
        return f"about {value:.0%}"
    decimals = 1 if value >= 0.01 and not 0 < error < 0.0005 else 2
    return percent(value, decimals) + (f"\u00a0\u00b1{100 * error:.{decimals}f}" if error else "")


def headings(terms: Terms) -> dict[str, str]:
    """For each chance in `Finishes.summary`, leaving out one that repeats the aim."""
    names = {"first": "First place"}
    names |= {medal: f"{medal.capitalize()} (top {last:,})" for medal, last in terms.medals.items()}
    return {"chance": "A prize"} | names if terms.aim == "a prize" else names


def _in_words(subject: str, teams: pd.DataFrame) -> str:
    change = teams.Gamble - teams.Forecast
    backed, opposed = (
        teams[change > WORTH_A_WORD].head(4),
        teams[change < -WORTH_A_WORD].tail(3)[::-1],
    )
    rounds = backed.groupby("Round", sort=False).Team.agg(list)
    bets = [f"on {in_words(rounds[number])} to {FEATS[number]}" for number in rounds.index]
    if len(opposed):
        bets.append(f"against {in_words(opposed.Team.tolist())}")
    return f"{subject} bets {'; '.join(bets)}." if bets else f"{subject} makes no large bet."


def _prospects(gamble: Gamble, right: str) -> Grid:
    terms, figures = gamble.terms, gamble.prospects[right]
    entries = ONE if len(gamble.forecasts) == 1 else TWO
    figures = figures.reindex(list(entries))
    rows = {
        heading: list(map(chance, figures[name], figures[f"{name}_error"]))
        for name, heading in headings(terms).items()
    }
    if terms.prizes[0] != 1:
        style = ",.0f" if terms.prizes[0] >= 1000 else ",.3f"
        prizes = zip(figures.prize, figures.prize_error, strict=True)
        rows["Expected prize"] = [
            f"{terms.currency}{mean:{style}}\u00a0\u00b1{error:{style}}" for mean, error in prizes
        ]
    rows["Typical place"] = [f"{place:,}" for place in figures.place]
    rows["Expected score"] = [f"{score:.4f}" for score in figures.score]
    return Grid(pd.DataFrame(rows, list(entries.values())).T.reset_index(names=""))


def _bets(heading: str, teams: pd.DataFrame) -> Section:
    shown = pd.concat([teams.head(6), teams.tail(4)])
    feats = [
        f"{team} to {FEATS[number]}" for team, number in zip(shown.Team, shown.Round, strict=True)
    ]
    chances = {"Your file": shown.Forecast, "Gamble": shown.Gamble}
    table = pd.DataFrame({"Chance for": feats, **chances})
    return Section(heading, [Grid(table, dict.fromkeys(chances, ".0%"), shade=[*chances])])


def _method(gamble: Gamble) -> Iterator[str]:
    terms, march = gamble.terms, gamble.terms.march
    one, other = march.names[march.winner[gamble.trick]], march.names[march.loser[gamble.trick]]
    yield (
        f"The usual trick sets the closest first-round game, {one} against {other}, to 0 or 1; its figures are the "
        "mean of the two. The crowd is the other entries' consensus. Expect the truth to lie between it and your "
        "forecast, as the search did."
    )
    yield (
        f"Each table comes from {gamble.simulations:,} simulated tournaments that the search never saw. \u00b1 is "
        "one standard error, which leaves out any doubt about the model of rivals. The typical place is the median."
    )
    if terms.prizes[0] != 1:
        amounts = some((f"{terms.currency}{amount:,.10g}" for amount in terms.prizes), 8)
        yield f"The prizes are {'assumed to be ' if 'prizes' in terms.assumed else ''}{amounts}."


def outlook_page(outlook: Outlook) -> Page:
    heading = f"{title(outlook.terms)}: the outlook"
    return Page(heading, outlook_answer(outlook), outlook_sections(outlook), outlook.notes)


def outlook_answer(outlook: Outlook) -> str:
    terms, (low, high) = outlook.terms, outlook.likely
    return (
        f"{terms.march.title}, with {counted(terms.march.games - outlook.played, 'game')} to go: if "
        f"{outlook.truth or 'the crowd'} is right about those, it is heading for a {METRIC_NAMES[terms.metric]} of "
        f"{outlook.projected:.4f} (probably {low:.3f} to {high:.3f}) and about place {outlook.prospects['place']:,} "
        f"of {size(terms)}. Its chance of {terms.aim} is {chance(outlook.chance)}."
    )


def outlook_sections(outlook: Outlook) -> list[Section]:
    terms, figures = outlook.terms, outlook.prospects
    rows = [
        (heading, chance(figures[name], figures[f"{name}_error"]))
        for name, heading in headings(terms).items()
    ]
    chances = Grid(pd.DataFrame(rows, columns=["Finish", "Chance"]))
    followed = (
        outlook.truth
        or "the crowd's forecast, since the file may be a gamble (--truth names another)"
    )
    method = (
        f"From {outlook.simulations:,} simulations, give or take one standard error. The remaining games follow "
        f"{followed}."
    )
    sections = [Section(f"{terms.march.title}: chances from here", [chances, method])]
    if len(outlook.next_games):
        sections.append(
            Section("The next games, those that matter most first", [_next_games(outlook)])
        )
    return sections


def _next_games(outlook: Outlook) -> Grid:
    games, aim = outlook.next_games, f"Chance of {outlook.terms.aim}"
    table = pd.DataFrame(
        {
            "If": games.winner + " beat " + games.loser,
            "Final score": games.projected,
            aim: [
                None if pd.isna(value) else chance(value, error)
                for value, error in zip(games.chance, games.chance_error, strict=True)
            ],
            "The file says": games.forecast,
            "How likely": games.likelihood,
        }
    )
    return Grid(table, dict.fromkeys(["The file says", "How likely"], ".0%"))
