"""The settings' types and defaults. Validation and the JSON Schema both derive from these."""

import os
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from ..errors import ConfigError

Share = Annotated[float, Meta(ge=0, le=1)]
Pixels = Annotated[int, Meta(gt=0, le=1_000_000)]
# Not tuple[Pixels, Pixels]: msgspec crashes on a fixed tuple in a union with a bounded number.
Size = Annotated[tuple[Pixels, ...], Meta(min_length=2, max_length=2)]
Text = Annotated[str, Meta(min_length=1)]
Range = tuple[float, float]
DetSpace = Literal["roi", "input", "image"]
GateRange = Range | Literal["each", "outside"] | None
Names = Text | tuple[Text, ...]

MIN_COMMON = 0.7
#: The ranges ahead, in metres, for commands that need some where the config has none.
USUAL_RANGES = [[0, 15], [15, 30], [30, 60], [60, 999]]
#: As `metrics_3d.conf_threshold`: the threshold, or thresholds, that precision and recall use.
AS_IN_2D = "metrics_2d"
#: As `dataset.gt_format`: the run has no labels, and only compares two models' results.
NO_LABELS = "none"


class Group(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Keys that stand together in a config."""


class DatasetSettings(Group, frozen=True):
    """Where labels and results are, and how they are written."""

    det_path: Text | None = None
    gt_path: Text | None = None
    path_depth: Literal[1, 2] = 1
    det_format: Text = "auto"
    gt_format: Text = "auto"
    det_space: DetSpace = "roi"
    missing_detections: Literal["empty", "skip", "error"] = "empty"
    unlabelled_frames: Literal["skip", "background"] | None = None
    split: Text | None = None
    clips: Text | None = None
    tags: dict[Text, Names] = {}
    attributes: tuple[Text, ...] = ()
    json_keys: dict[Text, Text] = {}
    columns: dict[Text, Text] = {}
    camera: Text | None = None
    check_alignment: bool = True

    @property
    def has_labels(self) -> bool:
        return self.gt_format != NO_LABELS


class ImageSettings(Group, frozen=True):
    """The size of the camera's frames, in pixels."""

    width: Pixels = 1920
    height: Pixels = 1080


class ModelSettings(Group, frozen=True):
    """The network's input size, and the smallest label that it is expected to find."""

    input_size: Pixels | Size | None = None
    min_box_size_at_input_scale: Annotated[float, Meta(ge=0)] = 0.0
    small_labels: Literal["drop", "ignore"] = "ignore"


class RoiSettings(Group, frozen=True):
    """The crop that the model sees: [width, height] or [x1, y1, x2, y2]."""

    enabled: bool = False
    calib_root: Text | None = None
    roi_config: tuple[Annotated[float, Meta(ge=-1e6, le=1e6)], ...] | None = None


class ClassSettings(Group, frozen=True):
    """Which classes exist, and which are evaluated in 3D or in 2D only."""

    classes_3d: tuple[int | Text, ...] | None = field(default=None, name="3d_classes")
    classes_2d: tuple[int | Text, ...] | None = field(default=None, name="2d_classes")
    class_names: dict[int, Text] | tuple[Text, ...] | Text | None = None
    map: dict[str, Text | None] = {}
    left_out: tuple[Text, ...] | None = None
    ignore_regions: tuple[Text, ...] | None = None
    lookalikes: dict[Text, tuple[Text, ...]] | None = None


class MatchingSettings(Group, frozen=True):
    """When a detection's image box counts as a label's."""

    iou_threshold: Annotated[float, Meta(gt=0, le=1)] = 0.5


class Metrics2DSettings(Group, frozen=True):
    """Precision, recall and AP."""

    enabled: bool = True
    conf_threshold: float | dict[Text, float] = 0.5
    ap_method: Literal["voc2010", "11point", "coco", "allpoint", "101point"] = "voc2010"

    @property
    def plain_ap_method(self) -> str:
        return {"voc2010": "11point", "coco": "allpoint"}.get(self.ap_method, self.ap_method)


class Metrics3DSettings(Group, frozen=True):
    """Position, heading and size errors, and the ranges that they are reported in."""

    enabled: bool = True
    heading_tolerance: Literal["strict", "relaxed", "both"] = "strict"
    distance_ranges: tuple[Range, ...] = ()
    lateral_distance_ranges: tuple[Range, ...] = ()
    conf_threshold: float | dict[Text, float] | Literal["metrics_2d"] | None = None
    face_fallback: Literal["center", "geometry"] = "geometry"
    box_iou: bool = False
    path_half_width: Annotated[float, Meta(gt=0, le=1000)] = 1.0


class PerformanceSettings(Group, frozen=True):
    """The command line's process pool. pytest ignores this."""

    num_workers: Annotated[int, Meta(ge=0)] | None = None


class OutputSettings(Group, frozen=True):
    """What `mono3d eval` writes and prints."""

    save_path: Text = "eval_results"
    formats: tuple[Literal["json", "txt", "md", "html"], ...] = ("json", "txt")
    print_details: bool = True
    per_case_reports: bool = False


class Gate(Group, frozen=True):
    """A limit on one metric over one slice."""

    metric: Names
    class_name: Names | None = field(default=None, name="class")
    distance: GateRange = None
    lateral: GateRange = None
    cases: Names | None = None
    tags: Names | None = None
    where: dict[Text, Any] | None = None
    slices: Literal["all", "cases"] | None = None
    min: float | None = None
    max: float | None = None
    max_regression: Annotated[float, Meta(ge=0)] | Text | None = None
    min_samples: Annotated[int, Meta(ge=1)] = 1
    min_common: Share | None = None
    confidence: Annotated[float, Meta(gt=0, lt=1)] | None = None


class BaselineSettings(Group, frozen=True):
    """The model to compare with: stored (`name`) or live (`det_path` or `config`)."""

    name: Text | None = None
    det_path: Text | None = None
    config: Text | None = None
    max_uncovered: Share = 0.2


class SnapshotSettings(Group, frozen=True):
    """How far a figure may move before the snapshot no longer matches."""

    tolerance: Annotated[float, Meta(ge=0)] = 1e-6


class Settings(Group, frozen=True):
    """Everything that decides an evaluation's figures."""

    dataset: DatasetSettings = DatasetSettings()
    image: ImageSettings = ImageSettings()
    model: ModelSettings = ModelSettings()
    roi_gt: RoiSettings = RoiSettings()
    classes: ClassSettings = ClassSettings()
    matching: MatchingSettings = MatchingSettings()
    metrics_2d: Metrics2DSettings = Metrics2DSettings()
    metrics_3d: Metrics3DSettings = Metrics3DSettings()
    protocols: tuple[Text, ...] = ()
    #: By protocol, the settings that it declares.
    protocol_options: dict[Text, dict[Text, Any]] = {}


class ConfigFile(Settings, frozen=True):
    """A pytest-mono3d config, or a suite: a config with gates."""

    extends: Text | None = None
    performance: PerformanceSettings = PerformanceSettings()
    output: OutputSettings = OutputSettings()
    gates: tuple[Gate, ...] = ()
    baseline: BaselineSettings | None = None
    snapshot: bool | SnapshotSettings = False


class Config(ConfigFile, frozen=True):
    """Loaded settings, with absolute input paths, and where each value was stated."""

    source: str | None = None
    #: Dotted key to "file, line N".
    places: dict[str, str] = {}
    #: Dotted key to the path as it was written.
    stated_paths: dict[str, str] = {}
    #: Dotted key to the path that a flag took the place of.
    replaced_paths: dict[str, str] = {}

    @property
    def settings(self) -> Settings:
        return Settings(*(getattr(self, name) for name in Settings.__struct_fields__))

    @property
    def stem(self) -> str:
        """The file's name without `.yaml` or `.eval.yaml`."""
        name = os.path.splitext(os.path.basename(self.source or "model"))[0]
        return name[:-5] if name.lower().endswith(".eval") else name

    def error(self, key: str, problem: str) -> ConfigError:
        place = self.places.get(key) or self.source or "config"
        return ConfigError(f"{place}: {key}: {problem}")

    def missing_path(self, key: str, path: str, kind: str) -> str:
        """The message for an input path that is not there."""
        message = str(self.error(key, f"no such {kind}: {path}"))
        stated = self.stated_paths.get(key)
        if stated and os.path.exists(stated) and not os.path.exists(path):
            message += (
                f". {stated!r} exists relative to the working directory, "
                "but paths are relative to the file that states them"
            )
        return message


def as_builtins(settings: Settings) -> dict[str, Any]:
    """Settings as JSON would hold them."""
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(settings))
    return plain
