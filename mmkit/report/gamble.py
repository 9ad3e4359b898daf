"""The page and the JSON of a gamble."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from mmkit.data.field import STAGES
from mmkit.errors import some
from mmkit.report.contests import chance_labels, simulated_chance, size_of, terms_json
from mmkit.report.page import Grid, Page, Section
from mmkit.report.upload import NOTHING_REAL, Upload, upload_section
from mmkit.report.words import (
    METRIC_NAMES,
    PLUS_OR_MINUS,
    SCORE,
    UNBROKEN_SPACE,
    in_words,
    labelled,
    one_in,
)

if TYPE_CHECKING:
    from mmkit.contests.competition import KaggleContest
    from mmkit.contests.gamble import Gamble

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
NOT_ACCEPTED = "No Kaggle competition would accept these rows, so there is no upload command."


def gamble_page(gamble: Gamble) -> Page:
    """What to upload, its chance of a prize, its bets, and what those cost."""
    contest = gamble.contest
    sections = []
    if gamble.files:
        why_not = NOTHING_REAL if contest.games.simulated else NOT_ACCEPTED
        upload = upload_section(gamble.files, gamble_uploads(gamble), why_not)
        if not gamble.is_better:
            names = in_words([file.name for file in gamble.files])
            upload = replace(upload, title=f"To enter {names} all the same", folded=True)
        sections.append(upload)

    bets = ["The bets"]
    if len(gamble.forecasts) > 1:
        bets = ["The first entry's bets", "The second entry's bets"]
    sections += [
        *map(_bets, bets, gamble.teams),
        Section("What it costs", list(_cost(gamble))),
        Section("If your forecast is right", [_prospects(gamble, "forecast")], folded=True),
        Section("If the other entries are right", [_prospects(gamble, "crowd")], folded=True),
        Section("How the chances were worked out", list(_gamble_method(gamble)), folded=True),
    ]
    title = labelled(f"{contest.games.title}: playing for {contest.aim}", contest.games.simulated)
    answer = "\n".join(_answer(gamble))
    made = "from your submission." if gamble.files else None
    return Page(title, answer, sections, gamble.notes, partial(_gamble_json, gamble), made)


def gamble_uploads(gamble: Gamble) -> list[Upload]:
    """One for each of its files, if a competition would accept them."""
    if gamble.slug is None:
        return []
    files = zip(gamble.files, gamble.checksums, strict=True)
    return [Upload(file, gamble.slug, "gamble", checksum) for file, checksum in files]


def _gamble_json(gamble: Gamble) -> dict[str, object]:
    return {
        "chance": gamble.chance,
        "honest_chance": gamble.honest_chance,
        "is_better": gamble.is_better,
        **terms_json(gamble.contest),
        "prospects": {right: table.to_dict("index") for right, table in gamble.prospects.items()},
        "simulations": gamble.simulations,
        "files": gamble.files,
        "report": gamble.report_file,
        "manifest": gamble.manifest_file,
        "upload": gamble.upload_commands,
        "warnings": gamble.warnings,
    }


def _answer(gamble: Gamble) -> Iterator[str]:
    contest = gamble.contest
    single = len(gamble.forecasts) == 1
    entry = "gamble" if single else "pair"
    trick = "trick" if single else "trick pair"
    ours = gamble.prospects["forecast"].chance
    crowds = gamble.prospects["crowd"].chance

    def between(row: str) -> str:
        chances = (ours[row], crowds[row])
        low = simulated_chance(min(chances))
        high = simulated_chance(max(chances))
        return low if low == high else f"between {low} and {high}"

    subject = "this gamble" if single else "these two gambles"
    if not gamble.is_better:
        yield (
            f"Keep your honest file, {gamble.source}. The simulations show no clear gain from "
            f"{subject}, though a higher `--effort` may find one."
        )
    elif _wins_only_larger_prizes(gamble, entry):
        yield _larger_prizes(gamble, entry)
    yield f"With {subject}, your chance of {contest.aim} is {between(entry)}."
    yield (
        f"  Among {size_of(contest)} entries, it is {one_in(ours[entry])} if your forecast is "
        f"right, and {one_in(crowds[entry])} if the other entries are right."
    )
    how = "" if single else ", once each way,"
    yield (
        f"  With your file as it was, it is {between('unchanged')}. With the usual trick of "
        f"betting everything on one toss-up{how} it is {between(trick)}."
    )
    better_if_right = [other for other in ("unchanged", trick) if ours[other] > ours[entry]]
    if any(crowds[entry] > crowds[other] for other in better_if_right):
        yield "  The gamble gives up some chance if you are right, to gain if you are not."


def _wins_only_larger_prizes(gamble: Gamble, entry: str) -> bool:
    """Then the chances alone would make a good gamble look like a bad one."""
    figures = gamble.prospects["forecast"]
    is_no_likelier = figures.chance[entry] <= figures.chance["unchanged"]
    return bool(is_no_likelier and figures.prize[entry] > figures.prize["unchanged"])


def _larger_prizes(gamble: Gamble, entry: str) -> str:
    figures = gamble.prospects["forecast"]
    ours = _prize(gamble.contest, figures.prize[entry], figures.prize_error[entry])
    honest = _prize(gamble.contest, figures.prize["unchanged"], figures.prize_error["unchanged"])
    return (
        "If your forecast is right, gambling wins a prize no more often, but it wins larger ones. "
        f"Expect {ours}, against {honest} with your honest file, {gamble.source}."
    )


def _cost(gamble: Gamble) -> Iterator[str]:
    single = len(gamble.forecasts) == 1
    entry = "gamble" if single else "pair"
    figures = gamble.prospects["forecast"]
    subject = "the gamble" if single else "the better of the two"
    yield (
        f"Most bets lose. If your forecast is right, {subject} typically finishes in place "
        f"{figures.place[entry]:,}, against {figures.place['unchanged']:,} for your file."
    )
    yield (
        f"Expect a {METRIC_NAMES[gamble.contest.metric]} of {figures.score[entry]:{SCORE}} "
        f"against {figures.score['unchanged']:{SCORE}}. Lower is better."
    )


def _bets_in_words(teams: pd.DataFrame) -> str:
    change = teams.Gamble - teams.Forecast
    backed = teams[change > LARGE_BET].head(4)
    opposed = teams[change < -LARGE_BET].tail(3)[::-1]

    bets = []
    for round_ in backed.Round.unique():
        names = backed.Team[backed.Round == round_].tolist()
        bets.append(f"on {in_words(names)} to {WINNING_A_ROUND[round_]}")
    if len(opposed):
        bets.append(f"against {in_words(opposed.Team.tolist())}")
    return f"It bets {'; '.join(bets)}." if bets else "It makes no large bet."


def _prospects(gamble: Gamble, right: str) -> Grid:
    contest = gamble.contest
    columns = ONE_ENTRY if len(gamble.forecasts) == 1 else TWO_ENTRIES
    figures = gamble.prospects[right].reindex(list(columns))

    rows = {}
    for name, label in chance_labels(contest).items():
        rows[label] = list(map(simulated_chance, figures[name], figures[f"{name}_error"]))
    if _pays_money(contest):
        prizes = zip(figures.prize, figures.prize_error, strict=True)
        rows["Expected prize"] = [_prize(contest, mean, error) for mean, error in prizes]
    rows["Typical place"] = [f"{place:,}" for place in figures.place]
    rows["Expected score"] = [f"{score:{SCORE}}" for score in figures.score]

    table = pd.DataFrame.from_dict(rows, orient="index", columns=list(columns.values()))
    return Grid(table.reset_index(names=""))


def _bets(title: str, teams: pd.DataFrame) -> Section:
    shown = pd.concat([teams.head(6), teams.tail(4)])
    bets = shown.Team + " to " + shown.Round.map(dict(enumerate(WINNING_A_ROUND)))
    chances = {"Your file": shown.Forecast, "Gamble": shown.Gamble}
    table = pd.DataFrame({"Chance for": bets, **chances})
    grid = Grid(table, dict.fromkeys(chances, ".0%"), shade=list(chances), brief=0)
    return Section(title, [_bets_in_words(teams), grid])


def _gamble_method(gamble: Gamble) -> Iterator[str]:
    contest = gamble.contest
    games = contest.games
    team = games.names[games.winner[gamble.trick]]
    opponent = games.names[games.loser[gamble.trick]]
    yield (
        "Nobody knows whether your forecast is right or the other entries' common view. The truth "
        "probably lies between them, and the bets were chosen with that in mind."
    )
    yield (
        f"The usual trick calls the closest first-round game, {team} against {opponent}, certain "
        "for one side. Its figures are the mean of the two sides."
    )
    yield (
        f"Once the bets were chosen, we played {gamble.simulations:,} new tournaments for each "
        f"table. {PLUS_OR_MINUS} is how far another such run would typically differ. It leaves out "
        "any doubt about how your rivals play. Half of all finishes are above the typical place."
    )
    if _pays_money(contest):
        verb = "are assumed to be" if "prizes" in contest.assumed else "are"
        amounts = [f"{contest.currency}{amount:,.10g}" for amount in contest.prizes]
        yield f"The prizes {verb} {some(amounts, 8)}."


def _pays_money(contest: KaggleContest) -> bool:
    """A medal, or a place that pays nothing, counts as a prize of 1."""
    return bool(contest.prizes[0] != 1)


def _prize(contest: KaggleContest, value: float, error: float) -> str:
    style = ",.0f" if contest.prizes[0] >= 1000 else ",.3f"
    return f"{contest.currency}{value:{style}}{UNBROKEN_SPACE}{PLUS_OR_MINUS}{error:{style}}"
