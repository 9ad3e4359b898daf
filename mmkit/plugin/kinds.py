"""The kinds of plugin. Each wraps a plain function, whose keyword arguments are its options."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args

from mmkit.data.conventions import Gender, listed
from mmkit.data.schema import TABLES, Table
from mmkit.errors import PluginError
from mmkit.plugin.estimators import Space, model_fields

if TYPE_CHECKING:
    import optuna
    import pandas as pd
    from numpy.typing import ArrayLike

    from mmkit.data.league import League
    from mmkit.tables.files import File

Kind = Literal["feature", "decontamination", "model", "postprocessing", "ensemble", "source"]
Target = Literal["win", "margin"]
Averages = Literal["log-odds", "chances"]


@dataclass(frozen=True)
class Plugin:
    """What every kind of plugin has."""

    name: str
    function: Callable[..., Any]
    cache: bool = field(default=False, kw_only=True)
    reads: str | Path | Sequence[str | Path] = field(default=(), kw_only=True, compare=False)

    kind: ClassVar[Kind]
    arguments_before_options: ClassVar[int]

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise PluginError(f"A plugin's first argument is its name, not {self.name!r}.")
        if not callable(self.function):
            found = type(self.function).__name__
            raise PluginError(f"The plugin '{self.name}' needs a function, not a {found}.")
        if not all(isinstance(path, str | Path) for path in listed(self.reads)):
            raise PluginError(f"The `reads` of '{self.name}' must be a path or a list of paths.")

    @property
    def key(self) -> tuple[str, str]:
        """Its kind and name, which no other plugin of a run may share."""
        return self.kind, self.name

    @property
    def summary(self) -> str:
        """The first line of its function's docstring."""
        first_line, _, _ = (self.function.__doc__ or "").strip().partition("\n")
        return first_line

    def _require_choice(self, key: str, choices: object) -> None:
        if getattr(self, key) not in get_args(choices):
            raise PluginError(f"The {key} of '{self.name}' must be one of {get_args(choices)}.")


@dataclass(frozen=True)
class Feature(Plugin):
    """Numbers about each team, from what was known on a day of a season.

    Parameters
    ----------
    name : str
        What recipes call it.
    function : callable
        `function(snapshot, **options)` returns a Series or DataFrame indexed by TeamID. An empty
        one says that the season lacks what the feature needs. Options called `file`, or ending in
        `_file`, name files, which an entry keeps.
    cache : bool, default False
        Keep its results between runs. That promises that they depend only on its arguments, its
        own package, and the files in its options and in `reads`.
    reads : path or list of path, optional
        Files that it opens without an option to name them. An entry keeps them, and a change to
        one renews cached results. A relative path starts from the working folder.
    label : str, optional
        What a report calls it among the reasons for a chance, such as "home court". Its name by
        default.
    ranges : dict of str to (float, float), optional
        Where a search looks for each option that a recipe may `tune`.
    check : callable, optional
        `check(snapshot, **options)` sees the data's latest snapshot, and raises MmkitError if an
        option is wrong.
    parts : callable, optional
        `parts(snapshot, **options)` gives columns that add up to a feature of one number, for
        reports to show under their own names. Its docstring is shown with them.

    Examples
    --------
    >>> def count_wins(snapshot):
    ...     # A team that is left out gets an estimate, so give the winless ones their 0.
    ...     return snapshot.games.WTeamID.value_counts().reindex(snapshot.teams, fill_value=0)
    >>> wins = mmkit.Feature("wins", count_wins)
    >>> run = mmkit.forecast(2016, mmkit.simulate(), gender="men", features="wins", plugins=wins)
    >>> run.features().columns.tolist()
    ['Team', 'wins']
    """

    function: Callable[..., pd.Series[Any] | pd.DataFrame]
    _: KW_ONLY
    label: str = ""
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict, compare=False)
    check: Callable[..., None] | None = None
    parts: Callable[..., pd.DataFrame] | None = None

    kind = "feature"
    arguments_before_options = 1


@dataclass(frozen=True)
class PairFeature(Feature):
    """Numbers about two teams that meet, such as who has home court.

    Parameters
    ----------
    name : str
        What recipes call it.
    function : callable
        `function(snapshot, pairs, **options)` returns TeamA's numbers against TeamB, on the index
        of `pairs`. That has Season, TeamA and TeamB, and holds every pair in both orders. In a
        regular season it holds one day's games of the coming week, and Home: 1 if TeamA hosts,
        -1 if TeamB does, or 0.
    cache, reads, label, ranges, check, parts : optional
        As for a `Feature`.
    """

    arguments_before_options = 2


