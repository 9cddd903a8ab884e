"""The `[network]` table of a recipe."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic import Field, ValidationError

from spicula.core.errors import InputError
from spicula.studies.recipe import Table


class LeNetOptions(Table):
    """The vessel paper's network has two stages and the perinodular paper's three."""

    stages: int = Field(2, ge=2, le=3)
    epochs: int = Field(100, ge=1, le=10_000)


class TransferOptions(Table):
    """`model` is a folder, or else a name on Hugging Face."""

    model: str = Field("timm/vgg19.tv_in1k", min_length=1)
    trees: int = Field(200, ge=1, le=10_000)


_KINDS: dict[str, type[LeNetOptions | TransferOptions]] = {
    "lenet": LeNetOptions,
    "transfer": TransferOptions,
}


def parse_options(table: Mapping[str, Any]) -> LeNetOptions | TransferOptions:
    values = dict(table)
    if (kind := str(values.pop("kind", ""))) not in _KINDS:
        raise InputError('A recipe\'s [network] needs kind = "lenet" or kind = "transfer".')
    try:
        return _KINDS[kind].model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key, keys = problem["loc"][0], _KINDS[kind].model_fields
        if key in keys:
            raise InputError(f"The recipe's [network] {key}: {problem['msg']}.") from None
        raise InputError(
            f"The [network] of kind '{kind}' has no key '{key}'. It has: {', '.join(keys)}."
        ) from None
