"""Scenes of MuJoCo Warp and Newton. Run as a script, it times one scene with whichever package `warp` names."""

import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

# The function that advances a scene, and the one that returns its positions.
Simulation = tuple[Callable[[], object], Callable[[], Any]]
MAX_STEP_COUNT, MIN_STEP_COUNT, MAX_TOTAL_SECONDS = 40, 5, 3.0


def create_mujoco_scene(model_path: str, world_count: int, **capacities: int) -> Simulation:
    mujoco, library, wp = map(importlib.import_module, ("mujoco", "mujoco_warp", "warp"))
    host_model = mujoco.MjModel.from_xml_path(str(Path(library.__path__[0], "test_data", model_path)))
    host_data = mujoco.MjData(host_model)
    if host_model.nkey:
        mujoco.mj_resetDataKeyframe(host_model, host_data, 0)
    mujoco.mj_forward(host_model, host_data)
    model, data = library.put_model(host_model), library.put_data(host_model, host_data, world_count, **capacities)
    data.ctrl.assign(np.random.default_rng(0).uniform(-0.3, 0.3, data.ctrl.shape).astype(np.float32))
    library.step(model, data)
    with wp.ScopedCapture() as capture:
        library.step(model, data)
    # Warp's graph does not keep the model's arrays alive.
    return lambda: (wp.capture_launch(capture.graph), model), lambda: data.qpos.numpy()


def create_newton_scene(name: str, *options: str) -> Simulation:
    examples = importlib.import_module("newton.examples")
    scene_class = importlib.import_module(f"newton.examples.{name}").Example
    sys.argv = [name, "--viewer", "null", "--device", "cpu", *options]
    scene = scene_class(*examples.init(getattr(scene_class, "create_parser", examples.create_parser)()))

    def get_positions() -> Any:
        # A differentiable scene keeps the state of each substep.
        owner = getattr(scene, "drone", scene)
        state = owner.states[-1] if hasattr(owner, "states") else owner.state_0
        return (state.particle_q if state.particle_count else state.body_q).numpy()

    return scene.step, get_positions


create_humanoids = partial(create_mujoco_scene, "humanoid/humanoid.xml", nconmax=24, njmax=64)
SCENES: dict[str, Callable[[], Simulation]] = {
    "humanoids": partial(create_humanoids, 256),
    "one_humanoid": partial(create_humanoids, 1),
    "pendulum": partial(create_newton_scene, "basic.example_basic_pendulum"),
    "quadrupeds": partial(create_newton_scene, "basic.example_basic_urdf", "--world-count", "128"),
    "cloth_xpbd": partial(create_newton_scene, "cloth.example_cloth_hanging", "--solver", "xpbd"),
    "cloth_vbd": partial(create_newton_scene, "cloth.example_cloth_hanging", "--solver", "vbd"),
    "box_pyramids": partial(
        create_newton_scene, "contacts.example_pyramid", "--num-pyramids", "2", "--pyramid-size", "8"
    ),
    # A step of these is an iteration of an optimizer: a whole trajectory and its backward pass.
    "gradient_spring_cage": partial(create_newton_scene, "diffsim.example_diffsim_spring_cage"),
    "gradient_cloth": partial(create_newton_scene, "diffsim.example_diffsim_cloth"),
    "gradient_drone": partial(create_newton_scene, "diffsim.example_diffsim_drone"),
    # The compiler has not been tuned on these.
    "held_out_constraints": partial(create_mujoco_scene, "constraints.xml", 512),
    "held_out_soft_body": partial(create_newton_scene, "softbody.example_softbody_hanging"),
    "held_out_cloth": partial(create_newton_scene, "cloth.example_cloth_hanging", "--solver", "semi_implicit"),
}


def measure_scene(name: str, directory: Path) -> None:
    """Writes the times, and the positions after the first step, to `directory`."""
    importlib.import_module("warp").config.kernel_cache_dir = str(directory / "cache")
    start = time.perf_counter()
    step, get_positions = SCENES[name]()
    step()
    first_seconds = time.perf_counter() - start
    np.save(directory / "positions.npy", get_positions())
    times: list[float] = []
    while len(times) < MIN_STEP_COUNT or (len(times) < MAX_STEP_COUNT and sum(times) < MAX_TOTAL_SECONDS):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    (directory / "times.json").write_text(json.dumps([first_seconds, statistics.median(times), max(times)]))


if __name__ == "__main__":
    measure_scene(sys.argv[1], Path(sys.argv[2]))
