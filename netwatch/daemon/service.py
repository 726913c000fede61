"""The daemon's life: its start, its supervision and a clean end."""

import contextlib
import logging
import queue
import signal
import sys
import threading
import time

from prometheus_client import CollectorRegistry, ProcessCollector

from netwatch.config import Options
from netwatch.daemon.access import AccessWatch
from netwatch.daemon.feedback import WatchedFeedback
from netwatch.daemon.inputs import Inputs
from netwatch.daemon.jobs import Jobs
from netwatch.daemon.learned import Learned
from netwatch.daemon.metrics import DaemonCollector, Status
from netwatch.daemon.page import Page
from netwatch.daemon.reloading import Reloader
from netwatch.daemon.sensor import Sensor, is_stalled
from netwatch.daemon.settings import Settings, load_settings
from netwatch.daemon.situation import FORECAST_STEP_SECONDS, Situation
from netwatch.daemon.systemd import notify
from netwatch.daemon.warming import warm_up
from netwatch.daemon.web import WebServer
from netwatch.detection.ledger import Changes
from netwatch.detection.rules import load_rules
from netwatch.errors import InputError
from netwatch.outputs.incidents.announcer import Announcer
from netwatch.sources.interfaces.capture import check_capture
from netwatch.state import SavedState, daemon_state_directory, owning
from netwatch.wording import counted

log = logging.getLogger(__name__)

FLUSH_SECONDS = 2.5
SAVE_SECONDS = 60
ACCESS_SAVE_SECONDS = 10


