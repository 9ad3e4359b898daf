"""Kaggle's 2024 format: a portfolio of brackets, whose shares are its forecasts for each round."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.brackets.bracket import build_bracket
from mmkit.brackets.results import known_results
from mmkit.brackets.tree import Picks, Tree, draw, shares_of
from mmkit.data.conventions import GENDERS, Gender, Seasons, parse_seasons
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import Floats, Forecast
from mmkit.data.league import League
from mmkit.data.metrics import seed_benchmark
from mmkit.errors import MmkitError
from mmkit.kaggle.competitions import FINAL_SCORES, competition
from mmkit.kaggle.submissions import PORTFOLIO_COLUMNS
from mmkit.loading.load import Data, load_data
from mmkit.notes import Result, noted, notice
from mmkit.tables.files import TableSource
from mmkit.tables.reader import read_sheet
from mmkit.tables.sheet import Sheet

LETTERS: dict[Gender, str] = {"men": "M", "women": "W"}
BRACKETS = 1_000  # a 2 MB file, in which rounding costs under 0.000001 of Brier score
PORTFOLIO_SEASON = 2024
MAX_BRACKETS = 100_000  # Kaggle's limit for each gender
NO_PICK = -1
GAPS_NAMED = 5  # in a message about missing picks


def deal(forecast: Forecast, data: Dataset, season: int, seed: int = 0) -> dict[Gender, Picks]:
    """Brackets whose shares are the forecast's exact chances of advancing, but for rounding."""
    random = np.random.default_rng(seed)
    portfolio = {}
    for gender in forecast.genders:
        bracket = build_bracket(forecast, data[gender], season)
        portfolio[gender] = draw(bracket.tree, bracket.chances, BRACKETS, random, evenly=True)
    return portfolio


def portfolio_csv(forecast: Forecast, data: Dataset, season: int, seed: int = 0) -> str:
    """The text of the submission, with a row for each pick of each bracket."""
    rows = []
    for gender, picks in deal(forecast, data, season, seed).items():
        tree = Tree(data[gender].require_field(season))
        order = tree.printed()
        slots = [tree.games[game].slot.name for game in order]
        for number, places in enumerate(picks[order].T.tolist(), 1):
            for slot, place in zip(slots, places, strict=True):
                rows.append(f"{LETTERS[gender]},{number},{slot},{tree.places[place]}")

    header = ",".join(["RowId", *PORTFOLIO_COLUMNS])
    return header + "\n" + "".join(f"{number},{row}\n" for number, row in enumerate(rows))


@dataclass(frozen=True)
class PortfolioScore(Result):
    """What `score_portfolio` returns.

    Attributes
    ----------
    season : int
        The season whose results it was scored on.
    brier : float
        Kaggle's score, which is the mean of `by_gender`. Lower is better.
    by_gender : dict of str to float
        The Brier score of each gender's brackets, over every team and round.
    by_seeds : float
        What Kaggle's seed benchmark would score.
    brackets : dict of str to int
        How many brackets each gender has.
    simulated : bool
        Whether the results are those of a simulated league.
    """

    season: int
    brier: float
    by_gender: dict[Gender, float]
    by_seeds: float
    brackets: dict[Gender, int]
    simulated: bool

    @property
    def winner(self) -> float | None:
        """The best score on Kaggle, if this portfolio could have been entered there."""
        if self.simulated or len(self.by_gender) < len(GENDERS):
            return None
        if competition(self.season).format != "brackets":
            return None
        return FINAL_SCORES[self.season].by_place["winner"]


class _ManifestSeasons(msgspec.Struct):
    """All that is needed of an entry's manifest. Every format has it."""

    seasons: tuple[int]


@noted
def score_portfolio(
    file: TableSource, data: Data = None, season: Seasons | None = None
) -> PortfolioScore:
    """Check that a portfolio's brackets are consistent, and score it as Kaggle did.

    The share of brackets that pick a team to win a round is its chance of doing so. The score is
    the mean squared error of those chances, over every gender, round and team.

    Parameters
    ----------
    file : path or DataFrame
        A table of Tournament, Bracket, Slot and Team, as in Kaggle's sample for 2024.
    data : path, Dataset or a list of them, optional
        Found in the usual places by default.
    season : int, optional
        A portfolio does not name its season. By default it is that of the `manifest.json` beside
        the file, or else 2024.

    Returns
    -------
    PortfolioScore
        Its `brier` is the score.

    Examples
    --------
    >>> data = mmkit.simulate()
    >>> entry = mmkit.submit(2024, data, gender="men", features="seed", out="entry")
    >>> mmkit.score_portfolio("entry/submission.csv", data).brackets
    {'men': 1000}
    """
    sheet = read_sheet(file, PORTFOLIO_COLUMNS)
    year = parse_seasons(season)[-1] if season else _season_of(Path(sheet.file))
    if sheet.cells.empty:
        raise MmkitError(f"{sheet.name} has a header but no brackets.")
    dataset = load_data(data)

    letters = list(LETTERS.values())
    tournaments = _positions(sheet, "Tournament", letters, "Tournament must be M or W")
    portfolio = {}
    for gender, letter in LETTERS.items():
        cells = sheet.cells[tournaments == letters.index(letter)]
        if len(cells):
            tree = Tree(dataset[gender].require_field(year))
            portfolio[gender] = _read_picks(replace(sheet, cells=cells), tree)
    return score_brackets(portfolio, dataset, year)


