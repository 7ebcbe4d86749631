"""`--mono3d-det-path=SUITE=DIR`."""

import shutil

import pytest

RECALL, OPTION = "metric: recall, min: 0.6", "--mono3d-det-path="


@pytest.fixture
def two_rois(project):
    project.suite(RECALL, name="roi0")
    project.suite(RECALL, name="roi1", extends="twin.yaml")
    return project


@pytest.mark.parametrize("options", [[], ["-n2"]], ids=str)
def test_each_suite_gets_its_own_results(two_rois, options):
    paths = [f"{OPTION}roi0.eval.yaml=deep", f"{OPTION}./roi1.eval.yaml=blind"]
    text = two_rois.run(*paths, *options, code=1).text
    assert "roi0.eval.yaml: 1 passed" in text
    assert "roi1.eval.yaml: 1 failed" in text
    assert "FAILED (deep, blind)" in text


def test_a_plain_folder_is_for_the_suites_that_are_not_named(two_rois):
    assert (
        "(deep, blind)"
        in two_rois.run(f"{OPTION}blind", f"{OPTION}roi0.eval.yaml=deep", code=1).text
    )


def test_a_python_suite_is_named_by_its_config(project):
    project.python_suite("def test_it(mono3d_result): assert mono3d_result.metric('recall') > 0.6")
    assert "FAILED (blind)" in project.run(f"{OPTION}base.yaml=blind", code=1).text


@pytest.mark.parametrize("name", ["lr=0.1", "roi0.eval.yaml=run"])
def test_a_folder_with_an_equals_sign(two_rois, name):
    shutil.copytree("blind", name)
    assert f"FAILED ({name})" in two_rois.run("roi0.eval.yaml", OPTION + name, code=1).text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"{OPTION}roi2.eval.yaml=blind", "names 'roi2.eval.yaml', but no suite"),
        (f"{OPTION}roi2.eval.yaml=blind -n2", "names 'roi2.eval.yaml', but no suite"),
        (f"{OPTION}roi1.eval.yaml=blind -kroi0", "names 'roi1.eval.yaml', but no suite"),
        (f"{OPTION}roi0.eval.yaml=blind {OPTION}roi0.eval.yaml=deep", "two folders"),
        (f"{OPTION}roi0.eval.yaml=deep {OPTION}roi1.eval.yaml=deep", "different results"),
        (f"{OPTION}blind {OPTION}deep", "several folders"),
        (f"{OPTION}roi0.eval.yaml=", "the path is empty"),
    ],
)
def test_results_that_would_go_unjudged_are_a_usage_error(two_rois, options, message):
    assert message in two_rois.run(*options.split(), code=4).text
