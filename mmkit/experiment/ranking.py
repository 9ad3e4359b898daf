"""Rank, compare, annotate and delete recorded experiments. Nothing here fits a model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from mmkit.cache import digest
from mmkit.data.conventions import OneOrMore, listed
from mmkit.errors import MmkitError, some, unknown
from mmkit.experiment.comparison import Comparison
from mmkit.experiment.records import (
    GAME,
    REGULAR_GAME,
    Experiment,
    Games,
    Tried,
    add_note,
    checked_note,
    ideas_tried,
    read_experiment,
    remove,
)
from mmkit.forecasting.ensembles import side_by_side
from mmkit.notes import Result, noted, notice, warn
from mmkit.recipes.kept import short_checksum
from mmkit.recipes.recorded import experiment_ids, find_id
from mmkit.recipes.writing import written_recipe

Order = Literal["difference", "score", "time", "name"]
Named = OneOrMore[str | Experiment]

COLUMNS = [
    *("id", "name", "note", "features", "models", "time", "data"),
    *("scored_on", "games", "metric", "score"),
    *("difference", "low", "high", "verdict", "like_with_like", "is_default", "tried"),
]
LONGEST_CODE = 160  # characters


@dataclass(frozen=True)
class Experiments(Result):
    """What `experiments` returns.

    Attributes
    ----------
    table : DataFrame
        A row for each experiment: its id, name, note, features, models and time, and a hash of its
        data; the games that it was scored_on, their number, the metric and its score; and its
        difference from `default`, with an interval from low to high, a verdict, and how many ideas
        those allow for (tried). Only scores with the same scored_on can be compared. A difference
        is like_with_like if `default` was held to the seasons that the experiment learnt from.
        The games with the most experiments come first.
    records : list of Experiment
        In the same order. Each has its `recipe` and its `forecasts`.
    named : bool
        Whether they were asked for by ID.
    search : str
        The words that they all match.
    comparison : Comparison or None
        If any were named: their forecasts of the games that they share, by ID.
    changes : DataFrame
        If several were named: a row for each key or file in which they differ, and a column for
        each ID.
    """

    table: pd.DataFrame
    records: list[Experiment] = field(repr=False)
    named: bool = False
    search: str = ""
    comparison: Comparison | None = field(default=None, repr=False)
    changes: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)


@noted
def experiments(ids: Named = (), *, search: str = "", sort: Order = "difference") -> Experiments:
    """Rank the recipes that have been backtested in the working folder; or show or compare some.

    Verdicts allow for every idea that was tried on any of the same games. A damaged record is left
    out, with a warning.

    Parameters
    ----------
    ids : str or list of str, optional
        One to show, or several to compare with the first. The start of an ID is enough, and so
        is a name that only one experiment has.
    search : str, optional
        Rank only those that have all of these words in their ID, name, notes, recipe or games.
    sort : {"difference", "score", "time", "name"}, default "difference"
        The order among experiments on the same games. The difference from `default` is what
        verdicts go by, so the best comes first. By that or by score, the suspect ones come last.

    Returns
    -------
    Experiments
        Its `table` is a DataFrame.

    Examples
    --------
    >>> data = mmkit.simulate()
    >>> tried = mmkit.backtest(2016, data, gender="men", add_features="seed", note="do seeds help?")
    >>> mmkit.experiments(search="seeds").table[["name", "games", "verdict"]]
            name  games       verdict
    0  with seed     63  within noise
    """
    if sort not in get_args(Order):
        raise unknown("order", str(sort), get_args(Order))
    if named := _ids(ids):
        if search:
            raise MmkitError("Name some experiments, or search for them, but not both.")
        return _side_by_side([read_experiment(id) for id in named])

    everything = list(_readable())
    words = search.casefold().split()
    found = [each for each in everything if _matches(each, words)]
    ranked = _in_order(found, sort)

    for games in _distinct_games(ranked):
        _check(games)
    table = table_of(_with_ideas_tried(ranked))
    return Experiments(table, ranked, search=search)


def annotate_experiments(ids: Named, note: str) -> list[Experiment]:
    """Give experiments a note. Their earlier notes are kept, and can still be searched for.

    Parameters
    ----------
    ids : str or list of str
        As for `experiments`.
    note : str
        An empty one deletes all of their notes.

    Returns
    -------
    list of Experiment
    """
    note = checked_note(note)
    return [add_note(id, note) for id in _required(ids)]


def delete_experiments(ids: Named) -> list[str]:
    """Delete experiments, with their copies of files. They still count as ideas that were tried.

    Entries and other experiments that were made from them have copies of their own.

    Parameters
    ----------
    ids : str or list of str
        As for `experiments`.

    Returns
    -------
    list of str
        Their whole IDs.
    """
    found = _required(ids)
    for id in found:
        remove(id)
    return found


def table_of(judged: Sequence[tuple[Experiment, Tried]]) -> pd.DataFrame:
    """The rows of a ranking. Each experiment comes with the ideas that its verdict allows for."""
    rows = []
    for experiment, tried in judged:
        gender = experiment.games.genders[0]
        recipe = experiment.recipe
        row = {
            "id": experiment.id,
            "name": experiment.name,
            "note": experiment.note,
            "features": ", ".join(step.title for step in recipe.features_of(gender)),
            "models": ", ".join(model.title for model in recipe[gender].models),
            "time": experiment.time,
            "scored_on": _scored_on(experiment),
            "games": experiment.games.count,
            "metric": experiment.metric,
            "score": experiment.score,
            "data": short_checksum(digest(experiment.data_fingerprints)),
            "like_with_like": experiment.like_with_like,
            "is_default": experiment.is_default,
            "tried": tried.ideas,
        }
        rows.append(row | _against_default(experiment, tried))
    return pd.DataFrame(rows, columns=COLUMNS)


def _against_default(experiment: Experiment, tried: Tried) -> dict[str, object]:
    gap = experiment.gap
    if gap is None:
        return {"difference": np.nan, "low": np.nan, "high": np.nan, "verdict": "untested"}

    margin = gap.margin(tried.independent)
    is_suspect = bool(experiment.suspect) and gap.difference < 0
    return {
        "difference": gap.difference,
        "low": gap.difference - margin,
        "high": gap.difference + margin,
        "verdict": gap.verdict(margin, is_suspect, is_recipe=not experiment.is_default),
    }


def _scored_on(experiment: Experiment) -> str:
    """Equal only where scores can be compared. Two editions may differ in a few games."""
    words = [str(experiment.games)]
    if experiment.metric != "brier":
        words.append("log loss")
    if experiment.leave_one_out:
        words.append("LEAVE-ONE-SEASON-OUT")
    return f"{', '.join(words)} [{experiment.games.id[:6]}]"


def _readable() -> Iterator[Experiment]:
    for id in experiment_ids():
        try:
            yield read_experiment(id)
        except MmkitError as error:
            warn(f"{id} is left out. {error} Run its backtest again, or delete it.")


def _distinct_games(records: list[Experiment]) -> list[Games]:
    return list({experiment.games.id: experiment.games for experiment in records}.values())


def _with_ideas_tried(records: list[Experiment]) -> list[tuple[Experiment, Tried]]:
    tried = ideas_tried(_distinct_games(records))
    return [(experiment, tried[experiment.games.id]) for experiment in records]


def _check(games: Games) -> None:
    try:
        games.read()
    except MmkitError as error:
        warn(str(error))


def _matches(experiment: Experiment, words: list[str]) -> bool:
    if not words:
        return True
    about = [experiment.id, experiment.name, *experiment.notes, str(experiment.games)]
    about += [experiment.commit or "", str(written_recipe(experiment.recipe))]
    text = " ".join(about).casefold()
    return all(word in text for word in words)


def merit(experiment: Experiment) -> tuple[bool, float, bool]:
    """Among experiments on the same games, it is lowest for the best that can be trusted."""
    difference = np.inf
    if gap := experiment.gap:
        difference = 0 if gap.unchanged else gap.difference
    return experiment.suspect is not None, difference, not experiment.is_default


def _in_order(found: list[Experiment], sort: Order) -> list[Experiment]:
    """Grouped by their games. The largest group is first, and of equal ones the latest."""
    groups: dict[str, list[Experiment]] = {}
    for experiment in sorted(found, key=lambda each: each.time, reverse=True):
        groups.setdefault(_scored_on(experiment), []).append(experiment)

    def place(experiment: Experiment) -> Any:
        if sort == "difference":
            return merit(experiment)
        if sort == "score":
            return experiment.suspect is not None, experiment.score, not experiment.is_default
        return experiment.name.casefold() if sort == "name" else 0  # they are in order of time

    largest_first = sorted(groups.values(), key=len, reverse=True)
    # A search may leave a group with nothing but suspects, which must not head the ranking.
    trusted_first = sorted(largest_first, key=lambda group: all(each.suspect for each in group))
    return [experiment for group in trusted_first for experiment in sorted(group, key=place)]


def _required(ids: Named) -> list[str]:
    found = _ids(ids)
    if not found:
        raise MmkitError("Name an experiment by its ID. `mmkit experiments` lists them.")
    return found


def _ids(ids: Named) -> list[str]:
    """The whole IDs that a user means, each once."""
    texts = [each.id if isinstance(each, Experiment) else str(each) for each in listed(ids)]
    return list(dict.fromkeys(find_id(text) or _id_of_name(text) for text in texts))


def _id_of_name(name: str) -> str:
    everything = list(_readable())
    matches = [experiment.id for experiment in everything if experiment.name == name]
    if not matches:
        raise unknown("experiment", name, {experiment.name for experiment in everything})
    if len(matches) > 1:
        raise MmkitError(f"Several experiments are called '{name}': {some(matches)}. Give an ID.")
    return matches[0]


def _side_by_side(records: list[Experiment]) -> Experiments:
    judged = _with_ideas_tried(records)
    games, forecasts = _on_common_games(records)
    comparison = Comparison(
        games,
        forecasts,
        records[0].metric,
        recipes=list(forecasts.columns),
        suspects={each.id: each.suspect for each in records if each.suspect},
        # They were picked from a ranking, so the same luck is at work.
        tried=max(tried.independent for _, tried in judged),
    )
    table = table_of(judged)
    if len(records) == 1:
        return Experiments(table, records, named=True, comparison=comparison)

    for experiment in records:
        if experiment.leave_one_out:
            warn(f"{experiment.id} also learnt from later seasons, which no real entry could do.")
        if experiment.like_with_like:
            notice(
                f"{experiment.id} learnt from fewer seasons, for lack of a feature. Here it counts "
                "as it is; in the ranking, `default` is held to the same seasons."
            )
    return Experiments(table, records, True, comparison=comparison, changes=_changes(records))


def _on_common_games(records: list[Experiment]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The games that all of them forecast, and a column of chances for each."""
    columns = REGULAR_GAME if all(each.games.regular for each in records) else GAME
    shared, chances = side_by_side({each.id: each.forecasts for each in records}, columns)
    if chances.isna().any(axis=None) or len({each.games.regular for each in records}) > 1:
        games = "; ".join(f"{each.id} has the {each.games}" for each in records)
        raise MmkitError(
            f"These experiments have no games in common: {games}. To score them on the same ones, "
            "give each ID to `mmkit backtest` as a --recipe."
        )
    if any(each.games.count > len(shared) for each in records):
        notice(f"They are compared on the {len(shared):,} games that they all forecast.")
    return shared, chances


