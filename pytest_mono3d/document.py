"""A report's words and tables, apart from how they are set: as text, Markdown or a page."""

import re
from dataclasses import dataclass, field

from .wording import aligned, printable


@dataclass(frozen=True)
class Section:
    title: str
    lines: list[str] = field(default_factory=list)
    #: The header, then the rows.
    table: list[list[str]] = field(default_factory=list)
    #: How many of the first columns hold words, not figures.
    word_columns: int = 1
    #: Lines that follow the table.
    footnotes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Document:
    title: str
    sections: list[Section]


def number(value: float | None, sign: str = "") -> str:
    if value is None:
        return "-"
    return f"{value:{sign},}" if isinstance(value, int) else f"{value:{sign}.4f}"


def section_text(section: Section) -> str:
    body = [*map(printable, section.lines), *aligned(section.table, range(section.word_columns))]
    body += map(printable, section.footnotes)
    return "\n".join([printable(section.title), *(f"  {line}" for line in body)])


def as_text(document: Document) -> str:
    heading = f"{printable(document.title)}\n{'=' * len(document.title)}"
    return "\n\n".join([heading, *map(section_text, document.sections)]) + "\n"


def as_markdown(document: Document) -> str:
    blocks = [f"# {markdown_text(document.title)}"]
    for section in document.sections:
        blocks += [f"## {markdown_text(section.title)}", *_markdown_body(section)]
    return "\n\n".join(blocks) + "\n"


def markdown_text(text: str) -> str:
    """`text` such that Markdown shows it as it is: no tags, links, tables, emphasis or maths."""
    escaped = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    special = r"[\\`*|$~#@]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|:(?=\S)|(?<=www)\."
    return re.sub(special, lambda found: "\\" + found[0], escaped)


def _markdown_body(section: Section) -> list[str]:
    blocks = []
    if section.lines:
        blocks.append("\n".join(f"- {markdown_text(line)}" for line in section.lines))
    if section.table:
        header, *rows = ([markdown_text(cell) for cell in row] for row in section.table)
        rule = ["---" if i < section.word_columns else "---:" for i in range(len(header))]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows]))
    return blocks + [markdown_text(line) for line in section.footnotes]
