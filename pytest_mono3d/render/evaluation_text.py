"""An evaluation report as a document. It may come from the old scripts, which lack some keys."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..analysis.measure import Measure
from ..document import Document, Section, number, section_text
from ..measures import all_measures

Report = Mapping[str, Any]


def evaluation_document(
    report: Report, model: str | None = None, date: str | None = None
) -> Document:
    sections = _sections(report, brief=False)
    if date:
        sections.insert(0, Section("Date", [date]))
    return Document(f"Evaluation report: {model}" if model else "Evaluation report", sections)


def evaluation_summary(report: Report, details: bool) -> str:
    """What a command prints."""
    config = {**report["evaluation_config"], "output": {"print_details": details}}
    return "\n\n".join(
        map(section_text, _sections({**report, "evaluation_config": config}, brief=True))
    )


def figure_rows(
    section: Report, keys: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Report]]:
    """The innermost mappings of a section, each with the keys that lead to it."""
    inner = {
        key: value
        for key, value in section.items()
        if isinstance(value, dict) and "model1" not in value
    }
    if len(inner) < len(section):
        yield keys, {key: value for key, value in section.items() if key not in inner}
    for key, value in inner.items():
        yield from figure_rows(value, (*keys, key))


def _sections(report: Report, brief: bool) -> list[Section]:
    sections = []
    for measure in all_measures():
        if report.get(measure.report_key):
            own = measure.tables(report, brief)
            sections += (
                [_plain_table(measure, report[measure.report_key], brief)] if own is None else own
            )
    return [section for section in sections if section.lines or section.table]


def _plain_table(measure: Measure, section: Report, brief: bool) -> Section:
    """A column for each row of the section that has a figure; for the console, only the first."""
    rows = [
        (keys, row)
        for keys, row in figure_rows(section)
        if any(v is not None for v in row.values())
    ]
    rows = rows[:1] + (
        [] if brief else [(keys, row) for keys, row in rows[1:] if any(row.values())]
    )
    names = dict.fromkeys(name for _, row in rows for name in row)
    table = [[name, *(number(row.get(name)) for _, row in rows)] for name in names]
    header = ["", *(keys[-1] if keys else "overall" for keys, _ in rows)]
    return Section(
        measure.name.replace("_", " ").capitalize(), table=[header, *table] if table else []
    )
