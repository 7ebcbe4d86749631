"""What a measure must provide, and what it gets for free.

A measure declares its metrics and says, for each, which subjects it is about and what value each
has. Slices, reports, gates, chance and lists of the worst objects follow from that. A measure whose
figures are no such reduction, as AP is not, overrides `values` and `evidence` instead.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Protocol

from ..config.classes import classes_of
from ..config.settings import Settings
from ..data.boxes import Array
from ..data.table import MatchTable
from ..document import Section
from ..errors import NotStoredError
from ..matching.outcomes import Matched
from .axes import CLASS
from .reduction import Statistic, reduce_tallies, sums_by_case
from .slices import Slice
from .subjects import Subjects, Tally, kept_labels, kept_labels_3d

Report = dict[str, Any]
Values = dict[str, float | None]

#: The axes that a metric may be cut along.
BY_CASE = frozenset({"cases", "tags"})
BY_CLASS = BY_CASE | {"class"}
BY_PLACE = BY_CLASS | {"distance", "lateral"}
BY_LABEL = BY_PLACE | {"where"}


@dataclass(frozen=True, eq=False)
class Metric:
    measure: Measure = field(repr=False)
    name: str
    #: In plain words, for verdicts: "depth error".
    title: str
    statistic: Statistic
    better: Literal["lower", "higher", "zero", "neither"]
    unit: str = ""
    #: Metrics with the same quantity share one tally. By default, each has its own.
    quantity: str = ""
    axes: frozenset[str] = BY_CLASS
    #: What the figure is taken over, for messages.
    noun: str = "label"
    #: Whether it exists only for labels of 3D classes that have 3D values.
    is_3d: bool = False
    #: Whether two models are compared only on the subjects that both have.
    paired: bool = False
    #: Whether it is one figure about two models, so that its tally reads `figures.baseline`.
    needs_baseline: bool = False
    #: False if it means something in a slice with no label, as a count of ghosts does.
    needs_labels: bool = True
    needs_class: bool = False
    #: Whether it lies between 0 and 1.
    is_share: bool = False
    #: For a rate or a count: what one subject adds to its tally.
    step: float = 1.0
    #: For a rate: whether an ordinary lasting error can tip a whole track over its threshold.
    tips_by_track: bool = False
    #: The name under which `mono3d worst --error` lists the objects behind it.
    listing: str | None = None
    #: What the objects in such a list are, if the title does not say: "missed objects".
    culprits: str = ""
    #: Metrics with the same cause tend to move together, and a verdict names them once.
    cause: str = ""
    #: Whether it counts one kind of its cause's mistakes, so that it can say what a change is made of.
    is_kind: bool = False

    @property
    def named_cause(self) -> str:
        """What a verdict files it under. A metric that states no cause is its own."""
        return self.cause or self.title

    def show(self, value: float | None, sign: str = "") -> str:
        """`value` with its unit. `sign` is "+" for a difference."""
        if value is None:
            return "-"
        digits = 0 if self.statistic == "count" and value == int(value) else 4
        return f"{value:{sign},.{digits}f} {self.unit}".rstrip()

    def badness(self, value: float) -> float:
        """`value` on a scale where more is worse."""
        return abs(value) if self.better == "zero" else -value if self.better == "higher" else value


class View(Protocol):
    """One model's table with its tallies, as a measure sees it."""

    table: MatchTable

    @property
    def baseline(self) -> View: ...
    def tally(self, metric: Metric) -> Tally: ...
    def value(self, metric: Metric, where: Slice) -> float | None: ...
    def n_labels(self, metric: Metric, where: Slice) -> int: ...


@dataclass(frozen=True)
class Evidence:
    """Both models' losses, where more is worse, from which chance is judged."""

    old: Tally
    new: Tally
    #: The filters that are still to be applied; None for those of the slice itself.
    where: Slice | None = None
    #: If the figure moves by this times the mean loss. Only such evidence gives an interval.
    scale: float | None = None
    #: The loss of one mistake, where mistakes are counted and not measured.
    step: float | None = None
    #: See `Metric.tips_by_track`.
    tips_by_track: bool = False
    #: Whether losses may cancel out, as those of a bias do.
    is_signed: bool = False
    #: Whether each loss is one whole unit's, so that their number alone gives their spread.
    counts_units: bool = False


@dataclass(frozen=True)
class Block:
    """Rows of a report section: each has its keys and its slice, and all have the same metrics."""

    metrics: Sequence[Metric]
    rows: Sequence[tuple[tuple[str, ...], Slice]]
    #: Whether a comparison's rows say how many samples are common, lost and gained.
    counts_samples: bool = False


