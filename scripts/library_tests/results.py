"""The results of one test module: a file with a JSON record on each line, of which the last for each test counts."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

# The id of the record that covers the import of the module and its class-level fixtures.
MODULE_ID = "(module)"
FAILING_OUTCOMES = ("failed", "crashed", "timeout")
_DOWNLOAD_ERROR = re.compile("network access is disabled|GitPython package is required")


@dataclass
class Result:
    test_id: str
    outcome: str  # "running", "passed", "skipped", "download" or one of FAILING_OUTCOMES
    cpu_seconds: float = 0.0
    detail: str = ""


def classify_failure(detail: str) -> str:
    return "download" if _DOWNLOAD_ERROR.search(detail) else "failed"


def read_results(path: Path) -> dict[str, Result]:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {result.test_id: result for result in (Result(**json.loads(line)) for line in lines)}


def append_result(path: Path, result: Result) -> None:
    with path.open("a", encoding="utf-8") as file:
        print(json.dumps(asdict(result)), file=file)
