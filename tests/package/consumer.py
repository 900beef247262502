"""Runs a kernel and a mesh query with the installed package, and catches one of its errors."""

import weft as wp

wp.install()

from kernels import cast_ray, square  # noqa: E402

x = wp.array([1.0, 2.0, 3.0], dtype=float)
wp.launch(square, dim=3, inputs=[x])
assert x.numpy().tolist() == [1.0, 4.0, 9.0]

mesh = wp.Mesh(wp.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], dtype=wp.vec3), wp.array([0, 1, 2], dtype=int))
wp.launch(cast_ray, dim=1, inputs=[mesh.id, x])
assert x.numpy()[0] == 2.0

try:
    wp.launch(square, dim=4, inputs=[x])
    wp.synchronize()
except wp.KernelFault:
    pass
else:
    raise AssertionError("an index out of range was not reported")
