"""The table ``[train]``: how a model is learned."""

from typing import Annotated

import msgspec


class TrainSettings(msgspec.Struct, frozen=True):
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
