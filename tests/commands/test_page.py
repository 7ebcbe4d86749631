"""The report page in a real browser, and names that try to be something other than text."""

import json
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
PAGE = "out/suite/report.html"
PHONE = {"width": 390, "height": 844}
CONTRAST = """element => {
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3)
        .map(v => ((v / 255 + 0.055) / 1.055) ** 2.4)
        .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
    const style = getComputedStyle(element), ratio = light(style.color) / light(style.backgroundColor);
    return Math.max(ratio, 1 / ratio);
}"""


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
    page.set_default_timeout(10_000)
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request))

    def open_page(path):
        page.goto(Path(path).absolute().as_uri())
        return page

    yield open_page
    page.close()
    assert events == []


@pytest.fixture
def red_page(project, opened):
    """Of a model that puts everything beyond 30 m too far away."""
    project.suite(
        "metric: map, min: 0.3", DEPTH, extends="deep.yaml", baseline={"det_path": "base"}
    )
    project.run("--mono3d-output-dir=out", code=1)
    return opened(PAGE)


def lines_under(page, group):
    return page.locator(f"#verdict [data-group={group}]").all_inner_texts()


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def cards_under(holder, title):
    return holder.locator(f"h3:has-text('{title}') ~ .cards").first.locator("figure")


def test_the_first_screen_has_the_verdict_the_date_and_the_navigation(red_page):
    assert red_page.locator(".banner").inner_text() == "FAILED (deep)"
    assert re.fullmatch(r"depth error .* most .*beyond 30 m", lines_under(red_page, "Worse")[0])
    assert red_page.locator("#tally").inner_text() == "1 failed, 1 passed"
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", red_page.locator("time").inner_text())
    navigation = red_page.locator("nav").bounding_box()
    assert navigation["y"] + navigation["height"] < red_page.viewport_size["height"]
    for link in red_page.locator("nav a").all():
        assert red_page.locator(link.get_attribute("href")).count() == 1
    assert red_page.locator("main h2").all_inner_texts() == [
        "Gates", "Worst objects", "Cases", "From above", "Error against distance",
        "Change against distance", "Error against lateral position", "Common and unique matches",
        "Recall and false positives against distance", "Precision and recall", "False positives",
        "Every figure",
    ]  # fmt: skip


def test_gates_are_filtered_by_word_by_verdict_and_by_cause(red_page):
    def shown():
        return red_page.locator("#gates tbody tr:visible button").all_inner_texts()

    assert shown() == ["longitudinal_mean", "map"]
    red_page.get_by_label("Filter the gates").fill("MIN 0.3")
    assert shown() == ["map"]
    red_page.locator("#verdict a", has_text="depth error").click()
    assert shown() == ["longitudinal_mean"]
    red_page.get_by_label("failed", exact=True).uncheck()
    assert shown() == []


def test_cases_sort_by_number_with_the_worst_first(red_page):
    headings = red_page.locator("#cases th").all_inner_texts()

    def column(heading, clicks):
        index = headings.index(heading)
        for _ in range(clicks):
            red_page.locator("#cases th").nth(index).click()
        texts = red_page.locator(f"#cases td:nth-child({index + 1})").all_inner_texts()
        return [float(text) for text in texts]

    change = column("Δ depth error (m)", 0)
    assert change == sorted(change, reverse=True)
    recall = column("recall", 1)
    assert recall == sorted(recall)
    falling, rising = column("labels", 1), column("labels", 1)
    assert rising == sorted(rising) == falling[::-1]
    assert len(set(rising)) > 3


