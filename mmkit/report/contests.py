"""The pages and the JSON of a pool entry, a gamble and an outlook."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mmkit.data.field import STAGES
from mmkit.errors import some
from mmkit.report.brackets import (
    TITLES,
    conditions,
    drawing_section,
    heading,
    picks_by_stage,
    picks_json,
    tournament_json,
)
from mmkit.report.page import METRIC_NAMES, Grid, Page, Section, counted, in_words, percent

if TYPE_CHECKING:
    from mmkit.contests.competition import KaggleContest
    from mmkit.contests.gamble import Gamble
    from mmkit.contests.outlook import Outlook
    from mmkit.contests.pool import Pool

PLUS_OR_MINUS = "\u00b1"
UNBROKEN_SPACE = "\u00a0"
CHAMPIONS_SHOWN = 8

# The rows of a gamble's prospects, as columns. A phone shows the first three without scrolling.
ONE_ENTRY = {"gamble": "Gamble", "unchanged": "Your file", "trick": "Usual trick"}
TWO_ENTRIES = {
    "pair": "Both gambles",
    "unchanged": "Your file",
    "trick pair": "Trick both ways",
    "gamble": "First gamble",
    "second": "Second gamble",
    "trick": "Trick one way",
}
# What it means to win in each round, from the opening games on.
WINNING_A_ROUND = (
    "win its opening game",
    "win in the first round",
    *(f"reach the {stage}" for stage in STAGES[2:-1]),
    "win the title",
)
LARGE_BET = 0.05  # a change in a team's chance


def pool_page(pool: Pool) -> Page:
    """The entry, and its chances beside those of the plain brackets."""
    bracket = pool.bracket
    entry = pool.picks["entry"]
    decimals = _decimals(pool.prospects["entry"].win_error)
    sections = [
        drawing_section(bracket, entry, f"The entry, {heading(bracket)}"),
        Section("Chance of winning", [_pool_table(pool, decimals), *_pool_method(pool, decimals)]),
        Section("How far the entry takes each team", picks_by_stage(bracket, entry)),
        Section("Champions: the forecast and the rivals", [_champions(pool)]),
    ]
    title = f"{heading(bracket)} pool of {pool.contest.entries:,} entries"
    answer = " ".join([*_pool_answer(pool, decimals), *conditions(bracket)])
    return Page(title, answer, sections, pool.notes, partial(_pool_json, pool))


def _pool_json(pool: Pool) -> dict[str, object]:
    summary = {
        **tournament_json(pool.bracket),
        "entries": pool.contest.entries,
        "payout": pool.contest.prizes.tolist(),
        "rivals": pool.rivals,
        "simulations": pool.simulations,
    }
    for name, picks in pool.picks.items():
        summary[name] = asdict(pool.prospects[name]) | picks_json(pool.bracket, picks)
    return summary


def _decimals(error: float) -> int:
    """As many decimals of a percentage as will show its error."""
    if error > 0.001:
        return 1
    return 2 if error > 0.0001 else 3


def _pool_answer(pool: Pool, decimals: int) -> Iterator[str]:
    contest = pool.contest
    entry = pool.picks["entry"]
    ours = pool.prospects["entry"]
    best = pool.prospects["best"]
    yield f"Pick {pool.bracket.champion(entry)} as champion."

    error = f"{PLUS_OR_MINUS}{ours.win_error:.{decimals}%}"
    wins = f"wins {percent(ours.win, decimals)} ({error}) of such pools"
    if len(contest.prizes) > 1:
        paid = contest.prizes.sum()
        yield (
            f"By this forecast the entry expects a prize of {ours.prize:,.2f} out of the {paid:,g} "
            f"paid, where an average entry gets {paid / contest.entries:,.2f}. It {wins}."
        )
        plain = f"expects {best.prize:,.2f}"
    else:
        average = percent(1 / contest.entries, decimals)
        yield f"By this forecast the entry {wins}, where an average entry wins {average}."
        plain = f"wins {percent(best.win, decimals)}"

    if np.array_equal(entry, pool.picks["best"]):
        yield "It is simply the bracket with the highest expected score."
    else:
        yield f"The bracket with the highest expected score {plain}."


def _pool_table(pool: Pool, decimals: int) -> Grid:
    bracket = pool.bracket
    rows = []
    for name, picks in pool.picks.items():
        prospects = pool.prospects[name]
        row = {
            "Picks": TITLES[name],
            "Champion": bracket.champion(picks),
            "Wins the pool": prospects.win,
            "Give or take": prospects.win_error,
        }
        if pool.contest.prizes.tolist() != [1]:
            row["Expected prize"] = prospects.prize
            row["Prize, give or take"] = prospects.prize_error
        row["Expected points"] = bracket.expected(picks)
        if bracket.played:
            row["Points"] = bracket.earned(picks)
        rows.append(row)

    formats = {
        "Wins the pool": f".{decimals}%",
        "Give or take": f".{decimals}%",
        "Expected prize": ",.3f",
        "Prize, give or take": ",.3f",
        "Expected points": ",.1f",
        "Points": ",g",
    }
    return Grid(pd.DataFrame(rows), formats)


def _pool_method(pool: Pool, decimals: int) -> Iterator[str]:
    ours = pool.prospects["entry"]
    best = pool.prospects["best"]
    if len(pool.contest.prizes) > 1:
        error = f"{PLUS_OR_MINUS}{best.prize_gap_error:,.3f}"
        lead = f"{ours.prize - best.prize:+z,.3f} ({error}) in expected prize"
    else:
        error = f"{PLUS_OR_MINUS}{best.gap_error:.{decimals}%}"
        lead = f"{ours.win - best.win:+z.{decimals}%} ({error})"

    if best.gap_error:
        yield (
            "In the same tournaments, the entry leads the bracket with the highest expected score "
            f"by {lead}."
        )
    yield (
        f"From {pool.simulations:,} tournaments that the search never saw, give or take one "
        "standard error. Ties split the prize. The figures take the forecast and the rivals' "
        "shares as true."
    )
    yield f"Scoring: {pool.bracket.scoring}."


def _champions(pool: Pool) -> Grid:
    chances = pool.bracket.chances[-1]
    likeliest = np.argsort(-chances, kind="stable")[:CHAMPIONS_SHOWN]
    places = [place for place in likeliest.tolist() if chances[place] > 0]
    shares = {
        "Wins the title": chances[places],
        "Rivals who pick it": pool.contest.shares[-1, places],
    }
    table = pd.DataFrame({"Team": [pool.bracket.label(place) for place in places], **shares})
    return Grid(table, dict.fromkeys(shares, ".1%"), shade=list(shares))


def gamble_page(gamble: Gamble) -> Page:
    """The gamble's chances beside those of the unchanged file and the usual trick, and its bets."""
    sections = [
        Section("If your forecast is right", [_prospects(gamble, "forecast")]),
        Section("If the crowd is right", [_prospects(gamble, "crowd")]),
        *map(_bets, ["The bets", "The second entry's bets"], gamble.teams),
        Section("What these figures mean", list(_gamble_method(gamble))),
    ]
    title = f"{_title(gamble.contest)}: playing for {gamble.contest.aim}"
    answer = "\n".join(_gamble_answer(gamble))
    return Page(title, answer, sections, gamble.notes, partial(_gamble_json, gamble))


