import os
import subprocess
import sys
import textwrap

import pytest

import weft as wp

wp.config.cache_kernels = False


@pytest.fixture(autouse=True)
def on_the_cpu():
    with wp.ScopedDevice("cpu"):
        yield


@pytest.fixture(params=[device.alias for device in wp.get_devices()])
def device(request):
    with wp.ScopedDevice(request.param) as chosen:
        yield chosen


@pytest.fixture
def python(tmp_path):
    """Saves a program as program.py, and starts Python with these arguments beside it."""

    def start(text, *arguments):
        (tmp_path / "program.py").write_text(textwrap.dedent(text).lstrip("\n"))
        environment = os.environ | {"WEFT_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, *(arguments or ["program.py"])]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=tmp_path, env=environment, text=True, **pipes)

    return start
