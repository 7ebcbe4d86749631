"""The report page in a real browser, and names that try to be something other than text."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

from ..synthetic.detector import Detector
from ..synthetic.files import write_dataset
from ..synthetic.road import NAMES

CASES = [
    "<script>alert(1)",
    "a|b",
    "$x^$",
    "路口 一",
    "[red]x",
    "it's `id`",
    "-x",
    "\x1b[31m",
    "*a*_b_",
    "a..",
]
CLASS = "<img src=x onerror=alert(2)>|$y$"
DEPTH = "metric: longitudinal_mean, max_regression: 5%"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def opened(browser):
    """Opens a page; afterwards, checks that it logged, asked and fetched nothing."""
    page, events = browser.new_page(), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request))

    def open_page(path):
        page.goto(Path(path).absolute().as_uri())
        return page

    yield open_page
    page.close()
    assert events == []


def test_the_page_of_a_failed_run(project, opened):
    project.suite(
        "metric: map, min: 0.3", DEPTH, extends="deep.yaml", baseline={"det_path": "base"}
    )
    project.run("--mono3d-output-dir=out", code=1)
    assert Path("out/summary.md").read_text().startswith("# mono3d: FAILED")
    page = opened("out/suite/report.html")
    assert page.locator(".banner").inner_text() == "FAILED (deep)"
    assert page.locator("#verdicts > p").inner_text() == "Gates: 1 failed, 1 passed"
    assert page.locator("h2").all_inner_texts() == [
        "Summary", "Error against distance", "Change against distance", "Precision and recall",
        "From above", "Common and unique matches", "Cases", "Worst objects", "Every figure",
    ]  # fmt: skip

    def labels():
        page.locator("#cases th", has_text="labels").click()
        return [int(text) for text in page.locator("#cases td:nth-child(3)").all_inner_texts()]

    rising, falling = labels(), labels()
    assert rising == sorted(rising) == falling[::-1]
    assert len(set(rising)) > 3


def test_the_pages_of_the_commands(own_clips, mono3d, opened):
    mono3d("eval", "--config", "base.yaml", "--formats", "html")
    mono3d("compare", "--model1", "base.yaml", "--model2", "twin.yaml", "--html")
    for path in (
        "eval_results/evaluation_report.html",
        "comparison_results/comparison_report.html",
    ):
        assert opened(path).locator("#cases tbody tr").count() == 10


@pytest.fixture
def odd_names(project):
    models = {"base": Detector(), "deep": Detector(luck="base", far=0, far_stretch=1.2)}
    write_dataset(project.path / "odd", CASES, 2, 12, models)
    classes = {"class_names": [CLASS, *NAMES[1:]], "3d_classes": [0], "2d_classes": []}
    classes["map"] = {"vehicle": CLASS}
    gates = (f"{DEPTH}, cases: each, class: each", DEPTH)
    project.suite(
        *gates, extends="odd/deep.yaml", baseline={"det_path": "odd/base"}, classes=classes
    )
    return project.run("--mono3d-output-dir=out", "--color=no", code=1)


def test_names_stay_text_on_the_page(odd_names, opened):
    page = opened("out/suite/report.html")
    shown = {text.strip() for text in page.locator("#cases td:first-child").all_text_contents()}
    assert shown == {name.replace("\x1b", r"\x1b") for name in CASES}
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    assert any(CLASS in text for text in page.locator("svg .title").all_text_contents())


@pytest.mark.parametrize(
    "name", ["summary.md", "suite/COMPARISON_REPORT.md", "suite/EVALUATION_REPORT.md"]
)
def test_names_stay_text_in_markdown(odd_names, name):
    source = Path("out", name).read_text()
    tokens = MarkdownIt().enable("table").parse(source)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert any(CLASS in child.content for child in inline)
    assert not re.search(r"(?<!\\)\$", source)


def test_names_stay_text_on_the_terminal_and_in_commands(odd_names, mono3d):
    assert "\x1b" not in odd_names.text
    commands = re.findall(r"(?m)^  mono3d (worst .*--case.*)", odd_names.text)
    assert len(commands) == len(CASES)
    for command in commands:
        if "$'\\x" not in command:
            assert CLASS in mono3d(*shlex.split(command)).out


def test_no_name_places_a_file_outside_the_output_folder(odd_names, mono3d):
    before = set(Path().rglob("*"))
    suite = ["--config", "suite.eval.yaml"]
    mono3d("eval", *suite, "--per-case-reports", "--output-dir", "a/b/eval")
    mono3d("worst", *suite, "--per-case", 1, "--output", "a/b/w.json")
    listing = Path("a/b/w.json")
    listing.write_text(listing.read_text().replace('"a.."', '"/../../../up"'))
    mono3d("plot", "--input", listing, "--viz-types", "bev", "--output", "a/b/plots")
    mono3d("show", *suite, "--limit", 10, "--output", "a/b/shown")
    written = [path for path in set(Path().rglob("*")) - before if path.is_file()]
    assert {path.parts[:3] for path in written} == {
        ("a", "b", n) for n in ("eval", "w.json", "plots", "shown")
    }
    assert len(written) == 3 + 1 + 3 * len(CASES)
