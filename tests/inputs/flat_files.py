"""Small flat folders, in the working directory."""

from pathlib import Path

from pytest_mono3d import evaluate

CAR = "Car 0 0 0.3 100 100 200 180 1.5 1.6 4 0 1.5 20 0.3"
FOUND_CAR = "Car 0 0 0.3 100 100 200 180 1.5 1.6 4 0 1.5 20.5 0.3 0.9"
#: The same image box as shares of 1000 x 1000 pixels.
CAR_SHARES = "0.15 0.14 0.1 0.08"


def write(files):
    """`files` maps each path to its text or its lines."""
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        lines = [content] if isinstance(content, str) else content
        Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def settings(dataset=None, **sections):
    paths = {"gt_path": "gt", "det_path": "det"} | (dataset or {})
    return {"dataset": paths, "image": {"width": 1000, "height": 1000}, **sections}


def run(files=None, dataset=None, **sections):
    write(files or {})
    return evaluate(settings(dataset, **sections), cache_dir=None)


def metrics(result, *names):
    return [result.metric(name) for name in names]
