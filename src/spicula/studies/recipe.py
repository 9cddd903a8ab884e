"""Recipes: the TOML files that say what a study fits and reports."""

from __future__ import annotations

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)

from spicula.core.errors import InputError
from spicula.features.catalogue import checked
from spicula.features.settings import Settings
from spicula.studies.classifiers import KINDS, WHOLE_NUMBERS

BUNDLED = Path(__file__).parent / "recipes"

OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Names = Annotated[list[str], OneOrMore]
Values = Annotated[
    list[Annotated[float, Field(gt=0, allow_inf_nan=False)]], OneOrMore, Field(min_length=1)
]
Outlines = Literal["learned", "segvac", "contour"]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Selection(Table):
    method: Literal["none", "pca_vip", "mrmr", "t_test", "wilcoxon", "lasso", "pca"] = "none"
    count: Annotated[list[PositiveInt], OneOrMore, Field(min_length=1)] = [10]
    max_correlation: float | None = Field(default=None, gt=0, lt=1)

    @model_validator(mode="after")
    def _count_needs_a_method(self) -> Self:
        if self.method == "none" and self.count != [10]:
            raise ValueError("a count needs a method")
        return self


class Validation(Table):
    folds: int = Field(default=5, ge=2)
    repeats: int = Field(default=3, ge=1, le=100)
    inner_folds: int = Field(default=3, ge=2)
    leave_out: str | None = None


class Stable(Table):
    tables: Annotated[list[Path], OneOrMore, Field(min_length=1)]
    min_icc: float = Field(0.75, ge=0, lt=1)


class Sections(Table):
    subgroups: Names = []
    cohort: Names = []
    clustering: bool = False
    chest: bool = False
    features_against: Names = []


class Comparison(Table):
    """The recipe once more, on the same splits, with what is given here changed."""

    name: str
    columns: Names | None = None
    covariates: Names | None = None
    select: Selection | None = None
    settings: dict[str, Any] = {}
    outlines: Outlines | None = None
    test_outlines: Outlines | None = None


class Recipe(Table):
    name: str
    description: str = ""
    families: Names = []
    settings: dict[str, Any] = {}
    columns: Names = ["*"]
    covariates: Names = []
    stable: Stable | None = None
    combat: str | None = None
    select: Selection = Selection()
    classifiers: dict[str, dict[str, Values]] = Field({"logistic": {}}, min_length=1)
    network: dict[str, Any] | None = None
    validation: Validation = Validation()
    report: Sections = Sections()
    compare: list[Comparison] = []

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        if self.families:
            checked(self.families)
        for settings in (self.settings, *(entry.settings for entry in self.compare)):
            Settings.parse(settings)
        for name, grid in self.classifiers.items():
            if name not in KINDS:
                raise ValueError(f"'{name}' is not a classifier. Choose from: {', '.join(KINDS)}")
            for key, values in grid.items():
                if key not in KINDS[name].grid:
                    has = ", ".join(KINDS[name].grid) or "none"
                    raise ValueError(f"{name} has no parameter '{key}'. It has: {has}")
                if key in WHOLE_NUMBERS and any(value % 1 for value in values):
                    raise ValueError(f"{name}'s {key} must be a whole number")
        names = [entry.name for entry in self.compare]
        if len(set(names)) < len(names):
            raise ValueError("each [[compare]] needs a name of its own")
        if self.network is not None and (self.compare or self.covariates or self.combat):
            raise ValueError("a network reads patches: take out compare, covariates and combat")
        return self

    def changed_by(self, comparison: Comparison) -> Recipe:
        changes = {key: getattr(comparison, key) for key in ("columns", "covariates", "select")}
        return self.model_copy(
            update={key: value for key, value in changes.items() if value is not None}
            | {"name": f"{self.name}: {comparison.name}", "compare": []}
            | {"settings": self.settings | comparison.settings}
        )


def bundled_recipes() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.toml"))


def load_recipe(source: str | Path) -> Recipe:
    """A bundled recipe by its name, or a TOML file."""
    content = _read(source)
    try:
        return Recipe.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(str(part) for part in problem["loc"])
        if problem["type"] == "extra_forbidden":
            tables = (Recipe, Selection, Validation, Stable, Sections, Comparison)
            keys = [key for table in tables for key in table.model_fields]
            near = difflib.get_close_matches(str(problem["loc"][-1]), keys, 1)
            advice = "See docs/recipes.md for the keys of each table."
            if near and near[0] != problem["loc"][-1]:
                advice = f"Did you mean '{near[0]}'?"
            raise InputError(f"Recipe {source}: '{place}' is not a key. {advice}") from None
        cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(f"Recipe {source}: {place}{': ' if place else ''}{cause}.") from None


def _read(source: str | Path) -> dict[str, Any]:
    path = BUNDLED / f"{source}.toml" if source in bundled_recipes() else Path(source)
    if not path.is_file():
        raise InputError(
            f"'{source}' is neither a recipe file nor a bundled recipe. "
            f"Those are: {', '.join(bundled_recipes())}."
        )
    try:
        content: dict[str, Any] = {"name": path.stem} | tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"Recipe {source} is not valid TOML: {error}.") from None
    match content:
        case {"stable": {"tables": str(one)}}:
            content["stable"]["tables"] = [path.parent / one]
        case {"stable": {"tables": list(tables)}}:
            content["stable"]["tables"] = [path.parent / str(table) for table in tables]
    match content:
        case {"network": {"model": str(name)}} if (path.parent / name).is_dir():
            content["network"]["model"] = str(path.parent / name)
    if (parent := content.pop("extends", None)) is None:
        return content
    if parent not in bundled_recipes():
        raise InputError(
            f"Recipe {source} extends '{parent}', which is not a bundled recipe. "
            f"Those are: {', '.join(bundled_recipes())}."
        )
    inherited = _read(parent)
    # It would describe a recipe that this one changes.
    inherited.pop("description", None)
    match content:
        case {"select": {"method": "none"}}:
            inherited.get("select", {}).pop("count", None)
    for key in ("settings", "select", "network", "validation", "report"):
        if key in inherited and isinstance(content.get(key), dict):
            content[key] = inherited[key] | content[key]
    return inherited | content