def _gamble_json(gamble: Gamble) -> dict[str, object]:
    return {
        "chance": gamble.chance,
        "honest_chance": gamble.honest_chance,
        **_terms_json(gamble.contest),
        "prospects": {right: table.to_dict("index") for right, table in gamble.prospects.items()},
        "simulations": gamble.simulations,
        "files": gamble.files,
        "report": gamble.report_file,
        "manifest": gamble.manifest_file,
        "upload": gamble.upload_commands,
        "warnings": gamble.warnings,
    }


def _gamble_answer(gamble: Gamble) -> Iterator[str]:
    contest = gamble.contest
    single = len(gamble.forecasts) == 1
    entry = "gamble" if single else "pair"
    trick = "trick" if single else "trick pair"
    figures = gamble.prospects["forecast"]
    ours = figures.chance
    crowds = gamble.prospects["crowd"].chance

    subject = "this one" if single else "this pair"
    yield (
        f"Among {_size(contest)} entries, {subject}'s chance of {contest.aim} is "
        f"{_chance(ours[entry])} if your forecast is right, and {_chance(crowds[entry])} if the "
        "crowd of other entries is."
    )
    how = "" if single else ", once each way,"
    yield (
        f"  Your file as it was has {_chance(ours['unchanged'])} and "
        f"{_chance(crowds['unchanged'])}. The usual trick of betting everything on one "
        f"toss-up{how} has {_chance(ours[trick])} and {_chance(crowds[trick])}."
    )
    better_if_right = [other for other in ("unchanged", trick) if ours[other] > ours[entry]]
    if any(crowds[entry] > crowds[other] for other in better_if_right):
        yield "It gives up some chance if you are right, to gain if you are not."

    subjects = ["It"] if single else ["The first", "The second"]
    yield from map(_bets_in_words, subjects, gamble.teams)

    scored = "it" if single else "the better of the two"
    yield (
        f"By your forecast {scored} typically finishes in place {figures.place[entry]:,}, against "
        f"{figures.place['unchanged']:,} for your file, and its expected "
        f"{METRIC_NAMES[contest.metric]} is {figures.score[entry]:.4f} against "
        f"{figures.score['unchanged']:.4f} (lower is better)."
    )


