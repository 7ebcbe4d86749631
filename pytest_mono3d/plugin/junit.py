"""Figures in JUnit XML. Its default schema, xunit2, allows properties only on the test suite."""

from collections.abc import Iterable

import pytest
from _pytest.junitxml import xml_key

from ..wording import printable


def allows_item_properties(config: pytest.Config) -> bool:
    return not config.getoption("xmlpath", None) or config.getini("junit_family") != "xunit2"


def add_suite_properties(config: pytest.Config, properties: Iterable[tuple[str, object]]) -> None:
    """As `record_testsuite_property` does, which is a fixture and does nothing under xdist."""
    if xml := config.stash.get(xml_key, None):
        for name, value in properties:
            xml.add_global_property(printable(name), value)
