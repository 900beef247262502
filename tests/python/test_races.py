import pytest

import weft as wp


@wp.kernel
def scatter(indices: wp.array[int], output: wp.array[int]):
    output[indices[wp.tid()]] = wp.tid()


@pytest.fixture(autouse=True)
def run_threads_in_order(monkeypatch):
    monkeypatch.setattr(wp.config, "threads", 1)


def launch_scatter(indices):
    output = wp.zeros(3, dtype=int)
    wp.launch(scatter, dim=3, inputs=[wp.array(indices, dtype=int), output])
    return output.numpy().tolist()


def test_a_race_raises_while_checks_are_on(monkeypatch):
    launch_scatter([2, 0, 2])
    monkeypatch.setattr(wp.config, "check_races", True)
    assert launch_scatter([2, 0, 1]) == [1, 2, 0]
    with pytest.raises(wp.KernelFault, match=r"data race: thread 2 writes 'output\[2\]'") as raised:
        launch_scatter([2, 0, 2])
    assert (raised.value.filename, raised.value.lineno) == (__file__, 8)


def test_a_race_can_be_a_warning(monkeypatch):
    monkeypatch.setattr(wp.config, "check_races", "warn")
    with pytest.warns(wp.DataRaceWarning, match=r"^data race: thread 1 writes 'output\[0\]'") as warnings:
        assert launch_scatter([0, 0, 1])[1] == 2
        launch_scatter([0, 0, 1])
    assert [warning.lineno for warning in warnings] == [8]


@pytest.mark.parametrize(("divisor", "status"), [(1, 0), (2, 3)])
def test_a_whole_program_is_checked(python, divisor, status):
    program = f"""
        import warp as wp

        @wp.kernel
        def k(output: wp.array[int]):
            output[wp.tid() // {divisor}] = wp.tid()

        wp.launch(k, dim=2, inputs=[wp.zeros(2, dtype=int, device="cpu")], device="cpu")
        print("finished")
    """
    process = python(program, "-m", "weft", "--check-races", "program.py")
    output = process.communicate(timeout=60)[0]
    assert (process.returncode, "DataRaceWarning" in output, "finished" in output) == (status, status != 0, True)
