"""Tapes, an optimizer, forward mode and a captured backward pass."""

import numpy as np
import warp as wp
import warp.optim


@wp.kernel
def compute_loss(x: wp.array[float], target: wp.array[float], loss: wp.array[float]):
    i = wp.tid()
    wp.atomic_add(loss, 0, (x[i] * x[i] - target[i]) ** 2.0)


x = wp.array([1.0, 2.0], dtype=float, requires_grad=True)
target = wp.array(np.array([4.0, 9.0]), dtype=float)
loss = wp.zeros(1, dtype=float, requires_grad=True)


def forward():
    loss.zero_()
    wp.launch(compute_loss, dim=2, inputs=[x, target], outputs=[loss])


direction = wp.array([1.0, -1.0], dtype=float)
print(wp.jvp(forward, {x: direction})[loss], wp.hvp(forward, loss, {x: direction})[x])

with wp.ScopedCapture() as capture:
    with wp.Tape() as tape:
        forward()
    tape.backward(loss)
for _ in range(2):
    tape.zero()
    wp.capture_launch(capture.graph)
    print(x.grad, tape.gradients[x] is x.grad)

tape.zero()
optimizer = warp.optim.Adam([x], lr=0.1)
for step in range(30):
    tape = wp.Tape()
    with tape:
        forward()
    tape.backward(loss)
    optimizer.step([x.grad])
    tape.zero()
    if step % 10 == 9:
        print(f"{step:3d} {loss.numpy()[0]:.3f}", x.numpy().round(3))

with wp.Tape() as tape:
    squares = x * x
tape.backward(grads={squares: wp.ones_like(squares)})
print(np.allclose(x.grad.numpy(), 2 * x.numpy()))
