"""A job for the runner's tests, in a module that worker processes can import."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from spicula.workflows.runner.job import Result


@dataclass(frozen=True)
class Faulty:
    """Does what the row's segment says, and notes in `log` that it ran."""

    log: Path
    key: str = "faulty"
    pause_s: float = 0

    def __call__(self, scan, case):
        with self.log.open("a") as log:
            print(case.id, file=log)
        time.sleep(self.pause_s)
        if case.segment == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if case.segment == "hang":
            time.sleep(3600)
        if case.segment == "raise":
            raise ZeroDivisionError
        print("a library's chatter")
        scan.notes or object.__setattr__(scan, "notes", (case.id,))
        threads = max(pool["num_threads"] for pool in threadpool_info())
        facts = {"threads": threads, "opened_for": scan.notes[0]}
        return Result(facts, {"click": np.array(case.click)})
