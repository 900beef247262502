"""Unmodified simulators take a few steps on the CPU. They need the packages in requirements.txt."""

import numpy as np
import pytest

import weft

weft.install()
weft.set_device("cpu")

ARM_ON_A_FLOOR = """
<mujoco>
  <worldbody>
    <geom type="plane" size="2 2 0.1"/>
    <body pos="0 0 0.095">
      <freejoint/>
      <geom type="sphere" size="0.1"/>
      <body pos="0.2 0 0.1">
        <joint name="elbow" axis="0 1 0" range="-10 10" damping="0.1"/>
        <geom type="capsule" size="0.03" fromto="0 0 0 0.3 0 0"/>
      </body>
    </body>
  </worldbody>
  <actuator><motor joint="elbow"/></actuator>
</mujoco>
"""


def test_mujoco_warp_agrees_with_mujoco():
    import mujoco
    import mujoco_warp

    host_model = mujoco.MjModel.from_xml_string(ARM_ON_A_FLOOR)
    host_data = mujoco.MjData(host_model)
    host_data.ctrl[:] = 0.5
    mujoco.mj_forward(host_model, host_data)
    model, data = mujoco_warp.put_model(host_model), mujoco_warp.put_data(host_model, host_data, nworld=3)
    with weft.ScopedCapture() as capture:
        mujoco_warp.step(model, data)
    for _ in range(20):
        mujoco.mj_step(host_model, host_data)
        weft.capture_launch(capture.graph)
    assert host_data.ncon > 0
    assert data.qpos.numpy() == pytest.approx(np.tile(host_data.qpos, (3, 1)), abs=1e-4)


def test_newton_drops_a_sphere_onto_the_ground():
    import newton

    builder = newton.ModelBuilder()
    builder.add_ground_plane()
    for position in ((0, 0, 0.55), (3, 0, 5)):
        builder.add_shape_sphere(builder.add_body(xform=weft.transform(position)), radius=0.5)
    model = builder.finalize()
    solver, pipeline = newton.solvers.SolverXPBD(model), newton.CollisionPipeline(model)
    state, next_state, control, contacts = model.state(), model.state(), model.control(), pipeline.contacts()
    step_count, time_step = 60, 0.005
    for _ in range(step_count):
        state.clear_forces()
        pipeline.collide(state, contacts)
        solver.step(state, next_state, control, contacts, time_step)
        state, next_state = next_state, state
    # Semi-implicit Euler gives the falling sphere's height exactly.
    fall = 9.81 * time_step**2 * step_count * (step_count + 1) / 2
    assert state.body_q.numpy()[:, 2] == pytest.approx([0.5, 5 - fall], abs=5e-3)
