"""Periodic jobs, which keep their pace when the system's clock is set."""

import logging
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from apscheduler.schedulers.background import BackgroundScheduler

from netwatch.wording import duration

CLOCK_STEP_SECONDS = 2


class Jobs:
    def __init__(self) -> None:
        self.clock_steps = 0
        self._scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})

    def start(self, seconds_by_job: Mapping[Callable[[], object], float]) -> None:
        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # a skipped run of a slow job is no news
        for job, seconds in seconds_by_job.items():
            self._scheduler.add_job(job, "interval", seconds=seconds)
        self._offset = time.time() - time.monotonic()
        self._scheduler.start()

    def follow_the_clock(self) -> None:
        self._offset, before = time.time() - time.monotonic(), self._offset
        if abs(step := self._offset - before) > CLOCK_STEP_SECONDS:
            way = "forward" if step > 0 else "back"
            logging.getLogger(__name__).warning("the clock was set %s by %s", way, duration(abs(step)))
            self.clock_steps += 1
            for job in self._scheduler.get_jobs():  # they go by the wall clock
                job.modify(next_run_time=datetime.now(UTC))

    def stop(self) -> None:
        self._scheduler.shutdown(wait=False)