def _changes(records: list[Experiment]) -> pd.DataFrame:
    ids = [experiment.id for experiment in records]
    facts = pd.DataFrame(map(_facts, records), ids).fillna("").T
    changes = facts[facts.nunique(axis=1) > 1]
    return pd.concat([changes, _changed_code(records)])


def _changed_code(records: list[Experiment]) -> pd.DataFrame:
    """For each plugin file that they all have: the first lines that only some of them have."""
    codes = [_code(experiment) for experiment in records]
    rows = {}
    for name in sorted(set.intersection(*map(set, codes))):
        shared = set.intersection(*(set(code[name]) for code in codes))
        cells = []
        differs = False
        for code in codes:
            own_lines = [line for line in code[name] if line not in shared]
            cells.append(" | ".join(own_lines)[:LONGEST_CODE])
            differs |= bool(own_lines)
        if differs:
            rows[f"lines of {name}"] = cells
    return pd.DataFrame.from_dict(rows, "index", columns=[each.id for each in records])


def _code(experiment: Experiment) -> dict[str, list[str]]:
    """The lines of its copy of each Python file, by the file's name."""
    code = {}
    for copy in map(experiment.copy_of, experiment.inputs.files):
        if copy.suffix == ".py" and copy.is_file():
            lines = copy.read_text("utf-8", errors="replace").splitlines()
            code[copy.name] = [line.strip() for line in lines]
    return code