@dataclass(frozen=True)
class Decontaminator(Plugin):
    """A way to take tournament results back out of outside ratings.

    Parameters
    ----------
    name : str
        What recipes call it.
    function : callable
        `function(table, seasons, **options)` returns `table` with the post-season taken out of
        its numbers. `table` has Season, TeamID and numeric columns. `seasons` maps each of its
        seasons to a `FinishedSeason`.
    cache, reads : optional
        As for a `Feature`.
    """

    function: Callable[..., pd.DataFrame]

    kind = "decontamination"
    arguments_before_options = 2


@dataclass(frozen=True)
class Model(Plugin):
    """An estimator of wins or of margins, and the space in which Optuna tunes it.

    Parameters
    ----------
    name : str
        What recipes call it.
    function : callable
        `function(seed, **parameters)` returns a fresh scikit-learn estimator. A search tries the
        parameters' defaults first. If the recipe has a `half_life`, the estimator's `fit` gets
        `sample_weight`; in a `Pipeline`, only the last step does.
    space : callable, optional
        `space(trial)` draws one Optuna trial's parameters, as a dict for `function`.
    target : {"win", "margin"}, default "win"
        A classifier of wins; or a regressor of margins, which a normal curve turns into chances.
        The curve's spread is that of a linear fit's residuals, since a flexible model's own would
        be too small.
    chance : callable, optional
        `chance(fitted, inputs)`, for a model with its own way from inputs to the chance of a win.
    both_orders : bool, default True
        Train on each game twice, once from each side. Turn it off if the estimator counts its rows.
    fit : callable, optional
        `fit(estimator, training)`, for a model that needs a `Training`. It is then asked about
        DataFrames, and not arrays.
    quick : bool, default False
        A fit takes a few milliseconds, which is less than sending it to a worker would.
    lighter : callable, optional
        `lighter(parameters)` returns cheaper values of some, which forecast alike, for
        cross-validation to use.
    cache, reads : optional
        As for a `Feature`.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> line = mmkit.Model("line", lambda seed: LinearRegression(), target="margin", quick=True)
    >>> run = mmkit.forecast(2016, mmkit.simulate(), gender="men", models="line", plugins=line)
    >>> run.estimator()
    LinearRegression()
    """

    space: Callable[[optuna.Trial], dict[str, Any]] | None = None
    target: Target = "win"
    chance: Callable[[Any, Any], ArrayLike] | None = None
    both_orders: bool = True
    _: KW_ONLY
    fit: Callable[[Any, Any], object] | None = None
    quick: bool = False
    lighter: Callable[[dict[str, Any]], dict[str, Any]] | None = None

    kind = "model"
    arguments_before_options = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_choice("target", Target)

    @classmethod
    def of(cls, estimator: Any, space: Space | None = None, name: str | None = None) -> Model:
        """Make a model of an estimator. `models=[estimator]` does this for you.

        A classifier learns wins, and a regressor margins. Each fit gets a fresh copy, with the
        recipe's seed and one thread unless the estimator sets its own.

        Parameters
        ----------
        estimator : estimator
            Any with scikit-learn's interface, such as a `Pipeline` or XGBoost's.
        space : dict or callable, optional
            Where to tune it. For each parameter: (low, high), a list of choices, or one of
            Optuna's distributions. Write (0.0, 1.0) for floats, since two integers give whole
            numbers. A range of floats that spans a factor of ten is searched on a log scale.
            Or else `space(trial)`, which returns a dict of parameters.
        name : str, optional
            That of its class by default.

        Returns
        -------
        Model

        Examples
        --------
        >>> from sklearn.linear_model import Ridge
        >>> model = mmkit.Model.of(Ridge(), space={"alpha": (0.1, 1000)})
        >>> model.name, model.target
        ('Ridge', 'margin')
        """
        return cls(name or type(estimator).__name__, **model_fields(estimator, space))


@dataclass(frozen=True)
class Ensemble(Plugin):
    """A way to combine several models' forecasts.

    Parameters
    ----------
    name : str
        What recipes call it.
    function : callable
        `function(history, won, **options)` returns a weight for each member, or a function from
        such a frame to chances. `history` has a column of out-of-fold chances for each member,
        with each game in both orders. An option called `metric` gets the recipe's.
    averages : {"log-odds", "chances"}, default "log-odds"
        What the weights apply to.
    cache, reads : optional
        As for a `Feature`.
    """

    averages: Averages = "log-odds"

    kind = "ensemble"
    arguments_before_options = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_choice("averages", Averages)


