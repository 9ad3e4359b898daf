"""The data from which a page's scripts draw a bracket's odds, any team's season and any game.

Every figure is worked out here, but for the odds after the reader's own picks. The scripts are in
templates/: leagues.js reads this, for bracket.js, season.js and game.js.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mmkit.brackets.bracket import Bracket
from mmkit.brackets.tree import PAIRINGS
from mmkit.data.calendar import date_of
from mmkit.data.field import REGIONAL_FINALS, SEMIFINALS, Field
from mmkit.data.forecast import Floats
from mmkit.data.league import League
from mmkit.report.words import capitalised, short_date, without_full_paths
from mmkit.tables.name_index import known_names

if TYPE_CHECKING:
    from mmkit.evaluation.reasons import HeadToHead
    from mmkit.evaluation.teams import RatedTeams

Data = dict[str, Any]

RATING = "A rating is the points by which a team would beat an average one on a neutral court."
ROUNDED = "The figures are rounded."
PLAYED_LIKE = (
    '"Played like" is the rating that one game suggests, given the opponent and the court.'
)
NOBODY_MISSING = "Nobody is known to be missing."
NO_NEWS = "This forecast has no news of players. An injury report can give it some."
DECIMALS = 7  # of points, so that rounding twice makes no difference


def bracket_data(bracket: Bracket) -> Data:
    """For a page of somebody's submission, which has chances but no ratings."""
    teams = bracket.advancement.index
    positions = bracket.tree.field.positions(teams)
    chances = bracket.forecast_matrix[np.ix_(positions, positions)]
    return {
        "teams": _named(bracket.league, teams.tolist()),
        "field": _field(bracket),
        "matchups": {"teams": teams.tolist(), "leads": _leads(chances)},
    }


def rated_data(rated: RatedTeams, games: HeadToHead, bracket: Bracket | None) -> Data:
    """For a page of mmkit's own forecast."""
    ids = rated.table.index.tolist()
    teams = _named(rated.league, ids)
    ranks = rated.table.Rank.tolist()
    ratings = _rounded(rated.table.Rating)
    parts = rated.labelled(rated.parts).loc[ids]
    parts_by_team = _rounded(parts)
    seasons = _seasons(rated)
    for place, team in enumerate(teams):
        team["rank"] = ranks[place]
        team["rating"] = ratings[place]
        team["rating_parts"] = parts_by_team[place]
        team["games"] = seasons[team["id"]]
        if news := rated.news.get(team["id"]):
            team["news"] = list(map(without_full_paths, news))

    days = range(rated.games.Day.min(), rated.games.Day.max() + 1)
    dates = {day: short_date(date_of(rated.snapshot, day)) for day in days}
    return {
        "teams": teams,
        "field": _field(bracket) if bracket else None,
        "matchups": _matchups(games),
        "dates": dates,
        "rating_parts": list(map(_label, parts.columns)),
        "about_rating": f"{RATING} {ROUNDED}",
        "about_parts": about_parts(rated),
        "played_like": PLAYED_LIKE,
        "no_news": no_news(rated),
    }


def about_parts(rated: RatedTeams) -> list[str]:
    """How the features that come in parts say that those are to be read."""
    docstrings = [inspect.getdoc(each.parts) for each in rated.features.values() if each.parts]
    return [" ".join(docstring.split()) for docstring in docstrings if docstring]


def no_news(rated: RatedTeams) -> str:
    """What to say of a team of which no plugin said who is missing."""
    return NOBODY_MISSING if rated.news else NO_NEWS


def _named(league: League, teams: Sequence[int]) -> list[Data]:
    known = known_names(league)
    names = league.names.to_dict()
    return [{"id": team, "name": names[team], **known[team]._asdict()} for team in teams]


def _seasons(rated: RatedTeams) -> dict[int, list[list[int]]]:
    """By TeamID, its games as columns: days, opponents' places, venues, both scores, and levels."""
    games = rated.games
    venues = games.Where.map({"home": 0, "away": 1, "neutral": 2})
    columns = [games.Day, games.Rank - 1, venues, games.Scored, games.Allowed, games.Level.round()]
    table = np.array(columns, int)
    rows_by_team: dict[Any, Any] = games.groupby("TeamID").indices
    return {team: table[:, rows_by_team.get(team, [])].tolist() for team in rated.table.index}


