"""The kinds of plugin. Each wraps a plain function, whose keyword arguments are its options."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args

import pandas as pd

from mmkit.data.conventions import Gender, listed
from mmkit.data.league import League
from mmkit.data.schema import TABLES, Table
from mmkit.errors import PluginError
from mmkit.tables.files import File

if TYPE_CHECKING:
    import optuna
    import pandas as pd
    from numpy.typing import ArrayLike


Kind = Literal["feature", "decontamination", "model", "postprocessing", "ensemble", "source"]
Target = Literal["win", "margin"]
Averages = Literal["log-odds", "chances"]


def names_a_file(option: str) -> bool:
    return option == "file" or option.endswith("_file")


@dataclass(frozen=True)
class Plugin:
    """What every kind of plugin takes.

    Parameters
    ----------
    name : str
        What recipes call it.
    function : callable
        Its keyword arguments are the plugin's options. Those called `file`, or ending in `_file`,
        name files, which an entry keeps.
    cache : bool, default False
        Keep its results between runs. That promises that they depend only on its arguments, its
        own package, and the files in its options and in `reads`.
    reads : path or list of path, optional
        Files that it opens without an option to name them. An entry keeps them, and a change to
        one renews cached results. A relative path starts from the working folder.

    Examples
    --------
    >>> table = Path(__file__).with_name("budgets.csv")
    >>> mmkit.Feature("budget", budget, reads=table, cache=True)
    """

    name: str
    function: Callable[..., Any]

    cache: bool = field(default=False, kw_only=True)
    reads: str | Path | Sequence[str | Path] = field(default=(), kw_only=True, compare=False)

    kind: ClassVar[Kind]
    given: ClassVar[int]
    """How many arguments mmkit passes before the options."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise PluginError(f"A plugin's first argument is its name, not {self.name!r}.")
        for key, choices in {"target": Target, "averages": Averages}.items():
            if hasattr(self, key) and getattr(self, key) not in get_args(choices):
                raise PluginError(f"The {key} of '{self.name}' must be one of {get_args(choices)}.")
        if not callable(self.function):
            raise PluginError(
                f"The plugin '{self.name}' needs a function, not a {type(self.function).__name__}."
            )
        if not all(isinstance(path, str | Path) for path in listed(self.reads)):
            raise PluginError(f"The `reads` of '{self.name}' must be a path or a list of paths.")

    @property
    def summary(self) -> str:
        return (self.function.__doc__ or "").strip().partition("\n")[0]


@dataclass(frozen=True)
class Feature(Plugin):
    """`function(snapshot)` returns numbers per team: a Series or DataFrame indexed by TeamID.

    An empty result says that the season lacks what the feature needs.
    """

    function: Callable[..., pd.Series[Any] | pd.DataFrame]
    ranges: Mapping[str, tuple[float, float]] = field(
        default_factory=dict, kw_only=True, compare=False
    )
    """Where a search looks for each option that a recipe may `tune`."""
    check: Callable[..., None] | None = field(default=None, kw_only=True)
    """`check(snapshot, **options)` sees the data's latest snapshot, and raises MmkitError if an option is wrong."""

    parts: Callable[..., pd.DataFrame] | None = field(default=None, kw_only=True)
    """`parts(snapshot, **options)` gives columns that add up to a feature of one number, for `explain` to show."""

    kind = "feature"
    given = 1


@dataclass(frozen=True)
class PairFeature(Feature):
    """`function(snapshot, pairs)` returns TeamA's numbers against TeamB, on the index of `pairs`.

    `pairs` has the columns Season, TeamA and TeamB, and holds every pair in both orders. In a regular season
    it holds one day's games of the coming week, and Home: 1 if TeamA hosts, -1 if TeamB does, or 0.
    """

    given = 2


@dataclass(frozen=True)
class Decontaminator(Plugin):
    """`function(table, seasons)` returns `table` with the post-season taken out of its numbers.

    `table` has Season, TeamID and numeric columns. `seasons` maps each of its seasons to a `FinishedSeason`.
    """

    function: Callable[..., pd.DataFrame]
    kind = "decontamination"
    given = 2