class Daemon:
    def __init__(self, options: Options) -> None:
        self._config = options.load()
        self._directory = daemon_state_directory(self._config.state_dir)
        self._saved, self._feedback = SavedState(self._directory), WatchedFeedback(self._directory)
        incidents = self._config.incidents
        self._announcer = Announcer(self._directory, incidents.retention_days, incidents.eve, incidents.alertmanagers)
        self._sensors: list[Sensor] = []
        self._watches = [AccessWatch(each, self._directory) for each in self._config.access]
        self._jobs, self._reloader = Jobs(), Reloader(options, self._config, self._use)
        self._signals: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._saving, self._is_running = threading.Lock(), False
        self._judged_at = time.monotonic()
        self._page = Page(self._status, self._fault)

    def run(self) -> None:
        signal.signal(signal.SIGHUP, lambda number, _: self._signals.put(number))
        for number in signal.SIGTERM, signal.SIGINT:
            signal.signal(number, lambda number, _: self._signals.put(number) if self._is_running else sys.exit())
        with contextlib.ExitStack() as stack:
            self._start(stack)
            try:
                self._supervise()
            finally:
                self._stop()

    def _start(self, stack: contextlib.ExitStack) -> None:
        config = self._config
        self._settings = load_settings(config)
        stack.enter_context(owning(self._directory))
        registry, self._learned = CollectorRegistry(), Learned.load(self._saved)
        ProcessCollector(registry=registry)
        checks = {"/-/healthy": self._fault, "/-/ready": self._unreadiness}
        WebServer(config.listen, registry, checks, self._html, config.public_page)
        self._announcer.open()
        stack.callback(self._announcer.close)
        self._inputs, self._situation = Inputs(config, self._learned.templates), Situation(config, self._settings)
        if config.capture.interfaces:  # so that a wrong name does not cost a compile
            check_capture(config.capture.interfaces, config.capture.filter)
        for of_flows in {name != "packets" for name in self._inputs.sources}:
            warm_up(self._settings, of_flows)
            self._feedback.warm_up()
        for watch in self._watches:
            watch.open(stack)
        self._situation.restore(self._learned.targets)
        self._situation.warm_up()
        self._situation.prober.start()
        stack.callback(self._situation.prober.stop)
        self._inputs.open(stack)
        self._settings = self._settings._replace(rules=load_rules(config.detection.rules, self._inputs.own_networks()))
        self._sensors = self._inputs.sensors(self._settings, self._publish)
        self._pass_on_feedback()
        for sensor in self._sensors:
            sensor.link.intervals.usual.restore([] if sensor.of_flows else self._learned.paths)
        for thread in self._threads():
            thread.start()
        self._judged_at, forecast, maintain = time.monotonic(), self._situation.forecast, self._announcer.maintain
        self._jobs.start({self._judge: 1, forecast: FORECAST_STEP_SECONDS, maintain: 10, self._save: SAVE_SECONDS})
        registry.register(DaemonCollector(self._status))
        self._is_running = True
        watched = [name for source in self._inputs.sources.values() for name in source.status()]
        watched += [watch.name for watch in self._watches]
        watched += [counted(len(self._settings.targets), "target")] * bool(self._settings.targets)
        log.info("watching %s; metrics at http://%s/metrics", ", ".join(watched), config.listen.normalised)
        notify("READY=1")

    def _publish(self, changes: Changes) -> None:
        self._announcer.publish(changes)
        self._page.note(changes)

    def _html(self, is_paused: bool) -> bytes | None:
        return self._page.html(is_paused) if self._is_running else None

    def _threads(self) -> list[Sensor | AccessWatch]:
        return [*self._sensors, *self._watches]

    def _supervise(self) -> None:
        """Feeds the watchdog only while every pipeline moves."""
        while True:
            with contextlib.suppress(queue.Empty):
                if self._signals.get(timeout=1) != signal.SIGHUP:
                    return
                self._reloader.reload(self._inputs.own_networks)
            self._pass_on_feedback()
            if not (all(thread.is_alive() for thread in self._threads()) and self._situation.prober.is_alive()):
                raise InputError("a pipeline or the prober has failed, so netwatch ends")
            if not self._fault():
                notify("WATCHDOG=1")
            self._jobs.follow_the_clock()

    def _pass_on_feedback(self) -> None:
        advice = self._feedback.refresh()
        for sensor in self._sensors:
            sensor.adviser = advice.applied_to

    def _use(self, settings: Settings) -> None:
        if not (settings.targets or self._threads()):
            raise InputError("nothing would be left to watch, since other inputs need a restart")
        self._situation.use(settings)
        self._settings = settings
        for sensor in self._sensors:
            sensor.settings = settings

    def _stop(self) -> None:
        notify("STOPPING=1")
        self._jobs.stop()
        deadline = time.monotonic() + FLUSH_SECONDS
        for thread in self._threads():
            thread.stopping.set()
        for sensor in self._sensors:
            sensor.join(deadline - time.monotonic())
        self._save()
        for watch in self._watches:  # each saves its own state
            watch.join(ACCESS_SAVE_SECONDS)

    def _judge(self) -> None:
        self._situation.judge([sensor.view.health for sensor in self._sensors])
        self._judged_at = time.monotonic()

    def _save(self) -> None:
        """What belongs to an input that is not in use is kept for its return."""
        with self._saving:
            paths = next((each.link.intervals.usual.dump() for each in self._sensors if not each.of_flows), None)
            learned = Learned(
                self._situation.usuals() or self._learned.targets,
                paths or self._learned.paths,
                self._inputs.templates() or self._learned.templates,
            )
            learned.save(self._saved)

    def _fault(self) -> str | None:
        beats = {f"the pipeline {each.name}": each.heard_at for each in self._threads()}
        beats["scoring"] = self._judged_at
        return next((f"{name} has stalled" for name, at in beats.items() if self._is_running and is_stalled(at)), None)

    def _unreadiness(self) -> str | None:
        return self._fault() if self._is_running else "starting"

    def _status(self) -> Status:
        outputs = self._announcer.status() | {"state": self._saved.status(), "feedback": self._feedback.status()}
        outputs |= {watch.name: watch.saving.status() for watch in self._watches}
        return Status(
            self._sensors,
            self._situation,
            self._settings.rules.home_networks,
            outputs,
            self._reloader.succeeded,
            self._reloader.succeeded_at,
            self._jobs.clock_steps,
            self._watches,
            self._feedback.advice.marks,
        )