def _matchups(games: HeadToHead) -> Data:
    # Most margins are the gap between two ratings, so only what they add to that is written out.
    ratings = _rounded(games.parts.sum(axis=1))
    gaps = np.floor(10 * np.subtract.outer(ratings, ratings) + 0.5)  # as JavaScript rounds
    return {
        "teams": games.teams.tolist(),
        "is_forecast": games.is_forecast.tolist(),
        "leads": _leads(games.chances),
        "ratings": ratings,
        "beyond_ratings": _each_pair_once(10 * games.margins - gaps),
        "labels": list(map(_label, games.parts.columns)),
        "parts": _rounded(games.parts),
        "extras": {_label(name): _each_pair_once(10 * each) for name, each in games.extras.items()},
    }


def _leads(chances: Floats) -> list[list[int]]:
    """How far each chance is above even, in tenths of a per cent. A certainty gets one more."""
    leads = 1000 * (chances - 0.5)
    is_certain = np.abs(leads) > 500 - 1e-9
    return _each_pair_once(leads + np.sign(leads) * is_certain)


def _each_pair_once(matrix: Floats) -> list[list[int]]:
    """The lower triangle, rounded, with nothing for a row of zeros, to keep pages small."""
    whole = np.rint(matrix).astype(int)
    rows = []
    for number, row in enumerate(whole):
        against_earlier_teams = row[:number]
        rows.append(against_earlier_teams.tolist() if against_earlier_teams.any() else [])
    return rows


def _field(bracket: Bracket) -> Data:
    field = bracket.tree.field
    position = {team: number for number, team in enumerate(field.teams.tolist())}
    return {
        "teams": field.teams.tolist(),
        "seeds": field.labels.tolist(),
        "lines": field.lines.tolist(),
        "stages": bracket.stages,
        "matrix": bracket.forecast_matrix.round(6).tolist(),
        "draws": _draws(field),
        "given": {slot: position[team] for slot, team in bracket.given.items()},
        "out": [position[team] for team in bracket.out],
        "played": [[position[winner], position[loser]] for winner, loser in _played(bracket)],
        "last_pick": field.rounds if field.final_four_known else SEMIFINALS - 1,
        "rounds": bracket.tree.rounds.tolist(),
        "round_names": list(map(field.meeting_in_words, range(field.rounds + 1))),
    }


def _played(bracket: Bracket) -> Iterator[tuple[int, int]]:
    """The winner and the loser of each decided game whose teams are known, round by round."""
    field = bracket.tree.field
    holders = {**field.seeds, **bracket.results}
    for slot in field.slots:
        if {slot.name, slot.strong, slot.weak} <= holders.keys():
            winner = holders[slot.name]
            (loser,) = {holders[slot.strong], holders[slot.weak]} - {winner}
            yield winner, loser


def _draws(field: Field) -> list[list[Data]]:
    """The games in order; until it is known which regions meet, once for each way that they may."""
    games = [
        {"name": slot.name, "round": slot.round, "feeders": [slot.strong, slot.weak]}
        for slot in field.slots
    ]
    if field.final_four_known:
        return [games]

    *earlier, first, second, final = games
    draws = []
    for pairing in PAIRINGS:
        pairs = [
            [REGIONAL_FINALS[region], REGIONAL_FINALS[other]]
            for region, other in enumerate(pairing)
            if region < other
        ]
        semifinals = [first | {"feeders": pairs[0]}, second | {"feeders": pairs[1]}]
        draws.append([*earlier, *semifinals, final])
    return draws


def _rounded(points: pd.DataFrame | pd.Series[float]) -> Any:
    return points.to_numpy(float).round(DECIMALS).tolist()


def _label(name: str) -> str:
    return capitalised(without_full_paths(name))
