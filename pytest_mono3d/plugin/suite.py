"""A config under pytest: its model, its baseline and its judge, each made once in a process."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..api.comparison import Comparison, comparison_of
from ..api.result import Result
from ..api.sources import Model
from ..config.settings import Config
from ..data.frames import Case
from ..engine.lining_up import can_be_rematched
from ..engine.loading import live_baseline
from ..engine.rematch import Rematcher
from ..errors import InputError, Mono3DError
from ..gates.command import Commands
from ..gates.judge import Judge
from ..gates.movements import standing_against, standing_alone
from ..gates.standing import Standing
from ..gates.verdict import Verdict
from ..store.archive import Archive
from ..store.run_folder import TaskSlots
from ..store.table_files import baseline_path, read_table
from .options import Options
from .shared_evaluation import Once, SharedEvaluation, evaluation_key


class Suite:
    def __init__(
        self, config: Config, options: Options, shared: Callable[[Config], SharedEvaluation]
    ) -> None:
        self.config, self._options = config, options
        self.model = shared(config)
        labels = {k: v for k, v in options.overrides.items() if k == "dataset.gt_path"}
        self.live = Once(lambda: (old := live_baseline(config, labels)) and shared(old))
        self.result = Once(self._result)
        self._baseline = Once(self._open_baseline)
        self._rematching = Once(self._rematching_slots)
        self.comparison = Once(self._compared)
        self.judge = Once(self._judge)
        #: For its judges, which without -v explain each cause once.
        self.explained: dict[str, Verdict] | None = None if options.is_verbose else {}

    @property
    def model_name(self) -> str:
        return self._options.label or os.path.basename(self.config.dataset.det_path or "")

    @property
    def stored_baseline(self) -> Path | None:
        name = self.config.baseline and self.config.baseline.name
        return baseline_path(self._options.baselines, name, self.config.stem) if name else None

    @property
    def is_updating(self) -> bool:
        return self._options.update_baseline and self.stored_baseline is not None

    @property
    def commands(self) -> Commands:
        stated, options = self.config.baseline, self._options
        baseline = self.stored_baseline or (stated.config or stated.det_path if stated else None)
        paths = {
            "--config": self.config.source,
            "--det-path": options.det_path,
            "--gt-path": options.gt_path,
        }
        return Commands(paths, baseline)

    def cases(self) -> Sequence[Case]:
        """None if the dataset cannot be listed; using the suite then raises why."""
        try:
            return self.model.dataset()
        except Mono3DError:
            return []

    def check_cases(self, names: Sequence[str]) -> None:
        self.model.check_cases(names)
        if live := self.live():
            live.check_cases([name for name in names if name in live.task_of])
        elif self.stored_baseline and not self.is_updating:
            # Done here so that the workers share it. A gate that needs the baseline tells of its faults.
            with suppress(Mono3DError):
                if can_be_rematched(self._baseline().table):
                    self._rematching().finish(self.model.task_of[names[0]])

    def check_datasets(self) -> None:
        self.model.dataset()
        if live := self.live():
            live.dataset()

    def notes(self, suite_file: Path) -> list[str]:
        if not (self.config.gates and suite_file.suffix == ".py"):
            return []
        name = os.path.basename(self.config.source or "")
        return [
            f"{name}: its gates are run only where it is an *.eval.yaml suite, not by Python tests"
        ]

    def standing(self) -> Standing:
        """A gate that needs the baseline tells what is wrong with it, so this does not."""
        figures = self.result().figures
        alone = standing_alone(figures, self.model_name)
        if not self.config.baseline:
            return replace(alone, scope=f"{alone.scope}; no baseline to compare with")
        if self.is_updating:
            return alone
        try:
            pairing = self.comparison().pairing
        except Mono3DError:
            return replace(
                alone, scope=f"{alone.scope}; it could not be compared with the baseline"
            )
        return standing_against(pairing, figures, self.model_name, self._baseline().name)

    def _result(self) -> Result:
        """Fails as the case items would, so that deselecting them changes no verdict."""
        figures = self.model.result().figures
        if live := self.live():
            live.result()
        return Result(self.config, figures)

    def _open_baseline(self) -> Model:
        if live := self.live():
            name = live.config.stem if live.config.source != self.config.source else ""
            return Model(
                name or os.path.basename(live.config.dataset.det_path or ""), live.result().table
            )
        path = self.stored_baseline
        if path is None:
            raise self.config.error(
                "baseline",
                "not set, and this gate compares with one; add `baseline: {name: release}`",
            )
        if not path.exists():
            raise InputError(f"no baseline at {path}. {self._way_to_a_baseline(path)}")
        return Model(Archive(path).header.label or path.parent.name, read_table(path))

    def _way_to_a_baseline(self, path: Path) -> str:
        within = os.path.relpath(path, self._options.root)
        for folder in Path(self.config.source or "").parents:
            if (folder / within).exists():
                return (
                    f"There is one under {folder}: run pytest from that folder, or put an empty "
                    "pytest.ini in it, so that pytest takes it for the project's top folder"
                )
        return (
            "Record one from the released model's results with `pytest --mono3d-update-baseline`. "
            "If you have one, put an empty pytest.ini beside baselines/, so that pytest finds it"
        )

    def _compared(self) -> Comparison:
        result = self.result()
        return comparison_of(
            self._baseline(),
            Model(self.model_name, result.table, result),
            rematching=lambda _: self.model.every_part(self._rematching()),
        )

    def _rematching_slots(self) -> TaskSlots:
        live = self.live()
        identity = evaluation_key(live.config.settings) if live else str(self.stored_baseline)
        return self.model.rematching(
            Rematcher(self._baseline().table, self.config.settings), identity
        )

    def _judge(self) -> Judge:
        figures = self.result().figures
        return Judge(
            figures,
            lambda: self.comparison().pairing,
            self._options.strict,
            self.is_updating,
            self.commands,
            self.explained,
        )
