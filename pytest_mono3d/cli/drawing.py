"""`mono3d plot` and `mono3d show`."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from ..analysis.axes import of_class
from ..config.settings import Config, DatasetSettings
from ..engine.shown_frames import SceneChoice, Scenes
from ..errors import needs_extra
from ..gates.lookup import with_known_class
from ..measures.detection_2d import MEASURE as DETECTION
from ..readers import open_reader
from ..readers.dataset import find_dataset
from ..readers.files import fault_in
from ..readers.images import ImageFinder
from ..store.atomic import write_whole
from ..store.replacing import require_replaceable
from ..store.stored_reports import read_json
from ..views.scene import Scene
from ..views.worst_list import WorstListing
from ..wording import counted, file_name, printable
from .overrides import config_of
from .process_pool import map_on_pool
from .progress_bar import progress
from .workers import evaluator, worker_count

with needs_extra("plot"):
    from ..render.pictures.canvas import read_image
    from ..render.pictures.object_picture import object_picture
    from ..render.pictures.scene_picture import scene_picture

_Size = tuple[int, int]

_MISSING_NAMED = 10
_FRAMES_FOR_A_WORKER = 2
_PICTURE_START = rb"\x89PNG.*Software\x00Matplotlib"


def run_plot(arguments: Namespace) -> None:
    listing = _read_listing(Path(arguments.input))
    stated = {(item.case, item.frame): item.image_stems for item in listing.objects}
    labels = open_reader(Config(dataset=msgspec.convert(listing.dataset, DatasetSettings)), "gt")

    def stems(case: str, frame: str, root: str | None) -> list[str]:
        return labels.image_stems(case, frame, root) if root else stated[case, frame]

    images = ImageFinder(stems, arguments.image_root, arguments.image_pattern)
    kinds, objects = list(dict.fromkeys(arguments.viz_types)), listing.objects[: arguments.top_k]
    folder, missing, written = Path(arguments.output), [], 0
    with progress("objects", len(objects)) as advance:
        for rank, item in enumerate(objects, start=1):
            image = None
            if {"image", "combined"} & set(kinds):
                image = read_image(images.find(item.case, item.frame))
                if image is None:
                    missing.append((item.case, item.frame))
            for kind in kinds:
                if kind != "image" or image is not None:
                    name = file_name(f"{rank:03d}_{item.case}_{item.frame}_{item.class_name}")
                    picture = object_picture(kind, item, listing, image)
                    _write_picture(folder / f"{name}_{kind}.png", picture, arguments.force)
                    written += 1
            advance(1)
    _report(missing, images, written, folder)


def run_show(arguments: Namespace) -> None:
    config = config_of(arguments)
    dataset, folder = find_dataset(config), Path(arguments.output)
    images = ImageFinder(dataset.image_stems, arguments.image_root, arguments.image_pattern)
    where = with_known_class(DETECTION.recall, of_class(arguments.class_name), config)
    evaluate = evaluator(arguments)
    table = evaluate(config).table if arguments.mistakes else None
    choice = SceneChoice(where, arguments.case, arguments.frame, arguments.limit, table)
    scenes = Scenes(config, dataset, images, choice)
    size, missing = (config.image.width, config.image.height), list(scenes.without_image)
    found = [(scene, images.find(scene.case, scene.frame), size) for scene in scenes]
    most = worker_count(config, len(found) // _FRAMES_FOR_A_WORKER)
    with (
        closing(map_on_pool(most, _drawn, found)) as drawn,
        progress("frames", len(found)) as advance,
    ):
        for (scene, path, _), (picture, actual) in zip(found, drawn, strict=True):
            if path and actual is None:
                missing.append((scene.case, scene.frame))
            if actual and actual != size and dataset[0].is_clip:
                problem = f"is {actual[0]}x{actual[1]}, not as image.width and height say"
                print(f"{printable(path)} {problem}", file=sys.stderr)
            target = folder / file_name(scene.case) / f"{file_name(scene.frame)}.png"
            _write_picture(target, picture, arguments.force)
            advance(1)
    _report(missing, images, len(scenes), folder)


def _drawn(job: tuple[Scene, str | None, _Size]) -> tuple[bytes, _Size | None]:
    """The picture of a scene, and the size of its image if that could be read."""
    scene, path, size = job
    image = read_image(path)
    actual = None if image is None else (image.shape[1], image.shape[0])
    return scene_picture(scene, image, size), actual


def _write_picture(path: Path, picture: bytes, force: bool) -> None:
    require_replaceable(path, _PICTURE_START, force)
    write_whole(path, picture)


def _read_listing(path: Path) -> WorstListing:
    def without_unknowns(value: Any) -> Any:
        """A point that a table did not know was written as a list of nulls."""
        if isinstance(value, dict):
            return {key: without_unknowns(item) for key, item in value.items()}
        if isinstance(value, list):
            return None if None in value else [without_unknowns(item) for item in value]
        return value

    try:
        return msgspec.convert(without_unknowns(read_json(path)), WorstListing)
    except (msgspec.ValidationError, RecursionError) as error:
        raise fault_in(str(path), 0, f"not a list from `mono3d worst --output`: {error}") from error


def _report(
    missing: Sequence[tuple[str, str]], images: ImageFinder, written: int, folder: Path
) -> None:
    missing = list(dict.fromkeys(missing))
    for case, frame in missing[:_MISSING_NAMED]:
        print(
            f"missing or unreadable image: {printable(images.expected(case, frame))}",
            file=sys.stderr,
        )
    if missing:
        hint = "--image-root and --image-pattern say where images are"
        print(f"no image for {counted(len(missing), 'frame')}; {hint}", file=sys.stderr)
    print(f"{counted(written, 'picture')} written to {printable(folder)}")
