"""The table ``[serve]``: where the proxy listens, and what it lets through."""

from typing import Annotated

import msgspec


class ServeSettings(msgspec.Struct, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 8200
