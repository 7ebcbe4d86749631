"""A file as people save it gives the clean file's result."""

import re
import shutil
import tempfile
from pathlib import Path

import pytest

from pytest_mono3d import evaluate

from ..handmade import assert_holds, figures
from ..synthetic.files import write_dataset
from ..synthetic.kitti_files import write_kitti

NUMBER = r"(?<![\w.])-?\d+\.\d+(?![\w.])"
ANY_TEXT = {
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "trailing space": lambda text: text.replace("\n", " \t\n"),
    "leading space": lambda text: "  " + text.replace("\n", "\n  "),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n \n"),
    "no final newline": str.rstrip,
}
COMMENTS = {"comments": lambda text: "# 注释, too\n" + text + "  # end"}
EXPONENTS = {"exponents": lambda text: re.sub(NUMBER, lambda n: f"{float(n[0]):.15E}", text)}
FIELDS = {
    "tabs": lambda text: text.replace(" ", "\t"),
    "no-break spaces": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
    "ideographic spaces": lambda text: text.replace(" ", "\N{IDEOGRAPHIC SPACE}"),
    "several spaces": lambda text: text.replace(" ", "   "),
    "commas": lambda text: text.replace(" ", ","),
    "commas and spaces": lambda text: text.replace(" ", ", ").replace("\n", ",\n"),
    "upper case": str.upper,
    "ids as floats": lambda text: re.sub(r"(?m)^(\d+) ", r"\1.0 ", text),
    "no leading zero": lambda text: re.sub(r"(?<=[ -])0\.(?=\d)", ".", text),
    "plus signs": lambda text: re.sub(r" (?=\d)", " +", text),
}
LINE_FORMS = ANY_TEXT | COMMENTS | EXPONENTS | FIELDS
NUMBERS_AS_STRINGS = {"strings": lambda text: re.sub(NUMBER, r'"\g<0>"', text)}
JSON_FORMS = (
    ANY_TEXT
    | EXPONENTS
    | NUMBERS_AS_STRINGS
    | {"other keys": lambda text: text.replace("{", '{"说明": {"a": [null]}, ')}
    | {"NaN in other keys": lambda text: text.replace("{", '{"v": [NaN, -Infinity, "\\"NaN"], ')}
)


def result_of(root):
    return figures(evaluate(root / "base.yaml", cache_dir=None))


def assert_same_after(root, pattern, change):
    clean, paths = result_of(root), list(root.glob(pattern))
    assert paths and clean["2d_evaluation"]["overall"]["tp"]
    for path in paths:
        change(path)
    assert result_of(root) == clean


def rewritten(form):
    return lambda path: path.write_bytes(form(path.read_text().rstrip("\n") + "\n").encode())


@pytest.mark.parametrize("side", ["gt", "base"])
@pytest.mark.parametrize("form", LINE_FORMS)
@pytest.mark.parametrize("write", [write_dataset, write_kitti])
def test_lines(tmp_path, write, form, side):
    assert_same_after(write(tmp_path, 1, 3), f"{side}/**/*.txt", rewritten(LINE_FORMS[form]))


@pytest.mark.parametrize("pattern", ["gt/*/labels_json/*", "base/*/*/*", "gt/*/camera4.json"])
@pytest.mark.parametrize("form", JSON_FORMS)
def test_json(tmp_path, form, pattern):
    root = write_dataset(tmp_path, 1, 3, form="json")
    assert_same_after(root, pattern, rewritten(JSON_FORMS[form]))


@pytest.mark.parametrize("form", ANY_TEXT | COMMENTS)
def test_split_lists(tmp_path, form):
    root = write_dataset(tmp_path, ["one", "two 二", "three"], 2)
    (root / "val.txt").write_text("one\ntwo 二\n")
    config = root / "base.yaml"
    config.write_text(config.read_text().replace("dataset:", "dataset:\n  split: val.txt"))
    assert_same_after(root, "val.txt", rewritten(LINE_FORMS[form]))
    assert result_of(root)["dataset"]["cases"] == 2


def _linked(path):
    elsewhere = Path(tempfile.mkdtemp(dir=Path.cwd())) / "moved"
    path.rename(elsewhere)
    path.symlink_to(elsewhere)


def _littered(folder):
    for name in (".DS_Store", "._000000.txt", "Thumbs.db", "notes.txt", "000000.txt.bak"):
        (folder / name).write_bytes(b"\x00\xff")
    (folder / ".ipynb_checkpoints").mkdir()


@pytest.mark.parametrize(
    ("pattern", "change"),
    [
        ("*/*/*/*.txt", lambda path: path.rename(path.with_suffix(".TXT"))),
        ("*/clip*/*", lambda path: path.rename(path.with_name(path.name.upper()))),
        ("*/clip*/*/*.txt", _linked),
        ("*/clip*", _linked),
        ("*/clip*/*s", _littered),
        ("*/clip*", _littered),
        ("gt", _littered),
        ("*/clip*", lambda path: path.rename(path.with_name(f"路口 {path.name}"))),
    ],
    ids=[
        "endings",
        "folders",
        "file links",
        "case links",
        "litter",
        "in cases",
        "on top",
        "Chinese",
    ],
)
def test_names_links_and_stray_files(tmp_path, pattern, change):
    assert_same_after(write_dataset(tmp_path / "my data", 2, 2), pattern, change)


def test_two_levels_of_folders(tmp_path):
    root = write_dataset(tmp_path, ["cncap/a", "cncap/b", "road/a"], 2)
    config = root / "base.yaml"
    config.write_text(config.read_text().replace("dataset:", "dataset:\n  path_depth: 2"))
    result = evaluate(config)
    assert result.cases == ["cncap/a", "cncap/b", "road/a"]
    assert result.metric("frames", cases="cncap/*") == 4


def test_short_and_long_label_lines_agree(tmp_path):
    def shortened(line):
        values = line.split()
        return " ".join(
            values[:15] + values[18:] if len(values) == 50 else values[: len(values) // 18 * 13 + 5]
        )

    change = rewritten(lambda text: "\n".join(map(shortened, text.splitlines())))
    assert_same_after(write_dataset(tmp_path, 2, 3), "gt/*/labels/*", change)
    lines = (tmp_path / "gt/clip_00000/labels/000000.txt").read_text().splitlines()
    assert {5, 47} <= {len(line.split()) for line in lines}


def test_json_results_give_what_txt_results_give(tmp_path):
    in_txt, in_json = (write_dataset(tmp_path / f, 3, 3, form=f) for f in ("txt", "json"))
    assert_holds(result_of(in_json), result_of(in_txt), 1e-9)
    shutil.rmtree(in_json / "gt")
    shutil.copytree(in_txt / "gt", in_json / "gt")
    assert result_of(in_json) == result_of(in_txt)
