"""Progress bars, shown only on a terminal."""

import threading
from typing import Self

import rich.progress
from rich.console import Console

from ctaudit.audit.progress import Progress


class Bars(Progress):
    def __init__(self) -> None:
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
        self._lock = threading.Lock()
        self._stages: dict[str, tuple[rich.progress.TaskID, int]] = {}

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def expect(self, stage: str, steps: int) -> None:
        with self._lock:
            task, total = self._stages.get(stage) or (self._bars.add_task(stage), 0)
            self._stages[stage] = task, total + steps
            self._bars.update(task, total=total + steps)

    def advance(self, stage: str, steps: int) -> None:
        with self._lock:
            self._bars.update(self._stages[stage][0], advance=steps, refresh=True)
