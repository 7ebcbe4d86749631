import pytest


def test_the_fixtures(project):
    project.python_suite("""
        def test_loaded(mono3d_config, mono3d_dataset):
            assert mono3d_config.metrics_2d.conf_threshold == 0.4
            assert [case.name for case in mono3d_dataset][:2] == ["clip_00000", "clip_00001"]

        def test_each(mono3d_case, mono3d_result):
            assert mono3d_case.metric("tp") == mono3d_result.metric("tp", cases=mono3d_case.name)
            assert mono3d_case.report["dataset"]["frames"] == 4
    """)
    result = project.run("-v")
    result.assert_outcomes(passed=10 + 1 + 10)
    result.stdout.fnmatch_lines(
        ["*case[[]clip_00009]*", "*test_loaded*", "*test_each[[]clip_00000]*"]
    )


def test_a_marker_on_one_test_names_its_own_config(project):
    project.python_suite("""
        def test_base(mono3d_result):
            assert mono3d_result.metric("recall") > 0.7

        @pytest.mark.mono3d("blind.yaml")
        def test_blind(mono3d_result):
            assert mono3d_result.metric("recall") < 0.5
    """)
    project.run().assert_outcomes(passed=2 * 10 + 2)


def test_a_plain_assertion_fails_like_a_gate(project):
    project.python_suite("""
        def test_depth(mono3d_result):
            assert mono3d_result.metric("longitudinal_mean", "vehicle", distance=(0, 30)) <= 0.1

        def test_undefined(mono3d_result):
            assert mono3d_result.metric("lateral_mean", distance=(900, 999)) <= 1
    """)
    result = project.run(code=1)
    result.stdout.fnmatch_lines(
        [
            "longitudinal_mean (vehicle, distance [[]0-30m]) is * m, over the max of 0.1000 m*",
            "Cases that contribute most:",
            "lateral_mean (*): it is undefined*",
        ]
    )


def test_a_fixture_without_the_marker_says_what_to_add(project):
    project.pytester.makepyfile("def test_it(mono3d_result): assert mono3d_result.cases")
    assert "@pytest.mark.mono3d(" in project.run(code=1).text


def test_comparison_assertions(project):
    project.suite(baseline={"det_path": "base"}, dataset={"det_path": "deep"})
    source = """
        def test_near(mono3d_comparison):
            mono3d_comparison.assert_no_regression("longitudinal_mean", "vehicle", distance=(0, 30))
            mono3d_comparison.assert_lost_fraction(max=0)

        def test_all(mono3d_comparison):
            mono3d_comparison.assert_no_regression("longitudinal_mean", "vehicle", max_regression="5%")

        def test_mistyped(mono3d_comparison):
            mono3d_comparison.assert_no_regression("longitudinal_mean", max_regression="5 percent")
    """
    project.python_suite(source, "suite.eval.yaml")
    result = project.run("test_suite.py", code=1)
    result.assert_outcomes(passed=11, failed=2)
    assert "is worse than the baseline" in result.text


def test_a_numpy_property_cannot_turn_a_failing_run_green(project):
    project.python_suite("""
        import numpy

        def test_it(mono3d_result, record_property):
            record_property("recall", numpy.float64(0.5))
            assert mono3d_result.metric("recall") >= 1
    """)
    project.run("-n2", code=1).assert_outcomes(passed=10, failed=1)


def test_an_internal_error_on_a_worker_fails_the_run(project):
    project.python_suite("""
        def test_it(mono3d_result, record_property):
            record_property("unsendable", object())
            assert mono3d_result.metric("recall") >= 0
    """)
    assert project.pytester.runpytest_subprocess("-n2").ret in (1, 3)


@pytest.mark.parametrize(
    "failing",
    ["len([]) >= 3", "missing <= 5 and len([]) >= 3", "missing <= 5 and not 'text'"],
)
def test_an_unrelated_failure_is_not_blamed_on_a_figure(project, failing):
    project.python_suite(f"""
        def test_it(mono3d_result):
            missing = mono3d_result.metric("missing_frames")
            assert missing == 0
            assert {failing}
    """)
    text = project.run(code=1).text
    assert f">       assert {failing}" in text
    assert "missing_frames (" not in text


def test_a_breach_adds_to_pytests_message_and_figures_cross_xdist(project):
    project.python_suite("""
        import json

        def test_it(mono3d_result, record_property):
            cases, recall = mono3d_result.metric("cases"), mono3d_result.metric("recall")
            record_property("both", {"figures": [cases, recall]})
            assert (json.dumps(cases), len(range(cases)), type(recall)) == ("10", 10, float)
            assert 11 <= cases, "too few clips"
    """)
    result = project.run("-n1", code=1)
    result.stdout.fnmatch_lines(["E*too few clips", "E*assert 11 <= 10", "cases (*under the min*"])