def test_a_case_leads_to_the_objects_that_the_command_lists(red_page, mono3d):
    link = red_page.locator("#cases tbody button").first
    case = link.inner_text()
    link.click()
    dialog = red_page.locator("dialog")
    assert {name.split(" / ")[0] for name in dialog.locator("b").all_inner_texts()} == {case}
    assert cards_under(dialog, "Missed objects").count() > 0
    assert dialog.locator("h3", has_text="False positives").count() == 1

    flags = ["--config", "suite.eval.yaml", "--baseline", "base", "--case", case]
    mono3d("worst", *flags, "--error", "longitudinal", "--output", "worst.json")
    worst = json.loads(Path("worst.json").read_text())["objects"][0]
    card = cards_under(dialog, "got worse in depth").first
    assert card.locator("b").inner_text() == f"{case} / {worst['frame']}"
    shown = [float(text) for text in re.findall(r": ([\d.]+) m", card.inner_text())]
    assert shown == pytest.approx([worst["baseline_error"], worst["error"]], abs=0.006)
    # Too far away is higher up than both the label and the baseline's box.
    tops = [
        card.locator(f".above .{c}").bounding_box()["y"] for c in ("model", "truth", "baseline")
    ]
    assert tops[0] < min(tops[1:])
    assert dialog.locator(".track").first.locator("path").count() == 3


def test_a_gate_and_a_cell_of_the_map_lead_to_their_objects(red_page):
    def depths():
        cards = cards_under(red_page.locator("dialog"), "got worse in depth")
        found = [float(re.search(r"z\s([\d.]+)", text)[1]) for text in cards.all_inner_texts()]
        red_page.get_by_role("button", name="Close").click()
        return found

    red_page.locator("#gates tbody button").first.click()
    assert "is worse than the baseline" in red_page.locator("dialog .reason").inner_text()
    assert min(depths()) > 30
    cell = red_page.locator("#map rect.worse").last
    near, far = map(
        float, re.search(r"z (\S+) to (\S+) m", cell.get_attribute("data-name")).groups()
    )
    cell.click()
    found = depths()
    assert near <= min(found) <= max(found) <= far


def test_the_false_positives_on_the_page_are_those_of_the_report(red_page):
    report = json.loads(Path("out/suite/evaluation_report.json").read_text())
    by_type = red_page.locator("h3:has-text('by type') + div td:last-child").all_inner_texts()
    assert sum(map(int, by_type)) == report["2d_evaluation"]["overall"]["fp"] > 0
    vehicle = report["2d_evaluation"]["per_class"]["vehicle"]
    ring = red_page.locator("svg[aria-label=vehicle] .ring.model").text_content()
    assert ring.endswith(f"recall {vehicle['recall']:.3f}, precision {vehicle['precision']:.3f}")
    assert red_page.locator("svg[aria-label=vehicle] polyline.score").count() == 2


def test_the_charts_show_the_figures_of_the_report(red_page):
    report = json.loads(Path("out/suite/comparison_report.json").read_text())
    chart = red_page.locator("svg[aria-label='vehicle: depth error']").first
    rows = [
        row for key, row in report["3d_comparison"]["vehicle"]["by_distance"].items() if "[" in key
    ]
    for side, colour in (("model1", "baseline"), ("model2", "model")):
        drawn = [text.split()[0] for text in chart.locator(f"circle.{colour}").all_text_contents()]
        assert drawn == [
            f"{row['longitudinal_mean'][side]:.4f}" for row in rows if row["n_samples"]
        ]


def test_the_page_fits_a_phone_and_paper_and_has_a_dark_mode(red_page):
    def ground():
        return red_page.evaluate("getComputedStyle(document.body).backgroundColor")

    red_page.set_viewport_size(PHONE)
    red_page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert not scrolls_sideways(red_page)
    red_page.locator("#gates tbody button").first.click()
    for part in ("dialog", "#gates .scroll", "nav"):
        assert red_page.locator(part).evaluate("part => part.scrollWidth <= part.clientWidth")
    light = ground()
    red_page.emulate_media(color_scheme="dark")
    assert ground() != light
    assert red_page.locator("body").evaluate(CONTRAST) > 7
    red_page.emulate_media(media="print")
    assert ground() == light
    assert red_page.locator("#cases .scroll").evaluate(
        "part => part.scrollHeight <= part.clientHeight"
    )


