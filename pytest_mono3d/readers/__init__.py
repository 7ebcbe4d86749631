"""Files to columns, a module per format. A format's module is imported when it is first used."""

from importlib import import_module

from ..wording import suggestion
lazy from ..config.settings import Config
lazy from .reader import Reader, Side

AUTO = "auto"

# The format `auto` asks them in this order, and falls back on the first.
_BUILT_IN = {
    "native": "native.NativeReader",
    "txt": "native.TextReader",
    "json": "native.JsonReader",
    "table": "parquet.TableReader",
    "kitti": "kitti.KittiReader",
    "kitti_tracking": "kitti_tracking.TrackingReader",
    "yolo": "yolo.YoloReader",
    "nuscenes": "nuscenes.NuScenesReader",
    "none": "no_labels.NoLabels",
}
#: What the formats call their folders of frames and images, in which pytest need not look for tests.
FRAME_FOLDERS = (
    "labels", "labels_json", "txt_results", "json_results", "images",
    "label_2", "image_2", "label_02", "image_02",
)  # fmt: skip
_registered: dict[str, type[Reader]] = {}


def reader_names() -> list[str]:
    return list(dict.fromkeys([*_registered, *_BUILT_IN]))


def register_reader[ReaderT: type[Reader]](reader: ReaderT) -> ReaderT:
    """Make a reader's name a value of `dataset.gt_format` and `det_format`. Works as a decorator."""
    _registered[reader.name.lower()] = reader
    return reader


def open_reader(config: Config, side: Side) -> Reader:
    name = getattr(config.dataset, f"{side}_format").lower()
    if name == AUTO:
        path = getattr(config.dataset, f"{side}_path")
        willing = (n for n in reader_names() if path and _reader_class(n).recognises(path, side))
        name = next(willing, next(iter(_BUILT_IN)))
    elif name not in reader_names():
        problem = f"unknown value {name!r:.60}; {suggestion(name, [AUTO, *reader_names()])}"
        raise config.error(f"dataset.{side}_format", problem)
    return _reader_class(name)(config, side)


def _reader_class(name: str) -> type[Reader]:
    if name in _registered:
        return _registered[name]
    module, _, attribute = _BUILT_IN[name].partition(".")
    reader: type[Reader] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return reader
