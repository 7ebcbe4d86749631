"""The summaries that commands print."""

from .comparison import headline_sections
from .document import Section, section_text
from .evaluation import Report, dataset_lines, protocol_sections, rows_of, section_2d, tolerances


def evaluation_summary(report: Report, details: bool) -> str:
    sections = [Section("Dataset", dataset_lines(report))]
    if "2d_evaluation" in report:
        section = section_2d(report)
        overall_only = Section(section.title, table=[section.table[0], section.table[-1]])
        sections.append(section if details else overall_only)
    if "3d_evaluation" in report:
        sections.append(Section("3D Metrics:", _lines_3d(report, details)))
    return "\n\n".join(map(section_text, sections + protocol_sections(report)))


def comparison_summary(report: Report) -> str:
    return "\n\n".join(map(section_text, headline_sections(report)))


def _lines_3d(report: Report, details: bool) -> list[str]:
    lines = []
    for name, groups in report["3d_evaluation"].items():
        (_, overall), *ranges = rows_of(groups)
        if overall["n_labels"]:
            lines.append(f"{name} [overall]: {_errors(overall, report)}")
            width = max((len(span) for span, _ in ranges), default=0) + 1
            lines += [
                f"  {span + ':':{width}} {_errors(row, report)}" for span, row in ranges if details
            ]
    return lines or ["no label has 3D values"]


def _errors(row: Report, report: Report) -> str:
    if not row["n_samples"]:
        return f"no samples (n=0) of {row['n_labels']} labels"
    headings = (
        f"Head{'(relaxed)' * (t == 'relaxed')}={row[f'heading_mean_{t}']:.3f}rad"
        for t in tolerances(report)
    )
    positions = f"Lat={row['lateral_mean']:.3f}m, Long={row['longitudinal_mean']:.3f}m"
    return f"{positions}, {', '.join(headings)} (n={row['n_samples']})"
