"""What a recipe holds: the features, outside tables, models, ensemble and post-processing.

Each key is declared here and nowhere else. A field with a `Key` is a key in TOML, a keyword of
`forecast` and its kin, and an option on the command line, and the `Key` is the help of all three.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from pathlib import PurePath
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from msgspec import Meta, Struct, field
from msgspec.structs import force_setattr, replace

from mmkit.data.conventions import Gender
from mmkit.plugin.kinds import files_among

MOST_TRIALS = 100_000

Trials = Annotated[int, Meta(ge=0, le=MOST_TRIALS)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
Seed = Annotated[int, Meta(ge=0, lt=2**31)]
Metric = Literal["brier", "log_loss"]

TABLE_FEATURE = "from-table"
"""The plugin that makes a feature of a user's table."""


@dataclasses.dataclass(frozen=True)
class Key:
    """The help of a key, and how the command line writes it."""

    help: str
    default: object = None
    """For a key of `TrainingKeys`: its value if neither the model nor the recipe gives one."""
    option: str = ""
    """On the command line, if that is not the key's name with hyphens."""
    metavar: str | None = None

    # `declared_keys` fills these in from the field.
    name: str = ""
    type: Any = None


class _Stored(Struct, frozen=True, forbid_unknown_fields=True):
    """Manifests hold every field. So a default is what was meant before the field existed."""


class Step(_Stored, frozen=True):
    """A plugin and its options. The other fields are for features."""

    name: str
    options: dict[str, Any] = {}
    columns: list[str] = []
    """Keep only these."""
    tune: dict[str, tuple[float, float] | None] = {}
    """Options for the search to choose, each within its range or the plugin's."""
    add_to: str = ""
    """Add it to this other feature, in seasons that have it."""

    @property
    def files(self) -> list[str]:
        """The files that its options name."""
        return files_among(self.options)

    @property
    def title(self) -> str:
        """What lists of features call it. A user's table goes by its file's name."""
        if self.name == TABLE_FEATURE and self.files:
            return PurePath(self.files[0]).stem
        return self.name


class OutsideSpec(_Stored, frozen=True):
    """Somebody else's ratings, which models then use as a feature called `name`."""

    name: str
    files: Annotated[list[str], Meta(min_length=1)]
    columns: list[str] = []
    gender: Gender | None = "men"
    """None, which is what a recipe file gets, leaves it to the table. A run settles it first."""
    season: int | None = None
    aliases: str | None = None
    decontaminate: Step = field(default_factory=lambda: Step("replay"))

    def serves(self, gender: Gender) -> bool:
        """Whether it is this gender's, or may turn out to be."""
        return self.gender in (gender, None)


class TrainingKeys(_Stored, frozen=True, kw_only=True):
    """The keys that a recipe sets for all its models, and that a model may set for itself.

    None means "as the recipe has it", so each needs another `default`, such as 0 for "off".
    """

    pooled: Annotated[
        bool | None,
        Key("Train one model on men and women.", default=False),
    ] = None
    half_life: Annotated[
        Amount | None,
        Key("Halve a game's weight at this age, in seasons.", default=0, metavar="SEASONS"),
    ] = None
    train_on: Annotated[
        Literal["tournaments", "regular", "both"] | None,
        Key("The games that models learn from.", default="tournaments"),
    ] = None
    first_season: Annotated[
        int | None,
        Key("The earliest season to train on.", default=0, metavar="YEAR"),
    ] = None
    impute: Annotated[
        bool | None,
        Key("Estimate a feature in seasons that lack it, and learn from them too.", default=False),
    ] = None
    trials: Annotated[
        Trials | None,
        Key("Optuna trials for each model; 0 keeps its defaults.", default=8),
    ] = None


class SearchSpec(_Stored, frozen=True):
    """The search that chose a tuned model's parameters, for a backtest to run again."""

    trials: Trials
    metric: Metric
    seed: Seed = 0
    fixed: dict[str, Any] = {}
    """The parameters that it left alone."""
    fixed_through: int | None = None
    """The last season that those were chosen on, by an earlier search."""
    sampler: str = ""
    """The class of the user's own sampler, if it had one."""


