"""Frames of KITTI rows, small enough to work out on paper."""

from pytest_mono3d import evaluate

from ..handmade import slot
from ..synthetic.kitti_files import row


def box3d(index, yaw=0.0, z=20):
    return 6 * index, 1, z, 4, 1.5, 1.8, yaw


def objects(count, *score, kind="Car", **more):
    """Rows that overlap each other neither in the image nor in 3D."""
    return [row(kind, slot(i), box3d(i, **more), *score) for i in range(count)]


def with_fields(rows, **values):
    """`rows` with other values in some of the fields."""
    names = "type truncation occlusion alpha x1 y1 x2 y2 h w l x y z ry score".split()
    fields = (dict(zip(names, line.split(), strict=False)) | values for line in rows)
    return [" ".join(map(str, line.values())) for line in fields]


def write_frames(folder, frames):
    folder.mkdir(exist_ok=True)
    for index, rows in enumerate(frames):
        (folder / f"{index:06d}.txt").write_text("".join(f"{line.strip()}\n" for line in rows))


def config_for(protocol, model="det", **sections):
    dataset = {"gt_path": "gt", "det_path": model, "gt_format": "kitti", "det_format": "kitti"}
    return sections | {"dataset": dataset | sections.get("dataset", {}), "protocols": [protocol]}


def evaluate_frames(root, protocol, labels, found, model="det", **sections):
    """`root` is the working directory. Each side has a list of rows for each frame."""
    write_frames(root / "gt", labels)
    write_frames(root / model, found)
    return evaluate(config_for(protocol, model, **sections), cache_dir=None)


def as_clips(root, frames):
    """The `dataset` keys that make each frame a case of its own: clip0, clip1 and so on."""
    lines = (f"{index:06d},clip{index},0\n" for index in range(frames))
    (root / "clips.csv").write_text("frame,case,position\n" + "".join(lines))
    return {"clips": "clips.csv"}