class Measure:
    #: Its report sections are "<name>_evaluation" and "<name>_comparison".
    name: ClassVar[str]
    #: A protocol runs only if the config lists it under `protocols`.
    is_protocol: ClassVar[bool] = False
    #: False if it also runs where there are no labels at all.
    needs_labels: ClassVar[bool] = True

    def __init__(self) -> None:
        self.metrics: dict[str, Metric] = {}
        #: For `mono3d worst --error NAME`: the metric whose tally ranks the objects.
        self.listings: dict[str, Metric] = {}
        #: The few metrics that stand for this measure in verdicts and histories.
        self.headlines: list[Metric] = []
        #: Further metrics whose change a verdict names, for causes that no headline shows.
        self.watched: list[Metric] = []

    def declare(self, name: str, *fields: Any, **more: Any) -> Metric:
        """Add a metric. The arguments are those of `Metric`, from its name on."""
        self.metrics[name] = Metric(self, name, *fields, **more)
        return self.metrics[name]

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers make their own."""
        return type(self), ()

    @property
    def report_key(self) -> str:
        return f"{self.name}_evaluation"

    def is_on(self, settings: Settings) -> bool:
        """Whether it adds its columns and its report sections."""
        return not self.is_protocol or self.name in settings.protocols

    def settings_problem(self, settings: Settings) -> str | None:
        """What is wrong with a config that turns it on, its `protocol_options` included."""
        return None

    def unmet_need(self, metric: Metric, settings: Settings, ranged: bool) -> str | None:
        """The setting that `metric` needs and the config lacks."""
        if self.is_protocol and not self.is_on(settings):
            return f"protocols: [{self.name}]"
        if (metric.is_3d or ranged) and not (self.is_protocol or settings.metrics_3d.enabled):
            return "metrics_3d.enabled: true"
        return None

    def classes(self, metric: Metric, settings: Settings) -> tuple[str, ...]:
        classes = classes_of(settings)
        return classes.names_3d if metric.is_3d else classes.names

    def columns(self, batch: Matched) -> dict[str, Array]:
        """Columns to add to the table, made while a batch of cases is in memory.

        A new group needs a `frame`, `label` or `detection` column, and its rows in case order.
        """
        return {}

    def tally(self, view: View, metric: Metric) -> Tally:
        raise NotStoredError(metric.name)

    def values(
        self, view: View, metrics: Sequence[Metric], slices: Sequence[Slice]
    ) -> list[Values]:
        """For each slice, each metric's value by name; None where it is undefined."""
        return reduce_tallies(view.tally, metrics, slices)

    def ratio_by_case(self, view: View, metric: Metric, where: Slice) -> tuple[Array, Array] | None:
        """Two (cases,) arrays, zero outside the slice. A mean or a rate is the ratio of their sums."""
        return (
            None if metric.statistic == "other" else sums_by_case(view.tally(metric), metric, where)
        )

    def evidence(self, old: View, new: View, metric: Metric, where: Slice) -> list[Evidence] | None:
        """For a metric that is no reduction of a tally. A breach fails if any of these shows it."""
        return None

    def stands_on(self, metric: Metric) -> Sequence[Metric]:
        """The metrics whose evidence decides a breach of this one."""
        return [metric]

    def listings_for(self, metric: Metric) -> Sequence[str]:
        """The lists of objects that may show why a metric is bad."""
        return [metric.listing] if metric.listing else []

    def for_one_class(self, metric: Metric) -> Metric | None:
        """The metric that shows one class's part in this one."""
        return metric if "class" in metric.axes else None

    def labels(self, table: MatchTable, metric: Metric) -> Subjects:
        """The labels that a metric is about, which `min_samples` counts."""
        return kept_labels_3d(table) if metric.is_3d else kept_labels(table)

    def caveat(self, view: View, metric: Metric, where: Slice) -> str | None:
        """Why the figure is undefined on this slice, or says nothing there. It fails a gate."""
        return None

    def layout(self, table: MatchTable) -> Sequence[Block]:
        """The figures of its report sections. By default, every metric overall and by class."""
        usable = (m for m in self.metrics.values() if not self.unmet_need(m, table.settings, False))
        metrics = [m for m in usable if not m.needs_baseline]
        by_class = [m for m in metrics if "class" in m.axes]
        names = self.classes(by_class[0], table.settings) if by_class else ()
        return [
            Block([m for m in metrics if not m.needs_class], [(("overall",), Slice())]),
            Block(by_class, [(("per_class", name), Slice().cut(CLASS, name)) for name in names]),
        ]

    def section(self, view: View) -> Report | None:
        """Its evaluation section, if that is not simply the figures of `layout`."""
        return None

    def tables(self, report: Mapping[str, Any], brief: bool) -> list[Section] | None:
        """Its section of an evaluation report, for people; None for a plain table of `layout`.

        `brief` is for the console. The report may be one that was read from a file.
        """
        return None
