"""`mono3d check`."""

from argparse import Namespace
from pathlib import Path

from ..api.diagnosis import diagnose
from ..formats.images import ImageFinder, usual_image_root
from ..wording import counted
from .engine import engine
from .overrides import config_of


def run_check(arguments: Namespace) -> int:
    config, images, problems = config_of(arguments), None, 0
    if arguments.image_root or arguments.image_pattern:
        root = arguments.image_root or usual_image_root(config)
        images = ImageFinder(root, arguments.image_pattern, config.is_kitti)
    with engine(arguments) as evaluate:
        for finding in diagnose(
            config, evaluate, images, arguments.against and Path(arguments.against)
        ):
            problems += finding.level == "PROBLEM"
            print(
                f"{finding.level:8} {finding.topic}: {finding.text}".replace("\n", "\n" + " " * 9)
            )
    print(f"\n{counted(problems, 'problem')} found")
    return 2 if problems else 0
