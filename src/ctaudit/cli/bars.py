"""Progress bars under the log, shown only on a terminal."""

from typing import Self

import rich.progress
from rich.console import Console

from ctaudit.cli.progress import Log


class Bars(Log):
    def __init__(self, quiet_seconds: float) -> None:
        super().__init__(quiet_seconds)
        console = Console(stderr=True)
        self._bars = rich.progress.Progress(
            "{task.description}",
            rich.progress.BarColumn(),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TimeElapsedColumn(),
            console=console,
            transient=True,
            disable=not console.is_terminal,
            # A drawing thread could hold a lock at the moment a worker is forked.
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def expect(self, stage: str, steps: int) -> None:
        with self._lock:
            super().expect(stage, steps)
            if stage not in self._tasks:
                self._tasks[stage] = self._bars.add_task(stage)
            self._bars.update(self._tasks[stage], total=self._expected[stage])

    def advance(self, stage: str, steps: int) -> None:
        with self._lock:
            super().advance(stage, steps)
            self._bars.update(self._tasks[stage], advance=steps, refresh=True)

    def write(self, line: str) -> None:
        self._bars.console.out(line, highlight=False)
