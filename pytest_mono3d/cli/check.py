"""`mono3d check`."""

from argparse import Namespace
from pathlib import Path

from ..wording import counted
from .diagnosis import diagnose
from .overrides import config_of
from .workers import evaluator


def run_check(arguments: Namespace) -> int:
    config, problems = config_of(arguments), 0
    old_report = Path(arguments.against) if arguments.against else None
    evaluate = evaluator(arguments)
    for finding in diagnose(
        config, evaluate, arguments.image_root, arguments.image_pattern, old_report
    ):
        problems += finding.level == "PROBLEM"
        print(f"{finding.level:8} {finding.topic}: {finding.text}".replace("\n", "\n" + " " * 9))
    print(f"\n{counted(problems, 'problem')} found")
    return 2 if problems else 0
