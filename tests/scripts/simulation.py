"""A simulator as Warp's examples write one: a class, argparse, a timer and a captured graph."""

import argparse
import sys

import numpy as np
import warp as wp
from forces import GRAVITY, compute_drag


@wp.struct
class Model:
    mass: wp.array[float]
    drag: float
    wind: wp.vec3


@wp.struct
class Contact:
    position: wp.vec3
    count: int


@wp.kernel
def integrate(model: Model, x: wp.array[wp.vec3], v: wp.array[wp.vec3], contacts: wp.array[Contact], dt: float):
    i = wp.tid()
    v[i] += (GRAVITY + compute_drag(v[i] - model.wind, model.drag) / model.mass[i]) * dt
    x[i] += v[i] * dt
    if x[i].y < 0.0:
        v[i] = wp.vec3(v[i].x, wp.abs(v[i].y), v[i].z)
        contacts[i].position = x[i]
        contacts[i].count += 1


def make_scale_kernel(factor, dtype):
    @wp.kernel
    def scale(values: wp.array[dtype]):
        values[wp.tid()] *= dtype(wp.static(factor))

    return scale


class Example:
    def __init__(self, count, uses_graph):
        rng = np.random.default_rng(1)
        self.x = wp.array(rng.random((count, 3)), dtype=wp.vec3)
        self.v = wp.zeros_like(self.x)
        self.contacts = wp.zeros(count, dtype=Contact)
        self.model = Model()
        self.model.mass = wp.full(count, 2.0)
        self.model.drag = 0.25
        self.model.wind.x = 1.0
        self.graph = None
        if uses_graph:
            with wp.ScopedCapture() as capture:
                self.simulate()
            self.graph = capture.graph

    def simulate(self):
        for _ in range(4):
            wp.launch(integrate, dim=len(self.x), inputs=[self.model, self.x, self.v], outputs=[self.contacts, 0.01])

    def step(self):
        if self.graph:
            wp.capture_launch(self.graph)
        else:
            self.simulate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description="Falling particles.", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--device", type=str, default=None, help="The device.")
    parser.add_argument("-n", "--num-frames", type=int, default=20, help="Frames.")
    parser.add_argument("--graph", action="store_true")
    parser.add_argument("--factors", type=float, nargs="+", default=[2.0])
    args = parser.parse_args()
    print(args, sys.argv[1:])

    timings = {}
    with wp.ScopedDevice(args.device):
        example = Example(3, args.graph)
        for _ in range(args.num_frames):
            with wp.ScopedTimer("step", print=False, dict=timings):
                example.step()
    print(
        len(timings["step"]), example.x.numpy().round(4), example.contacts.numpy()["count"], example.x.device, sep="\n"
    )

    values = wp.array([[1, 2, 3], [4, 5, 6]], dtype=wp.float64)
    for kernel in [make_scale_kernel(factor, wp.float64) for factor in args.factors]:
        wp.launch(kernel, 3, [values[1]])
    values.numpy()[0, 0] = -1.0
    target = wp.zeros(8, dtype=wp.float64)
    wp.copy(target, values, dest_offset=1, count=5)
    print(values, repr(values), values.transpose().shape, target, wp.utils.array_sum(target), values * 2.0 + values)
    print(wp.map(wp.sqrt, wp.array([4.0, 9.0], dtype=float)), wp.from_numpy(np.ones((2, 3), np.float32)).shape)
