"""A folder of suites, run through pytester."""

import os
import textwrap

import yaml


class UserProject:
    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path
        self.baseline = self.path / "baselines/models/release/suite.npz"
        self.snapshot = self.path / "baselines/reports/suite.eval/report.json"
        pytester.makeini("[pytest]")
        os.chdir(self.path)

    def suite(self, *gates, name="suite", **keys):
        """Write a YAML suite on the model `base`. A gate is the text between its braces."""
        stated = {"extends": "base.yaml", **keys}
        stated["gates"] = [yaml.safe_load(f"{{{gate}}}") for gate in gates]
        (self.path / f"{name}.eval.yaml").write_text(yaml.safe_dump(stated), encoding="utf-8")

    def stored_suite(self, *gates, **keys):
        """The same, with `base` recorded as its baseline."""
        self.suite(*gates, baseline={"name": "release"}, **keys)
        self.run("--mono3d-update-baseline")

    def python_suite(self, source, config="base.yaml"):
        head = f"import os, pytest\npytestmark = pytest.mark.mono3d({config!r})\n"
        (self.path / "test_suite.py").write_text(head + textwrap.dedent(source), encoding="utf-8")

    def run(self, *arguments, code=0, process=False):
        """Run pytest and check its exit code. The result gains `.text`, all that was printed."""
        runner = self.pytester.runpytest_subprocess if process else self.pytester.runpytest
        result = runner("-p", "no:hypothesispytest", *arguments)
        result.text = "\n".join(result.outlines + result.errlines)
        assert result.ret == code, result.text
        return result

    def gates(self, *arguments, code=0):
        """Run pytest, and give each gate's outcome by its id."""
        reports = self.run(*arguments, code=code).reprec.getreports("pytest_runtest_logreport")
        return {
            report.nodeid.partition("::gate[")[2][:-1]: report.outcome
            for report in reports
            if report.when == "call" and "::gate[" in report.nodeid
        }


def files_under(folder):
    """Every file's bytes, by its path from `folder`."""
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