def score_brackets(portfolio: Mapping[Gender, Picks], data: Dataset, season: int) -> PortfolioScore:
    """Score each gender's brackets, which are known to be consistent."""
    by_gender = {}
    by_seeds = []
    for gender, picks in portfolio.items():
        tree = Tree(data[gender].require_field(season))
        outcome = shares_of(tree, _true_bracket(data[gender], season, tree))
        by_gender[gender] = float(np.mean((shares_of(tree, picks) - outcome) ** 2))
        by_seeds.append(np.mean((_shares_by_seed(tree) - outcome) ** 2))

    return PortfolioScore(
        season=season,
        brier=fmean(by_gender.values()),
        by_gender=by_gender,
        by_seeds=fmean(by_seeds),
        brackets={gender: picks.shape[1] for gender, picks in portfolio.items()},
        simulated=data.simulated,
    )


def _season_of(file: Path) -> int:
    """The season of the entry that a portfolio belongs to, or else the year that asked for one."""
    manifest = file.with_name("manifest.json")
    if not manifest.is_file():
        return PORTFOLIO_SEASON
    try:
        (season,) = msgspec.json.decode(manifest.read_bytes(), type=_ManifestSeasons).seasons
    except (msgspec.DecodeError, UnicodeDecodeError):
        notice(
            f"{manifest} does not give the portfolio's season, so it is taken to be "
            f"{PORTFOLIO_SEASON}. Name another with --season."
        )
        return PORTFOLIO_SEASON
    return season


def _true_bracket(league: League, season: int, tree: Tree) -> Picks:
    """The tournament as it was played, as a portfolio of one bracket."""
    winners = tree.winning_places(known_results(league, season))
    games = len(tree.games)
    if len(winners) < games:
        raise MmkitError(
            f"The portfolio is valid so far, but its score needs all {games} results of the "
            f"{league.gender}'s {season} tournament, and the data has {len(winners)}. "
            "Use a later edition."
        )
    picks = np.array([winners[game] for game in range(games)], np.uint8)
    return picks[:, None]  # as a portfolio of one bracket


def _shares_by_seed(tree: Tree) -> Floats:
    """Each place's chance of winning each round, by the seed benchmark."""
    seeds = tree.field.lines.to_numpy()
    chances = seed_benchmark(np.subtract.outer(seeds, seeds))
    # The first row is for the opening games, which nobody picks.
    advancement = tree.advancement(chances)[1:]
    return tree.by_place(advancement)


def _read_picks(sheet: Sheet, tree: Tree) -> Picks:
    """One gender's rows as the place picked in each game (a row) by each bracket (a column)."""
    slots = list(tree.index)
    games = _positions(sheet, "Slot", slots, "Slot must be a game from R1W1 to R6CH")
    places = _positions(
        sheet, "Team", tree.places, "Team must be a seed such as W01, with no a or b"
    )
    brackets, labels = sheet.integers("Bracket").factorize()
    if len(labels) > MAX_BRACKETS:
        raise MmkitError(
            f"{sheet.name} has {len(labels):,} brackets; Kaggle's limit is {MAX_BRACKETS:,}."
        )

    # One number for each bracket and game is quicker to match than the pair.
    repeated = pd.Index(brackets * len(slots) + games).duplicated()
    _refuse(sheet, repeated, "the bracket repeats this slot", "Slot")

    picks = np.full((len(slots), len(labels)), NO_PICK, np.int16)
    picks[games, brackets] = places
    _refuse_gaps(sheet, picks, slots, list(labels))

    possible = _possible_picks(picks, tree)[games, brackets]
    cause = "the bracket's earlier picks do not bring this team to this slot"
    _refuse(sheet, ~possible, cause, "Team")
    return picks.astype(np.uint8)


def _positions(sheet: Sheet, column: str, known: list[str], cause: str) -> NDArray[np.intp]:
    """Each cell's position in `known`. A cell that is not there is refused, for this `cause`."""
    # There may be millions of cells, but few distinct ones, so only those are cleaned.
    codes, distinct = sheet.cells[column].factorize(use_na_sentinel=False)
    cleaned = pd.Index([str(cell).strip().upper() for cell in distinct])
    positions = pd.Index(known).get_indexer(cleaned)[codes]
    _refuse(sheet, positions < 0, cause, column)
    return np.asarray(positions)


def _refuse(sheet: Sheet, bad: NDArray[np.bool_], cause: str, column: str) -> None:
    sheet.refuse(pd.Series(bad, sheet.cells.index), cause, column)


def _refuse_gaps(
    sheet: Sheet, picks: NDArray[np.int16], slots: list[str], labels: list[object]
) -> None:
    gaps = np.argwhere(picks.T == NO_PICK)
    if len(gaps) == 0:
        return
    named = [f"{slots[game]} in bracket {labels[bracket]}" for bracket, game in gaps[:GAPS_NAMED]]
    more = " and more" if len(gaps) > GAPS_NAMED else ""
    raise MmkitError(
        f"{sheet.name} lacks {', '.join(named)}{more}. Each bracket needs all {len(slots)} slots."
    )


def _possible_picks(picks: NDArray[np.int16], tree: Tree) -> NDArray[np.bool_]:
    """Whether each pick is one of the two places that its own bracket brings to that game."""

    def coming_from(name: str) -> NDArray[np.int16] | int:
        """Each bracket's winner of an earlier game, or in the first round a seed's own place."""
        if name in tree.index:
            return np.asarray(picks[tree.index[name]])
        return tree.places.index(name)

    possible = np.empty(picks.shape, bool)
    for number, game in enumerate(tree.games):
        picked_strong = picks[number] == coming_from(game.slot.strong)
        picked_weak = picks[number] == coming_from(game.slot.weak)
        possible[number] = picked_strong | picked_weak
    return possible