@dataclass(frozen=True)
class Model(Plugin):
    """`function(seed, **parameters)` returns a fresh scikit-learn estimator. Defaults are trial 0."""

    space: Callable[[optuna.Trial], dict[str, Any]] | None = None
    """Draws the parameters for one trial, named as in `function`."""
    target: Target = "win"
    """A classifier of wins, or a regressor of margins, which a normal curve turns into chances."""
    chance: Callable[[Any, Any], ArrayLike] | None = None
    """`chance(fitted, inputs)`, for a model with its own way from inputs to the chance of a win."""
    both_orders: bool = True
    """Train on each game twice, once from each side. Turn it off if the estimator counts its rows."""

    fit: Callable[[Any, Any], object] | None = field(default=None, kw_only=True)
    """`fit(estimator, training)`, for a model that needs a `Training`. It is then asked about DataFrames."""
    quick: bool = field(default=False, kw_only=True)
    """A fit takes a few milliseconds, less than sending it to a worker would."""
    lighter: Callable[[dict[str, Any]], dict[str, Any]] | None = field(default=None, kw_only=True)
    """`lighter(parameters)` returns cheaper values of some, which forecast alike, for cross-validation to use."""

    kind = "model"
    given = 1


@dataclass(frozen=True)
class Ensemble(Plugin):
    """`function(history, won)` returns a weight for each member, or a function from such a frame to chances.

    `history` has a column of out-of-fold chances for each member, with each game in both orders.
    """

    averages: Averages = "log-odds"
    """What the weights apply to."""

    kind = "ensemble"
    given = 2


@dataclass(frozen=True)
class Postprocessor(Plugin):
    """`function(forecasts, history, snapshot)` returns a new chance for each row of `forecasts`.

    Both frames have Season, TeamA, TeamB, Pred and the Margin that goes with it. `history` holds out-of-fold
    forecasts of earlier games, each in both orders, with Won and ActualMargin.
    """

    function: Callable[..., ArrayLike]
    calibrates: bool = False
    """It suits any season, so it is applied to `history` too before the next step fits on that."""

    kind = "postprocessing"
    given = 3


@dataclass(frozen=True)
class Source(Plugin):
    """`function(files, league)` returns, by the table's name, the rows that the files add to one gender's data.

    `league` holds what Kaggle and earlier sources gave, and its rows win wherever a table has a key.
    """

    function: Callable[..., Mapping[str, pd.DataFrame]]
    files: str | tuple[str, ...]
    """The names of its files, as patterns such as `travel*.csv`."""
    tables: Mapping[str, Table] = field(default_factory=dict, hash=False)
    """The tables that it brings, besides mmkit's own."""
    by_season: Mapping[str, Callable[[Sequence[File], League, int], pd.DataFrame]] = field(
        default_factory=dict, hash=False
    )
    """`read(files, league, season)` for each table that is too large to keep whole."""
    standalone: bool = False
    """It can give teams and games, so it is asked about a gender that has no data yet."""
    addresses: Callable[[Gender, int], Mapping[str, str]] | None = None
    """For `data download`: the name of each file of a season, and the address to fetch it from."""
    verify: Callable[[File], object] = lambda file: None
    """Raises an MmkitError if a file that was fetched is not fit to replace the last one."""
    write: Callable[[League], Iterable[tuple[str, bytes]]] | None = None
    """For `data simulate`: a league in this source's layout, as the name and content of each file."""
    _: KW_ONLY
    merge: Callable[[File, File], bytes] | None = None
    """`merge(old, new)` gives the content to keep when a fetched file differs from a sound earlier copy,
    so that what the new one has lost need not go. By default the new one is kept."""

    kind = "source"
    given = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, table in self.tables.items():
            if cause := _unfit(name, table):
                raise PluginError(
                    f"The source '{self.name}' cannot add the table '{name}': {cause}."
                )

    def claim(self, files: Iterable[File]) -> list[File]:
        patterns = [pattern.lower() for pattern in listed(self.files)]
        return [
            file
            for file in files
            if any(fnmatchcase(file.basename.lower(), each) for each in patterns)
        ]


def _unfit(name: str, table: Table) -> str | None:
    if name in TABLES:
        return "mmkit has a table of that name. To add rows to it, return them without declaring it"
    if not isinstance(table, Table):
        return "declare it as mmkit.Table(columns, dated=...)"
    undated = table.dated is None or (
        isinstance(table.dated, str) and table.dated not in table.columns
    )
    if undated or "Season" not in table.columns:
        return (
            "it cannot be cut at a day, so it could show a feature the future. It needs a Season column, and "
            "`dated` must be one of its columns of days, or the day by which a season's rows are all known"
        )
    return None
