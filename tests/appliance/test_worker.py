import os
import threading
import time
from types import SimpleNamespace

import pytest
from harness import wait_until

from edge_accent.bundle import Part, read_bundle
from edge_accent.daemon.worker import Close, Feed, Open, Worker
from edge_accent.results import Origin
from edge_accent.scoring.engine import Engine
from edge_accent.scoring.scorer import Scorer


@pytest.fixture
def scorer():
    """The bundled model with a measure that hears samples, as the large model does."""
    bundle = read_bundle()
    bundle.parts["sample"] = Part("prosody", {"sampled": {"pieces": 3, "piece_steps": 200}})
    bundle.parts["strength"].settings["sounds"] = "sample.unused"  # a part must be named to load
    return Scorer(bundle)


def worker_with_a_call(scorer, ulaw, ended=True):
    model = SimpleNamespace(engine=lambda executor=None: Engine(scorer, executor))
    worker = Worker(model, max_backlog=1000)
    commands = [Open(1, Origin("rtp")), Feed(1, ulaw, "ulaw", 8000)]
    for command in [*commands, Close(1)] if ended else commands:
        worker.submit(command, time.monotonic() - 1)
    return worker


def test_a_slow_large_model_delays_only_its_own_finals(scorer, ulaw):
    released, niceness, sums = threading.Event(), [], scorer.sample_sums

    def slow_sums(piece):
        niceness.append(os.getpriority(os.PRIO_PROCESS, threading.get_native_id()))
        released.wait(60)
        return sums(piece)

    scorer.sample_sums = slow_sums
    worker, results = worker_with_a_call(scorer, ulaw, ended=False), []

    def work():
        report = worker.work(time.monotonic())
        results.extend(result for _, own in report.results for result in own)
        return report

    wait_until(lambda: not work().backlog)
    worker.submit(Close(1), time.monotonic() - 1)
    wait_until(lambda: not work().backlog)
    assert work().samples_s and {(r.event, r.score) for r in results} == {("update", None)}
    released.set()
    wait_until(lambda: not work().pending_samples)
    worker.close()
    assert (results[-1].event, results[-1].status) == ("final", "ok")
    assert niceness[0] == min(os.nice(0) + 5, 19)


def test_a_fault_in_the_large_model_does_not_leave_its_leg_waiting(scorer, ulaw):
    scorer.sample_sums = lambda piece: 1 / 0
    worker = worker_with_a_call(scorer, ulaw)

    def finals():
        report = worker.work(time.monotonic())
        return [result for _, own in report.results for result in own if result.event == "final"]

    (final,) = wait_until(finals)
    assert (final.status, final.score) == ("interrupted", None)
    worker.close()
