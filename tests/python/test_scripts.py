"""`weft script` and Python give the same output for the programs in tests/scripts."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import weft

ROOT = Path(__file__).parents[2]
WEFT_COMMAND = Path(weft.__file__).parents[2] / "bin" / "weft"
INTERPRETERS = {"python": [sys.executable, "-B", "-m", "weft"], "weft": [WEFT_COMMAND, "script"]}


def run_script(interpreter, directory, path, *arguments):
    # With a GPU, Python's default device is that GPU.
    environment = os.environ | {
        "WEFT_CACHE_DIR": str(directory / "cache"),
        "LD_LIBRARY_PATH": "",
        "CUDA_VISIBLE_DEVICES": "",
    }
    command = [*INTERPRETERS[interpreter], path, *arguments]
    return subprocess.run(command, cwd=directory, env=environment, text=True, capture_output=True, timeout=120)


@pytest.mark.parametrize(
    ("command_line", "expected_status"),
    [
        ("language.py", 0),
        ("arrays.py", 0),
        ("forces.py", 0),
        ("simulation.py", 0),
        ("simulation.py --graph -n7 --fact 0.5 -3 --device=cpu", 0),
        ("simulation.py --num-frames many", 2),
        ("derivatives.py", 0),
        ("geometry.py", 0),
    ],
)
def test_output_is_that_of_python(tmp_path, command_line, expected_status):
    name, *arguments = command_line.split()
    expected = run_script("python", tmp_path, ROOT / "tests" / "scripts" / name, *arguments)
    actual = run_script("weft", tmp_path, ROOT / "tests" / "scripts" / name, *arguments)
    assert (expected.returncode, actual.returncode) == (expected_status, expected_status), actual.stderr
    assert actual.stdout == expected.stdout
    assert actual.stderr.splitlines()[-1:] == expected.stderr.splitlines()[-1:]
    assert actual.stdout or actual.stderr


@pytest.mark.parametrize("interpreter", INTERPRETERS)
def test_saved_session_runs(tmp_path, interpreter):
    statements = f"""
:load {ROOT / "tests" / "scripts" / "simulation.py"}
model = Model(mass=wp.full(2, 2.0), wind=wp.vec3(1.0, 2.0, 3.0))
x = wp.array(np.ones((2, 3)), dtype=wp.vec3, requires_grad=True)
same_x = x
state = {{"v": wp.zeros_like(x), "contacts": wp.zeros(2, dtype=Contact), "limits": (np.inf, np.arange(2), "it's")}}
double = make_scale_kernel(2.0, float)
:save session.py
"""
    subprocess.run([WEFT_COMMAND, "repl"], cwd=tmp_path, input=statements, text=True, check=True, timeout=120)
    with (tmp_path / "session.py").open("a") as session:
        session.write("wp.launch(double, 2, [model.mass])\n")
        session.write('wp.launch(integrate, 2, [model, x, state["v"], state["contacts"], 1.0])\n')
        session.write('print(model.mass, model.wind, same_x.numpy()[0], x.requires_grad, state["limits"])\n')
    result = run_script(interpreter, tmp_path, "session.py")
    assert result.stderr == ""
    assert result.stdout == """[4. 4.] [1.0, 2.0, 3.0] [ 1.  -8.8  1. ] True (inf, array([0, 1]), "it's")\n"""
