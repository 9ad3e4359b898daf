"""A recipe names the features, outside tables, models, ensemble and post-processing of a forecast."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from mmkit.data.conventions import Gender
from mmkit.plugin.kinds import names_a_file as names_a_file

Trials = Annotated[int, Meta(ge=0, le=100_000)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
Metric = Literal["brier", "log_loss"]
TrainOn = Literal["tournaments", "regular", "both"]
INHERITED = ("features", "trials", "first_season", "pooled", "half_life", "train_on")
"""The keys that a model takes from its recipe, unless it has its own."""


class Part(Struct, frozen=True, forbid_unknown_fields=True):
    """Stored with every field written out. So a default here is what files from before the field existed meant."""


class Step(Part, frozen=True):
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
        return _files_among(self.options)


def _files_among(options: Mapping[str, Any]) -> list[str]:
    return [value for key, value in options.items() if names_a_file(key) and value is not None]


def own_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """A model's parameters, without its features' tuned options such as "elo.k"."""
    return {name: value for name, value in params.items() if "." not in name}


class OutsideSpec(Part, frozen=True):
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


class ModelSpec(Part, frozen=True):
    """A member of the ensemble: a model plugin, a submission `file` or `ratings`. What is None is the recipe's."""

    name: str
    label: str = ""
    params: dict[str, Any] = {}
    trials: Trials | None = None
    features: list[Step] | None = None
    inputs: Literal["differences", "both", "all"] = "differences"
    scale: Literal["raw", "season"] = "raw"
    first_season: int | None = None
    tuned_through: int | None = None
    """The last season that `params` were chosen on; they may forecast only later ones."""
    pooled: bool | None = None
    half_life: Amount | None = None
    train_on: TrainOn | None = None
    weight: Amount | None = None
    file: str | None = None
    ratings: OutsideSpec | None = None

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def learns(self) -> bool:
        return not (self.file or self.ratings)

    @property
    def files(self) -> list[str]:
        """The files that its parameters name: those called `file` or ending in `_file`."""
        return _files_among(self.params)

    @property
    def tuned_options(self) -> list[str]:
        return [f"{step.name}.{option}" for step in self.features or [] for option in step.tune]

    def with_options(self, params: Mapping[str, Any]) -> "ModelSpec":
        """Give the features their tuned options."""
        steps = []
        for step in self.features or []:
            tuned = {
                name: params[key] for name in step.tune if (key := f"{step.name}.{name}") in params
            }
            steps.append(replace(step, options=step.options | tuned))
        return replace(self, features=steps)


class Settings(Part, frozen=True):
    """One gender's half of a recipe."""

    features: list[Step] = []
    outside: list[OutsideSpec] = []
    models: list[ModelSpec] = []
    ensemble: str | Step = "weights"
    post: list[Step] = []
    trials: Trials = 8
    first_season: int = 0
    metric: Metric | None = "log_loss"
    """None, which is what a recipe file gets, stands for each year's competition's."""
    pooled: bool = False
    half_life: Amount = 0
    """In seasons; 0 weighs all alike."""
    train_on: TrainOn = "tournaments"

    @property
    def ensemble_step(self) -> Step:
        return Step(self.ensemble) if isinstance(self.ensemble, str) else self.ensemble

    def resolved(self, model: ModelSpec) -> ModelSpec:
        everything = [*self.features, *(Step(table.name) for table in self.outside)]
        inherited = {key: getattr(self, key) for key in INHERITED}
        inherited["features"] = list({repr(step): step for step in everything}.values())
        return replace(
            model, **{key: value for key, value in inherited.items() if getattr(model, key) is None}
        )


class Recipe(Part, frozen=True):
    name: str
    men: Settings
    women: Settings
    plugins: list[str] = []
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0

    def __getitem__(self, gender: Gender) -> Settings:
        """One gender's settings, without the other's outside tables and ratings."""
        settings = self.as_written(gender)
        own = [table for table in settings.outside if table.serves(gender)]
        foreign = {table.name for table in settings.outside} - {table.name for table in own}
        models = [
            replace(
                model,
                features=model.features and [s for s in model.features if s.name not in foreign],
            )
            for model in settings.models
            if not model.ratings or model.ratings.serves(gender)
        ]
        return replace(settings, outside=own, models=models)

    def as_written(self, gender: Gender) -> Settings:
        return self.men if gender == "men" else self.women

    def tables_for(self, model: ModelSpec, gender: Gender) -> list[OutsideSpec]:
        """The outside tables that one of this gender's models uses; if it is pooled, the other gender's too."""
        model, tables = self[gender].resolved(model), self[gender].outside
        if model.pooled:
            others = self["women" if gender == "men" else "men"].outside
            tables = [*others, *self.as_written(gender).outside]  # a tuned model brings its own
        used = {step.name for step in model.features or []}
        return list(
            {(table.name, table.gender): table for table in tables if table.name in used}.values()
        )
