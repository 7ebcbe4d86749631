"""One YAML file to plain values and their line numbers, within the size limits."""

import re
from typing import Any

import yaml

from ..errors import ConfigError

MAX_CONFIG_BYTES = 1 << 20

_TAG = "tag:yaml.org,2002:"
_TYPED = {
    "bool": r"(true|True|TRUE|false|False|FALSE)$",
    "int": r"[-+]?(0|[1-9][0-9]*)$",
    "float": r"[-+]?([0-9]+\.[0-9]*([eE][-+]?[0-9]+)?|\.[0-9]+([eE][-+]?[0-9]+)?"
    r"|[0-9]+[eE][-+]?[0-9]+|\.(inf|Inf|INF|nan|NaN|NAN))$",
}
_SWITCH_WORDS = {"yes": True, "on": True, "no": False, "off": False}
_GROUPED_DIGITS = re.compile(r"[-+]?[1-9][0-9]*(_[0-9]+)+")


class _Loader(yaml.SafeLoader):
    """YAML as people read it: `1e-3` is a number; keys, `off`, `010`, `1_2` and dates stay text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        self.flatten_mapping(node)
        node.value = [(_as_text(key), item) for key, item in node.value]
        return super().construct_mapping(node, deep)


_Loader.yaml_implicit_resolvers = {
    first: [r for r in resolvers if r[0].removeprefix(_TAG) not in (*_TYPED, "timestamp")]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
for _kind, _pattern in _TYPED.items():
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(_pattern), list("-+.0123456789tTfF"))


def _as_text(key: yaml.Node) -> yaml.Node:
    if not isinstance(key, yaml.ScalarNode):
        return key
    return yaml.ScalarNode(f"{_TAG}str", key.value, key.start_mark, key.end_mark)


def read_as_typed(value: object) -> object:
    """For a setting that takes no text: `off` as a boolean, and `1_000` as a number."""
    if isinstance(value, list):
        return [read_as_typed(item) for item in value]
    if not isinstance(value, str):
        return value
    return (
        int(value) if _GROUPED_DIGITS.fullmatch(value) else _SWITCH_WORDS.get(value.lower(), value)
    )


class Dumper(yaml.SafeDumper):
    """Quotes whatever text the loader would take for something else."""

    yaml_implicit_resolvers = _Loader.yaml_implicit_resolvers


def read_document(path: str) -> tuple[Any, dict[str, int]]:
    """The file's value, and the line of each dotted key."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise ConfigError(f"{path}: the file is over the limit of 1 MB for a config")
        loader = _Loader(data.decode("utf-8-sig").expandtabs(2))
        root = loader.get_single_node()
        if root is None:
            return {}, {}
        lines = _key_lines(root, path)
        return loader.construct_document(root), lines
    except OSError as error:
        raise ConfigError(f"{path}: cannot read the config: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}, line {line}: not UTF-8; save the file as UTF-8") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = ", ".join(filter(None, [error.context, error.problem]))
        if re.search(rb"(?m)^\s*\.\.\.\s*$", data):
            problem += " ('...' is an abbreviation; write every entry out)"
        raise ConfigError(f"{path}, line {line}: not valid YAML: {problem}") from error
    except RecursionError as error:
        raise ConfigError(f"{path}: not a config: it is nested too deeply") from error
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # An explicit tag such as `!!int x` fails with whatever its constructor raises.
        raise ConfigError(f"{path}: not valid YAML: {error}") from error


def _key_lines(root: yaml.Node, path: str) -> dict[str, int]:
    """Walk the document as its aliases expand, refusing repeated keys and a runaway size."""
    lines: dict[str, int] = {}
    size = 0

    def visit(node: yaml.Node, key: str) -> None:
        nonlocal size
        size += 2 + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
        if size > 2 * MAX_CONFIG_BYTES:
            raise ConfigError(f"{path}: its aliases expand past the limit of 1 MB for a config")
        lines.setdefault(key, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                visit(item, f"{key}[{index}]")
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for name, item in node.value:
                word = name.value if isinstance(name, yaml.ScalarNode) else "?"
                inner = f"{key}.{word[:100]}".removeprefix(".")
                if word in seen:
                    raise ConfigError(
                        f"{path}, line {name.start_mark.line + 1}: {inner}: repeated key "
                        f"(first on line {lines[inner]}); keep one of them"
                    )
                seen.add(word)
                visit(name, inner)
                visit(item, inner)

    visit(root, "")
    return lines


def parse_value(text: str) -> Any:
    """One value, as it would stand in a config."""
    try:
        return _Loader(text).get_single_data()
    except (yaml.YAMLError, RecursionError) as error:
        raise ConfigError(f"{text!r:.80} is not a value, a list or a mapping") from error