class ModelSpec(TrainingKeys, frozen=True):
    """A member of the ensemble: a model plugin, another `recipe`, a submission `file` or `ratings`.

    Its `features` and training keys are the recipe's wherever they are None.
    """

    name: str
    label: str = ""
    params: dict[str, Any] = {}
    features: list[Step] | None = None
    inputs: Literal["differences", "both", "all"] = "differences"
    scale: Literal["raw", "season"] = "raw"
    tuned_through: int | None = None
    """The last season that `params` were chosen on; they may forecast only later ones."""
    search: SearchSpec | None = None
    weight: Amount | None = None
    recipe: Recipe | None = None
    file: str | None = None
    ratings: OutsideSpec | None = None

    @property
    def title(self) -> str:
        """What reports and messages call it."""
        return self.label or self.name

    @property
    def learns(self) -> bool:
        """Whether it is a model plugin, which takes the recipe's features and training keys."""
        return not (self.borrowed or self.recipe)

    @property
    def borrowed(self) -> bool:
        """Whether it is somebody else's forecast."""
        return bool(self.file or self.ratings)

    @property
    def files(self) -> list[str]:
        """The files that its parameters name."""
        return files_among(self.params)

    @property
    def tuned_options(self) -> list[str]:
        """The options of its features that the search chooses, such as "elo.k"."""
        return [f"{step.name}.{option}" for step in self.features or [] for option in step.tune]

    def untuned_for(self, season: int) -> ModelSpec:
        """If it was tuned on this season or a later one, the model with its search to run again."""
        if not self.search or (self.tuned_through or 0) < season:
            return self
        search = self.search
        return replace(
            self, params=search.fixed, trials=search.trials, tuned_through=search.fixed_through
        )

    def with_options(self, params: Mapping[str, Any]) -> ModelSpec:
        """The model, with its features' tuned options taken from `params`."""
        steps = []
        for step in self.features or []:
            options = dict(step.options)
            for option in step.tune:
                if f"{step.name}.{option}" in params:
                    options[option] = params[f"{step.name}.{option}"]
            steps.append(replace(step, options=options))
        return replace(self, features=steps)


class Settings(TrainingKeys, frozen=True):
    """One gender's half of a recipe."""

    features: Annotated[
        list[Step],
        Key("All the features that models use.", option="--feature", metavar="NAME"),
    ] = []
    outside: Annotated[
        list[OutsideSpec],
        Key("Outside ratings to audit, repair and use as features.", metavar="FILE"),
    ] = []
    models: Annotated[
        list[ModelSpec],
        Key(
            "Models, the recipe's labels, experiments' IDs or submission files.",
            option="--model",
            metavar="NAME",
        ),
    ] = []
    ensemble: Annotated[
        Step | str,
        Key("How to combine the models.", metavar="NAME"),
    ] = "weights"
    post: Annotated[
        list[Step],
        Key("Post-processing steps, in order.", metavar="NAME"),
    ] = []
    # None, which is what a recipe file gets, stands for each year's competition's.
    metric: Annotated[
        Metric | None,
        Key("What tuning, ensembles and calibration minimise. That year's by default."),
    ] = "log_loss"

    def __post_init__(self) -> None:
        for key in TRAINING_KEYS.values():
            if getattr(self, key.name) is None:
                force_setattr(self, key.name, key.default)

    @property
    def ensemble_step(self) -> Step:
        """The ensemble, however it was written."""
        return Step(self.ensemble) if isinstance(self.ensemble, str) else self.ensemble

    def resolved(self, model: ModelSpec) -> ModelSpec:
        """The model, with these settings wherever it has none of its own."""
        inherited = {name: getattr(self, name) for name in TRAINING_KEYS}
        steps = [*self.features, *(Step(table.name) for table in self.outside)]
        inherited["features"] = distinct_steps(steps)
        unset = {name: value for name, value in inherited.items() if getattr(model, name) is None}
        return replace(model, **unset)