@dataclass(frozen=True)
class Postprocessor(Plugin):
    """A last change to the ensemble's forecasts.

    Parameters
    ----------
    name : str
        What recipes call it.
    function : callable
        `function(forecasts, history, snapshot, **options)` returns a new chance for each row of
        `forecasts`. Both frames have Season, TeamA, TeamB, Pred and the Margin that goes with it.
        `history` holds out-of-fold forecasts of earlier games, each in both orders, with Won and
        ActualMargin. Options called `metric`, `recipe_features` and `run_genders` get the recipe's
        metric, the names of its features, and the genders that are being forecast. A backtest of
        regular seasons uses the step only if it `calibrates`, and gives it one day's games at a
        time.
    calibrates : bool, default False
        It suits any season, so it is applied to `history` too before the next step fits on that.
    cache, reads, label : optional
        As for a `Feature`.
    """

    function: Callable[..., ArrayLike]
    calibrates: bool = False
    label: str = field(default="", kw_only=True)

    kind = "postprocessing"
    arguments_before_options = 3


@dataclass(frozen=True)
class Source(Plugin):
    """Tables that are found among the user's files, and added to the data.

    Parameters
    ----------
    name : str
        What `--source` calls it.
    function : callable
        `function(files, league)` returns, by the table's name, the rows that the files add to one
        gender's data. `league` holds what Kaggle and earlier sources gave, and its rows win
        wherever a table has a key.
    files : str or tuple of str
        The names of its files, as patterns such as `travel*.csv`.
    tables : dict of str to Table, optional
        The tables that it brings, besides mmkit's own.
    by_season : dict of str to callable, optional
        `read(files, league, season)` for each table that is too large to keep whole.
    standalone : bool, default False
        It can give teams and games, so it is asked about a gender that has no data yet.
    addresses : callable, optional
        For `data download`: `addresses(gender, season)` gives the name of each file, and the
        address to fetch it from.
    verify : callable, optional
        `verify(file)` raises MmkitError if a file that was fetched is not fit to replace the last.
    write : callable, optional
        For `data simulate`: `write(league)` gives the name and content of each file of a league
        in this source's layout.
    merge : callable, optional
        `merge(old, new)` gives the content to keep when a fetched file differs from a sound
        earlier copy, so that what the new one has lost need not go. By default the new one is kept.
    cache, reads : optional
        As for a `Feature`.
    """

    function: Callable[..., Mapping[str, pd.DataFrame]]
    files: str | tuple[str, ...]
    tables: Mapping[str, Table] = field(default_factory=dict, hash=False)
    by_season: Mapping[str, Callable[[Sequence[File], League, int], pd.DataFrame]] = field(
        default_factory=dict, hash=False
    )
    standalone: bool = False
    addresses: Callable[[Gender, int], Mapping[str, str]] | None = None
    verify: Callable[[File], object] = lambda file: None
    write: Callable[[League], Iterable[tuple[str, bytes]]] | None = None
    _: KW_ONLY
    merge: Callable[[File, File], bytes] | None = None

    kind = "source"
    arguments_before_options = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, table in self.tables.items():
            if cause := _why_unfit(name, table):
                raise PluginError(
                    f"The source '{self.name}' cannot add the table '{name}': {cause}."
                )

    def claim(self, files: Iterable[File]) -> list[File]:
        """Those of some files whose names say that they are this source's."""
        patterns = [pattern.lower() for pattern in listed(self.files)]

        def is_own(file: File) -> bool:
            return any(fnmatchcase(file.basename.lower(), pattern) for pattern in patterns)

        return list(filter(is_own, files))


def _why_unfit(name: str, table: Table) -> str | None:
    if name in TABLES:
        return "mmkit has a table of that name. To add rows to it, return them without declaring it"
    if not isinstance(table, Table):
        return "declare it as mmkit.Table(columns, dated=...)"
    lacks_its_days = isinstance(table.dated, str) and table.dated not in table.columns
    if table.dated is None or lacks_its_days or "Season" not in table.columns:
        return (
            "it cannot be cut at a day, so it could show a feature the future. It needs a Season "
            "column, and `dated` must be one of its columns of days, or the day by which a "
            "season's rows are all known"
        )
    return None


def names_a_file(option: str) -> bool:
    """Whether a plugin's option is a path, which its name alone decides."""
    return option == "file" or option.endswith("_file")


def files_among(options: Mapping[str, Any]) -> list[str]:
    """The paths that some options name."""
    paths = [value for option, value in options.items() if names_a_file(option)]
    return [str(path) for path in paths if isinstance(path, str | Path)]
