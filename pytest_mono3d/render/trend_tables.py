"""Figures across releases, as a table and as a page."""

from collections.abc import Sequence

from markupsafe import Markup

from ..document import Section, number
from ..views.trend import Course, Trend
from ..wording import counted
from .page_frame import framed_page
from .svg_chart import Chart

TREND_TITLE = "Figures across releases"


def trend_section(trend: Trend, last: int | None = None) -> Section:
    """With a column for each of the `last` releases."""
    places = range(len(trend.releases))[-(last or len(trend.releases)) :]
    shown = [trend.releases[place] for place in places]
    header = [trend.releases[i].label + (" *" if i in trend.changes else "") for i in places]
    rows = [["", *header, ""], ["labels", *(number(release.labels) for release in shown), ""]]
    if any(release.date for release in shown):
        rows.insert(1, ["date", *(release.date for release in shown), ""])
    for course in trend.courses:
        mark = "" if course.slid_since is None else "SLID"
        rows.append([course.name, *(number(course.values[i]) for i in places), mark])
    footnotes = [_change(trend, place) for place in trend.changes if place in places]
    footnotes += _slides(trend)
    if places.start:
        footnotes.append(f"The page also has the {counted(places.start, 'earlier release')}.")
    return Section(trend.title, table=rows, footnotes=footnotes)


def trend_page(trends: Sequence[Trend]) -> str:
    parts = [
        {"section": trend_section(trend), "charts": [_chart(trend, c) for c in trend.courses]}
        for trend in trends
    ]
    return framed_page("trend.html", TREND_TITLE, parts=parts)


def _change(trend: Trend, place: int) -> str:
    before, now = trend.releases[place - 1], trend.releases[place]
    sizes = [
        f"{name} {getattr(before, name):,} -> {getattr(now, name):,}"
        for name in ("cases", "frames", "labels")
        if getattr(before, name) != getattr(now, name)
    ]
    what = ", ".join(sizes) or "other labels or other rules"
    return f"* The test set changed at {now.label} ({what}), so its figures do not compare with earlier ones."


def _slides(trend: Trend) -> list[str]:
    lines = []
    for course in trend.courses:
        if course.metric and (since := course.slid_since) is not None:
            best, now = course.values[since] or 0, course.values[-1] or 0
            share = f" ({(now - best) / abs(best):+.1%})" if best else ""
            lines.append(
                f"{course.name} has slid over {counted(len(course.values) - 1 - since, 'release')} "
                f"since {trend.releases[since].label}: "
                f"{course.metric.show(best)} -> {course.metric.show(now)}{share}."
            )
    return lines


def _chart(trend: Trend, course: Course) -> Markup:
    points = [(place, value) for place, value in enumerate(course.values) if value is not None]
    low, high = min(value for _, value in points), max(value for _, value in points)
    # At least a few percent of the value, so that a steady figure looks steady.
    margin = max(0.15 * (high - low), 0.02 * abs(high)) or 0.01
    x, y = (-0.5, len(course.values) - 0.5), (low - margin, high + margin)
    chart = Chart(course.name, x, y, ("release", course.metric.unit if course.metric else ""))
    chart.label_x(range(len(course.values)), [release.label[:10] for release in trend.releases])
    for place in trend.changes:
        width = len(course.values) / 200
        chart.box((place - 0.5 - width, place - 0.5 + width), y, "unclear", _change(trend, place))
    for start, stop in zip([0, *trend.changes], [*trend.changes, len(course.values)], strict=True):
        chart.line([point for point in points if start <= point[0] < stop], "model")
    since = len(course.values) if course.slid_since is None else course.slid_since
    chart.line([point for point in points if point[0] >= since], "worse")
    for place, value in points:
        hint = f"{trend.releases[place].label}: {number(value)}"
        chart.dot(place, value, "worse" if place > since else "model", hint)
    return chart.markup()
