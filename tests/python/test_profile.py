import json

import weft as wp


@wp.kernel
def double(x: wp.array[float]):
    x[wp.tid()] *= 2.0


def test_profile_names_forward_and_backward_launches(device):
    x = wp.ones(4, requires_grad=True)
    with wp.Profile() as profile:
        with wp.Tape() as tape:
            wp.launch(double, 4, [x])
        tape.backward(grads={x: wp.ones(4)})
    wp.launch(double, 4, [x])
    launches = [(event.name, event.device) for event in profile.events() if event.kind == "launch"]
    assert launches == [(f"{name} (test_profile.py:7)", device.alias) for name in ("double", "double.backward")]
    assert [entry["name"] for entry in json.loads(profile.chrome_trace())] == [event.name for event in profile.events()]


def test_timing_reports_only_the_gpu(device):
    x = wp.ones(4)
    with wp.ScopedTimer("step", print=False, cuda_filter=wp.TIMING_KERNEL) as timer:
        x.zero_()
        wp.launch(double, 4, [x])
    assert [result.name for result in timer.timing_results] == ["double (test_profile.py:7)"] * device.is_cuda


def test_environment_variable_profiles_the_process(python, tmp_path, monkeypatch):
    monkeypatch.setenv("WEFT_PROFILE", "trace.json")
    lines = python("import weft as wp; wp.zeros(3, device='cpu').fill_(1.0)").communicate()[0].splitlines()
    assert lines[0].split()[:3] == ["total", "ms", "share"]
    assert lines[1].endswith("cpu     (fill)")
    assert [entry["cat"] for entry in json.loads((tmp_path / "trace.json").read_text())] == ["fill"]