def _bets_in_words(subject: str, teams: pd.DataFrame) -> str:
    change = teams.Gamble - teams.Forecast
    backed = teams[change > LARGE_BET].head(4)
    opposed = teams[change < -LARGE_BET].tail(3)[::-1]

    bets = []
    for round_ in backed.Round.unique():
        names = backed.Team[backed.Round == round_].tolist()
        bets.append(f"on {in_words(names)} to {WINNING_A_ROUND[round_]}")
    if len(opposed):
        bets.append(f"against {in_words(opposed.Team.tolist())}")
    return f"{subject} bets {'; '.join(bets)}." if bets else f"{subject} makes no large bet."


def _prospects(gamble: Gamble, right: str) -> Grid:
    contest = gamble.contest
    columns = ONE_ENTRY if len(gamble.forecasts) == 1 else TWO_ENTRIES
    figures = gamble.prospects[right].reindex(list(columns))

    rows = {}
    for name, label in _chance_labels(contest).items():
        rows[label] = list(map(_chance, figures[name], figures[f"{name}_error"]))
    if _pays_money(contest):
        prizes = zip(figures.prize, figures.prize_error, strict=True)
        rows["Expected prize"] = [_prize(contest, mean, error) for mean, error in prizes]
    rows["Typical place"] = [f"{place:,}" for place in figures.place]
    rows["Expected score"] = [f"{score:.4f}" for score in figures.score]

    table = pd.DataFrame.from_dict(rows, orient="index", columns=list(columns.values()))
    return Grid(table.reset_index(names=""))


def _bets(title: str, teams: pd.DataFrame) -> Section:
    shown = pd.concat([teams.head(6), teams.tail(4)])
    bets = shown.Team + " to " + shown.Round.map(dict(enumerate(WINNING_A_ROUND)))
    chances = {"Your file": shown.Forecast, "Gamble": shown.Gamble}
    table = pd.DataFrame({"Chance for": bets, **chances})
    return Section(title, [Grid(table, dict.fromkeys(chances, ".0%"), shade=list(chances))])


def _gamble_method(gamble: Gamble) -> Iterator[str]:
    contest = gamble.contest
    games = contest.games
    team = games.names[games.winner[gamble.trick]]
    opponent = games.names[games.loser[gamble.trick]]
    yield (
        f"The usual trick sets the closest first-round game, {team} against {opponent}, to 0 or 1; "
        "its figures are the mean of the two. The crowd is the other entries' consensus. Expect "
        "the truth to lie between it and your forecast, as the search did."
    )
    yield (
        f"Each table comes from {gamble.simulations:,} simulated tournaments that the search never "
        f"saw. {PLUS_OR_MINUS} is one standard error, which leaves out any doubt about the model "
        "of rivals. The typical place is the median."
    )
    if _pays_money(contest):
        verb = "are assumed to be" if "prizes" in contest.assumed else "are"
        amounts = [f"{contest.currency}{amount:,.10g}" for amount in contest.prizes]
        yield f"The prizes {verb} {some(amounts, 8)}."


def outlook_page(outlook: Outlook) -> Page:
    """Where the entry is heading, and what the next games would do to that."""
    return Page(
        f"{_title(outlook.contest)}: the outlook",
        outlook_answer(outlook),
        outlook_sections(outlook),
        outlook.notes,
        partial(outlook_json, outlook),
    )


def outlook_json(outlook: Outlook) -> dict[str, object]:
    """An outlook's JSON, which a score's includes."""
    return {
        **_terms_json(outlook.contest),
        "played": outlook.played,
        "games": outlook.contest.games.count,
        "projected": outlook.projected,
        **outlook.prospects,
        "next_games": outlook.next_games.to_dict("records"),
    }


