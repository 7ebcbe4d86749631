"""The JSON Schema of configs and suites, for editors."""

from typing import Any

import msgspec

from .settings import ConfigFile


def json_schema() -> dict[str, Any]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | msgspec.json.schema(ConfigFile)