@pytest.mark.parametrize(
    ("arguments", "code", "banner", "said"),
    [
        (["--mono3d-update-baseline"], 0, "passed (base)", "every gate was skipped"),
        (["-k", "not recall"], 0, "PARTIAL (base): 1 gate left out", "identical"),
        (["--mono3d-det-path=nowhere"], 1, "COULD NOT EVALUATE (nowhere)", "no such folder"),
    ],
)
def test_every_state_has_a_readable_banner(project, opened, arguments, code, banner, said):
    project.stored_suite(DEPTH, "metric: recall, max_regression: 0.01")
    project.run("--mono3d-output-dir=out", *arguments, code=code)
    page = opened(PAGE)
    page.set_viewport_size(PHONE)
    assert page.locator(".banner").inner_text() == banner
    assert said in page.locator("#verdict").inner_text()
    assert not scrolls_sideways(page)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.locator(".banner").evaluate(CONTRAST) > 4.5


def test_a_python_suite_shows_its_tests_and_each_case_leads_to_its_objects(project, opened):
    project.python_suite(
        """
        def test_depth(mono3d_result):
            assert mono3d_result.metric("longitudinal_mean") < 0.001

        def test_clip(mono3d_case):
            assert mono3d_case.metric("recall") > 0.1
        """
    )
    project.run("--mono3d-output-dir=out", code=1)
    page = opened("out/test_suite/report.html")
    assert "test_depth" in page.locator("#gates tr.failed").inner_text()
    assert page.locator("#tests tr.passed", has_text="test_clip[").count() == 10
    link = page.locator("#tests tbody button").last
    link.click()
    assert page.locator("dialog b").first.inner_text().startswith(f"{link.inner_text()} / ")


def test_a_parity_gate_leads_to_both_models_boxes(project, opened):
    gate = "metric: parity_longitudinal_p99, max: 0.01"
    project.suite(gate, extends="deep.yaml", baseline={"det_path": "base"})
    project.run("--mono3d-output-dir=out", code=1)
    page = opened(PAGE)
    page.locator("#gates tbody button").click()
    card = page.locator("dialog figure").first
    assert float(re.search(r"difference: (\S+) m", card.inner_text())[1]) > 0.12 * 30
    assert card.locator(".above path").count() == 2


def test_real_models_on_the_first_screen(real_native, pytester, mono3d, opened):
    def page_of(model):
        run = pytester.runpytest(
            f"--mono3d-det-path={real_native / model}", "--mono3d-output-dir=out"
        )
        assert run.ret == 1
        return opened("out/m3drpn_b/report.html")

    pytester.makeini("[pytest]")
    pytester.chdir()
    mono3d("init", "--config", real_native / "m3drpn_b.yaml")
    page = page_of("m3drpn_a")
    assert lines_under(page, "Worse")[0].startswith("depth error")
    assert page.locator("[data-group=Worse]").first.bounding_box()["y"] < 300
    page = page_of("mmdet3d_lidar")
    assert lines_under(page, "Worse")[0].startswith("false positives")
    assert lines_under(page, "Better")[0].startswith("depth error")


def test_the_pages_of_the_commands(own_clips, mono3d, opened):
    mono3d("eval", "--config", "base.yaml", "--formats", "html")
    mono3d("compare", "--model1", "base.yaml", "--model2", "twin.yaml", "--html")
    for path in (
        "eval_results/evaluation_report.html",
        "comparison_results/comparison_report.html",
    ):
        page = opened(path)
        assert page.locator("#cases tbody tr").count() == 10
        assert page.locator("#worst figure").count() > 10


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
    return project.run("-v", "--mono3d-output-dir=out", "--color=no", code=1)


def test_names_stay_text_on_the_page(odd_names, opened):
    page = opened(PAGE)
    for link in page.locator("#cases tbody button").all():
        link.click()
        assert page.locator("dialog h2").inner_text() == link.inner_text()
        assert link.inner_text() in page.locator("dialog figure").first.inner_text()
        assert CLASS in page.locator("dialog figure").first.inner_text()
        page.keyboard.press("Escape")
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