class Recipe(_Stored, frozen=True):
    """How to make a forecast. `load_recipe` reads one, and changes its keys.

    Attributes
    ----------
    name : str
        What reports and the entry's folder call it.
    men, women : Settings
        Each gender's keys, such as `features`, `models` and `half_life`.
    plugins : list of str
        Python files of plugins to load.
    seed : int
        The same inputs and seed give the same bytes.
    """

    name: str
    men: Settings
    women: Settings
    plugins: list[str] = []
    seed: Annotated[Seed, Key("The random seed.")] = 0

    def __getitem__(self, gender: Gender) -> Settings:
        """One gender's settings, without the other's outside tables and ratings."""
        settings = self.as_written(gender)
        own_tables = [table for table in settings.outside if table.serves(gender)]
        foreign = {table.name for table in settings.outside} - {table.name for table in own_tables}

        models = []
        for model in settings.models:
            if model.ratings and not model.ratings.serves(gender):
                continue
            if model.features:
                own_features = [step for step in model.features if step.name not in foreign]
                model = replace(model, features=own_features)
            models.append(model)
        return replace(settings, outside=own_tables, models=models)

    def to_toml(self) -> str:
        """Write it as a recipe file. Its paths start from the working folder.

        Returns
        -------
        str

        Examples
        --------
        >>> print(mmkit.load_recipe(features="elo", models="logistic", half_life=5).to_toml())
        features = [
            "elo",
        ]
        models = [
            "logistic",
        ]
        half_life = 5.0
        """
        from mmkit.recipes.writing import to_toml

        return to_toml(self)

    @property
    def inner_recipes(self) -> list[Recipe]:
        """Every recipe that is a member of its ensembles, or of theirs."""
        models = [*self.men.models, *self.women.models]
        members = [model.recipe for model in models if model.recipe]
        return [*members, *(inner for member in members for inner in member.inner_recipes)]

    @property
    def plugin_names(self) -> set[str]:
        """Those of its own features, models, ensembles and post-processing steps."""
        names = set()
        for settings in (self.men, self.women):
            names |= {step.name for step in [*settings.post, settings.ensemble_step]}
            for model in map(settings.resolved, settings.models):
                names |= {model.name, *(step.name for step in model.features or [])}
        return names

    def meaning(self, gender: Gender) -> list[object]:
        """What it does for a gender, in a form that is equal however the keys were written."""
        settings = self[gender]
        models = [settings.resolved(model) if model.learns else model for model in settings.models]
        return [models, settings.outside, settings.ensemble_step, settings.post, settings.metric]

    def as_written(self, gender: Gender) -> Settings:
        """One gender's settings, with any tables of the other gender that they list."""
        return self.men if gender == "men" else self.women

    def repeated_steps(self, gender: Gender) -> list[Step]:
        """Its post-processing steps with a file that a member of its ensemble has applied too."""

        def identity(step: Step) -> tuple[str, ...]:
            # An experiment may name its copy of the file.
            return step.name, *(PurePath(file).name for file in step.files)

        inner = {identity(step) for member in self.inner_recipes for step in member[gender].post}
        return [step for step in self[gender].post if step.files and identity(step) in inner]

    def features_of(self, gender: Gender) -> list[Step]:
        """The features that any of one gender's models use, each once."""
        settings = self[gender]
        steps = []
        for model in settings.models:
            if model.recipe:
                steps += model.recipe.features_of(gender)
            elif model.learns:
                steps += settings.resolved(model).features or []
        return distinct_steps(steps)

    def tables_for(self, model: ModelSpec, gender: Gender) -> list[OutsideSpec]:
        """The outside tables that a model of this gender uses; if it is pooled, the other's too."""
        model = self[gender].resolved(model)
        tables = self[gender].outside
        if model.pooled:
            other: Gender = "women" if gender == "men" else "men"
            # A tuned model brings both genders' tables into its own half of the recipe.
            tables = [*self[other].outside, *self.as_written(gender).outside]

        used = {step.name for step in model.features or []}
        distinct = {(table.name, table.gender): table for table in tables if table.name in used}
        return list(distinct.values())


def own_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """A model's parameters, without its features' tuned options such as "elo.k"."""
    return {name: value for name, value in params.items() if "." not in name}


def distinct_steps(steps: list[Step]) -> list[Step]:
    """Each step once, in order."""
    # Steps hold dicts, so they cannot be hashed.
    return list({repr(step): step for step in steps}.values())


def declared_keys(fields: type[Struct]) -> dict[str, Key]:
    """The keys that a class's fields declare, each with its name and its type."""
    keys = {}
    hints = get_type_hints(fields, include_extras=True)
    for name in fields.__struct_fields__:
        hint = hints[name]
        key = getattr(hint, "__metadata__", [None])[-1]
        if isinstance(key, Key):
            keys[name] = dataclasses.replace(key, name=name, type=_plain_type(hint))
    return keys


def _plain_type(hint: Any) -> Any:
    """Without its limits. Of several types, the first."""
    while get_origin(hint) in (Annotated, Union, UnionType):
        hint = get_args(hint)[0]
    return hint


TRAINING_KEYS = declared_keys(TrainingKeys)
assert all(key.default is not None for key in TRAINING_KEYS.values()), TrainingKeys.__doc__
KEYS = declared_keys(Settings) | declared_keys(Recipe)
INHERITED = ("features", *TRAINING_KEYS)
"""What a model takes from its recipe, unless it has its own."""