def _facts(experiment: Experiment) -> dict[str, str]:
    """All that decides its forecasts, in words."""
    written = written_recipe(experiment.recipe)
    written.pop("plugins", None)  # they are among its files, below
    facts: dict[str, str] = {}
    for key, value in written.items():
        if key in ("men", "women"):
            facts |= {f"{own} ({key})": _spelled_out(each) for own, each in value.items()}
        else:
            facts[key] = _spelled_out(value)

    for path, checksum in experiment.inputs.files.items():
        facts[f"version of {PurePath(path).name}"] = short_checksum(checksum)
    for package in experiment.installed:
        facts[f"version of {package.module}"] = short_checksum(package.code)
    facts["version of mmkit"] = experiment.version
    for gender, fingerprint in experiment.data_fingerprints.items():
        facts[f"{gender}'s data"] = short_checksum(fingerprint)
    return facts


def _spelled_out(value: object) -> str:
    """Such as "strength, elo(k=20)"."""
    if isinstance(value, list):
        return ", ".join(map(_spelled_out, value))
    if not isinstance(value, dict):
        return str(value)
    if "recipe" in value:  # its name leads to the rest
        value = {key: each for key, each in value.items() if key != "recipe"}
    options = [f"{key}={_spelled_out(each)}" for key, each in value.items() if key != "name"]
    name = str(value.get("name", ""))
    return f"{name}({'; '.join(options)})" if options else name
