"""Runs tests of one module with unittest, and records each result as it arrives, so that a crash loses only one.

usage: worker.py MODULE RESULTS_FILE TIMEOUT, with a JSON object {"only": [ID...] | null, "exclude": [ID...]} on stdin
"""

import faulthandler
import importlib
import json
import os
import signal
import sys
import time
import traceback
import unittest
from collections.abc import Iterator
from pathlib import Path

from results import MODULE_ID, Result, append_result, classify_failure

# A blocked test uses no CPU time, so it is stopped after this multiple of the timeout in wall-clock time.
_WALL_CLOCK_FACTOR = 10


def flatten_suite(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for each in suite:
        yield from flatten_suite(each) if isinstance(each, unittest.TestSuite) else [each]


def get_test_id(test: unittest.TestCase) -> str:
    # `id()` of a parameterized test has the repr of its parameters, which may differ between processes.
    return f"{type(test).__qualname__}.{test._testMethodName}"


class ResultRecorder(unittest.TestResult):
    def __init__(self, path: Path, timeout: float) -> None:
        super().__init__()
        self._path = path
        self._timeout = timeout
        self._start_time = 0.0
        self.finished_ids: set[str] = set()
        self.fixture_errors: list[str] = []

    def restart_timers(self) -> None:
        signal.setitimer(signal.ITIMER_PROF, self._timeout)
        signal.setitimer(signal.ITIMER_REAL, self._timeout * _WALL_CLOCK_FACTOR)

    def startTest(self, test: unittest.TestCase) -> None:
        self._take_fixture_errors()
        self.skipped.clear()
        super().startTest(test)
        append_result(self._path, Result(get_test_id(test), "running"))
        self.restart_timers()
        self._start_time = time.process_time()

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        result = Result(get_test_id(test), "passed", round(time.process_time() - self._start_time, 2))
        if details := [text for _, text in self.errors + self.failures] + ["unexpected success"] * len(
            self.unexpectedSuccesses
        ):
            result.outcome, result.detail = classify_failure(details[0]), details[0]
        elif reasons := [reason for each, reason in self.skipped if each is test]:
            result.outcome, result.detail = "skipped", reasons[0]
        append_result(self._path, result)
        self.finished_ids.add(result.test_id)
        for each in (self.errors, self.failures, self.unexpectedSuccesses):
            each.clear()
        self.restart_timers()

    def stopTestRun(self) -> None:
        self._take_fixture_errors()

    def _take_fixture_errors(self) -> None:
        self.fixture_errors += [f"{fixture}\n{text}" for fixture, text in self.errors]
        self.errors.clear()


def run_module(module_name: str, path: Path, timeout: float) -> None:
    selection = json.load(sys.stdin)
    recorder = ResultRecorder(path, timeout)
    recorder.restart_timers()
    try:
        module = importlib.import_module(module_name)
    except unittest.SkipTest as reason:
        append_result(path, Result(MODULE_ID, "skipped", detail=str(reason)))
        return
    except Exception:
        append_result(path, Result(MODULE_ID, classify_failure(traceback.format_exc()), detail=traceback.format_exc()))
        return
    only, exclude = selection["only"], set(selection["exclude"])
    tests = [
        test
        for test in flatten_suite(unittest.defaultTestLoader.loadTestsFromModule(module))
        if get_test_id(test) not in exclude and (only is None or get_test_id(test) in only)
    ]
    unittest.TestSuite(tests).run(recorder)
    recorder.stopTestRun()
    # unittest does not start the tests of a class whose setUpClass fails or skips.
    for test in tests:
        if get_test_id(test) not in recorder.finished_ids:
            names = (f"{type(test).__qualname__})", "setUpModule")
            errors = [text for text in recorder.fixture_errors if any(name in text.split("\n")[0] for name in names)]
            outcome = classify_failure(errors[0]) if errors else "skipped"
            append_result(path, Result(get_test_id(test), outcome, detail="".join(errors[:1])))
    append_result(path, Result(MODULE_ID, "passed", round(time.process_time(), 2)))


if __name__ == "__main__":
    # Tests redirect descriptor 2.
    traceback_descriptor = os.dup(2)
    faulthandler.enable(traceback_descriptor)
    for timer_signal in (signal.SIGPROF, signal.SIGALRM):
        faulthandler.register(timer_signal, traceback_descriptor, chain=True)
    run_module(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]))