def outlook_answer(outlook: Outlook) -> str:
    """The projected score, the place and the chance of a prize, in two sentences."""
    contest = outlook.contest
    remaining = counted(contest.games.count - outlook.played, "game")
    low, high = outlook.likely
    return (
        f"{contest.games.title}, with {remaining} to go: if {outlook.truth or 'the crowd'} is "
        f"right about those, it is heading for a {METRIC_NAMES[contest.metric]} of "
        f"{outlook.projected:.4f} (probably {low:.3f} to {high:.3f}) and about place "
        f"{outlook.prospects['place']:,} of {_size(contest)}. Its chance of {contest.aim} is "
        f"{_chance(outlook.chance)}."
    )


def outlook_sections(outlook: Outlook) -> list[Section]:
    """The chances from here, and the next games if any are known."""
    figures = outlook.prospects
    rows = []
    for name, label in _chance_labels(outlook.contest).items():
        rows.append({"Finish": label, "Chance": _chance(figures[name], figures[f"{name}_error"])})

    crowd = "the crowd's forecast, since the file may be a gamble (--truth names another)"
    method = (
        f"From {outlook.simulations:,} simulations, give or take one standard error. "
        f"The remaining games follow {outlook.truth or crowd}."
    )
    title = f"{outlook.contest.games.title}: chances from here"
    sections = [Section(title, [Grid(pd.DataFrame(rows)), method])]
    if len(outlook.next_games):
        sections.append(_next_games(outlook))
    return sections


def _next_games(outlook: Outlook) -> Section:
    games = outlook.next_games
    chances = list(map(_chance, games.chance, games.chance_error))
    columns = {
        "If": games.winner + " beat " + games.loser,
        "Root for it": games.helps.map({True: "yes", False: ""}),
        "Final score": games.projected,
        f"Chance of {outlook.contest.aim}": chances,
        "The file says": games.forecast,
        "How likely": games.likelihood,
    }
    grid = Grid(pd.DataFrame(columns), {"The file says": ".0%", "How likely": ".0%"})
    note = (
        "A marked result lifts the entry against its rivals, even if its own score gets worse or "
        "the gain is too small to show. Where neither is marked, the simulations cannot tell."
    )
    return Section("The next games, those that matter most first", [grid, note])


def _terms_json(contest: KaggleContest) -> dict[str, object]:
    return {
        "season": contest.games.season,
        "genders": list(contest.games.genders),
        "metric": contest.metric,
        "entries": contest.entries,
        "known_rivals": len(contest.rivals.known),
        "aim": contest.aim,
        "assumed": contest.assumed,
        "places_paid": len(contest.prizes),
        "simulated": contest.games.simulated,
    }


def _title(contest: KaggleContest) -> str:
    games = contest.games
    return f"{games.title} (simulated)" if games.simulated else games.title


def _size(contest: KaggleContest) -> str:
    size = f"{contest.entries:,}"
    return f"an assumed {size}" if "size" in contest.assumed else size


def _pays_money(contest: KaggleContest) -> bool:
    """A medal, or a place that pays nothing, counts as a prize of 1."""
    return bool(contest.prizes[0] != 1)


def _chance_labels(contest: KaggleContest) -> dict[str, str]:
    """A label for each chance among the prospects, leaving out one that only repeats another."""
    labels = {"chance": "A prize"} if contest.aim == "a prize" else {}
    labels["first"] = "First place"
    for medal, last in contest.medals.items():
        labels[medal] = f"{medal.capitalize()} (top {last:,})"
    return labels


def _chance(value: float, error: float = 0) -> str:
    """The chance of a simulated event, which is not impossible for never having been seen."""
    if value in (0, 1):
        return f"about {value:.0%}"
    # One decimal would hide a small chance, or round its error to nothing.
    decimals = 2 if value < 0.01 or 0 < error < 0.0005 else 1
    if not error:
        return percent(value, decimals)
    return f"{percent(value, decimals)}{UNBROKEN_SPACE}{PLUS_OR_MINUS}{100 * error:.{decimals}f}"


def _prize(contest: KaggleContest, value: float, error: float) -> str:
    style = ",.0f" if contest.prizes[0] >= 1000 else ",.3f"
    return f"{contest.currency}{value:{style}}{UNBROKEN_SPACE}{PLUS_OR_MINUS}{error:{style}}"
