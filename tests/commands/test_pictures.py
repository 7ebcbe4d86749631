"""`plot`, `show` and `frames`, and the projection that they draw with."""

import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pytest_mono3d.data.camera import Camera
from pytest_mono3d.data.geometry import corners
from pytest_mono3d.readers.calibration import read_kitti_calibration
from pytest_mono3d.render.pictures import canvas

from ..handmade import detection, label, write_frame
from ..real_data import kitti_config
from ..synthetic.video import write_video

PATHS = ["--gt-path", "gt", "--det-path", "det", "--img-width", 1920]
GROUND = (90, 60, 120)


@pytest.fixture
def two_frames(tmp_path):
    """Only the first has an image."""
    labels = [
        label((800, 500, 1000, 700), at=(0, 1, 12)),
        label((100, 500, 300, 700), at=(-7, 1, 12)),
    ]
    found = [
        detection((805, 505, 1005, 705), at=(0, 1, 14), yaw=2),
        detection((1500, 500, 1700, 700)),
    ]
    for frame in ("000000", "000001"):
        write_frame(tmp_path, labels, found, frame=frame)
    (tmp_path / "gt/clip/camera4.json").write_text(
        '{"focal_v": 900, "cv": 540, "pitch": 0, "distort_coeffs": [0.1, 0, 0, 0]}'
    )
    (tmp_path / "gt/clip/images").mkdir()
    Image.new("RGB", (1920, 1080), GROUND).save(tmp_path / "gt/clip/images/000000.png")


def where(path, colour):
    """The shares of the picture's width at which `colour` is, above the legend."""
    with Image.open(path) as image:
        pixels = np.asarray(image.convert("RGB"), int)[:-45]
    wanted = tuple(bytes.fromhex(colour[1:])) if isinstance(colour, str) else colour
    return np.nonzero(np.abs(pixels - wanted).max(axis=2) < 8)[1] / pixels.shape[1]


def test_plot_draws_each_kind_and_goes_on_without_an_image(two_frames, mono3d):
    mono3d("worst", *PATHS, "--output", "w.json")
    outcome = mono3d(
        "plot", "--input", "w.json", "--viz-types", "bev", "image", "angle", "combined"
    )
    assert "gt/clip/images/000001" in outcome.err
    pictures = sorted(Path("plots").iterdir())
    assert len(pictures) == 4 + 3
    for path in pictures:
        assert len(where(path, canvas.LABEL)) and len(where(path, canvas.DETECTION))
    with_image = [path.name for path in pictures if len(where(path, GROUND)) > 10_000]
    assert with_image == [f"001_clip_000000_vehicle_{kind}.png" for kind in ("combined", "image")]


def test_show_puts_each_outcome_in_its_place(two_frames, mono3d):
    outcome = mono3d("show", *PATHS, "--roi", 0, 0, 1920, 1000)
    assert "no image for 1 frame" in outcome.err
    (path,) = Path("shown/clip").iterdir()
    middles = {canvas.LABEL: 960, canvas.DETECTION: 960, canvas.FALSE_POSITIVE: 1600}
    for colour, x in middles.items():
        assert np.median(where(path, colour)) * 1920 == pytest.approx(x, abs=160)
    assert where(path, canvas.MISSED).max() < 0.35
    assert len(where(path, canvas.ROI))


def test_an_image_pattern(two_frames, mono3d):
    Path("gt/clip/images/000000.png").rename("clip-000001.png")
    mono3d("show", *PATHS, "--image-root", ".", "--image-pattern", "{case}-{frame}.png")
    assert len(where("shown/clip/000001.png", GROUND)) > 10_000


def test_a_fisheye_bends_by_the_kannala_brandt_terms():
    camera = Camera(1000, 800, 960, 540, distortion=(0.1, -0.02, 0.003, 0.0004))
    angle = math.pi / 4
    bent = angle * (1 + 0.1 * angle**2 - 0.02 * angle**4 + 0.003 * angle**6 + 0.0004 * angle**8)
    points = camera.project(np.array([[3.0, 4, 5], [0, 0, 5], [0, 0, -5]]), 1920)
    assert points[:2].ravel() == pytest.approx([960 + 600 * bent, 540 + 640 * bent, 960, 540])
    assert np.isnan(points[2]).all()


def test_projected_cars_fill_their_labelled_boxes_in_kitti(real_kitti, mono3d):
    cars = 0
    for image in sorted((real_kitti / "image_2").iterdir()):
        camera = read_kitti_calibration(real_kitti / "calib" / f"{image.stem}.txt")
        for kind, *values in map(
            str.split, (real_kitti / "label_2" / f"{image.stem}.txt").read_text().splitlines()
        ):
            truncation, _, _, *box, height, width, length, x, y, z, yaw = map(float, values)
            if kind == "Car" and not truncation:
                box3d = np.array([[x, y - height / 2, z, length, height, width, yaw]])
                pixels = camera.project(corners(box3d)[0], 1242)
                assert [*pixels.min(0), *pixels.max(0)] == pytest.approx(box, abs=4)
                cars += 1
    assert cars
    assert "3 pictures" in mono3d("show", "--config", kitti_config(real_kitti, "m3drpn_b")).out


@pytest.fixture
def video():
    write_video("clip.mp4")
    return Path("clip.mp4")


@pytest.mark.parametrize(
    ("flags", "numbers"), [([], range(10)), (["--every", 4, "--format", "png"], [0, 4, 8])]
)
def test_frames_keep_their_own_numbers(video, mono3d, flags, numbers):
    mono3d("frames", video, *flags)
    paths = sorted(Path("images").iterdir())
    assert [path.stem for path in paths] == [f"{number:06d}" for number in numbers]
    for number, path in zip(numbers, paths, strict=True):
        with Image.open(path) as image:
            assert np.mean(image) == pytest.approx(20 + 20 * number, abs=4)


def test_frames_replaces_nothing_unasked_and_names_a_bad_video(video, mono3d):
    Path("images").mkdir()
    Path("images/000003.jpg").write_text("mine")
    assert "--force" in mono3d("frames", video, code=2).err
    video.write_bytes(b"not a video")
    assert "cannot be decoded" in mono3d("frames", video, "--force", code=2).err
    assert [path.read_text() for path in Path("images").iterdir()] == ["mine"]
