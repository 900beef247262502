"""PyTorch and JAX, where they are installed."""

import gc

import pytest

import weft as wp


@wp.kernel
def lengths(points: wp.array[wp.vec3], scale: float, out: wp.array[float]):
    i = wp.tid()
    out[i] = scale * wp.length(points[i])


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_tensors_share_memory_and_gradients(torch):
    points = torch.tensor([[3.0, 4.0, 0.0]], requires_grad=True)
    out = wp.zeros(1, requires_grad=True)
    with wp.Tape() as tape:
        wp.launch(lengths, 1, [wp.from_torch(points, wp.vec3), 5.0, out])
    tape.backward(out)
    assert points.grad[0].tolist() == pytest.approx([3, 4, 0])
    result = wp.to_torch(out)
    assert result.data_ptr() == out.ptr
    del out, tape
    gc.collect()
    assert result.tolist() == [25]


def test_a_tape_keeps_recording_after_an_autograd_function(torch):
    points, out = wp.array([[3.0, 4.0, 0.0]], dtype=wp.vec3, requires_grad=True), wp.zeros(1, requires_grad=True)
    with wp.Tape() as tape:
        assert wp.torch_function(lengths).apply(torch.ones(1, 3, requires_grad=True), 0.0).tolist() == [0]
        wp.launch(lengths, 1, [points, 5.0, out])
    tape.backward(out)
    assert points.grad.numpy()[0] == pytest.approx([3, 4, 0])


def test_tensors_of_every_layout(torch):
    out = torch.zeros(4)
    wp.launch(lengths, 2, [torch.ones(1, 3).expand(2, 3), 3**0.5, out[::2]])
    assert out.tolist() == pytest.approx([3, 0, 3, 0])
    assert wp.from_torch(torch.zeros(2, 2, 2, 2, 3, 3), wp.mat33).shape == (2, 2, 2, 2)
    assert wp.from_torch(torch.full((1,), 1.5, dtype=torch.bfloat16)).list() == [1.5]
    assert wp.from_torch(torch.tensor(True)).list() == [True]
    assert wp.from_torch(torch.zeros(0, 3), wp.vec3).shape == (0,)
    with pytest.raises(wp.ArgumentError, match="must be next to one another"):
        wp.from_torch(torch.zeros(3, 2).T, wp.vec3)


def test_a_kernel_as_an_autograd_function(torch):
    @wp.kernel
    def power(x: wp.array[wp.vec2d], n: int, y: wp.array[wp.float64], count: wp.array[int]):
        i = wp.tid()
        product = wp.float64(1.0)
        for _ in range(n):
            product *= x[i][0] + x[i][1]
        y[i] = product
        count[i] = n

    function = wp.torch_function(power, num_outputs=2)
    x = torch.linspace(0.1, 1, 12, dtype=torch.float64).reshape(6, 2).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: function.apply(x[::2], 3)[0].sum(), [x])
    assert function.apply(x.detach(), 3)[1].tolist() == [3] * 6


@wp.kernel
def weigh_neighbors(x: wp.array[wp.vec2d], w: wp.array[wp.float64], n: int, y: wp.array[wp.float64], c: wp.array[int]):
    i = wp.tid()
    value = w[i]
    for step in range(n):
        value = wp.sin(value * x[(i + step) % x.shape[0]][0]) + x[i][1] * w[0]
    y[i] = value
    c[i] = n


def weigh_neighbors_in_torch(x, w):
    value = w
    for step in range(2):
        value = (value * x.roll(-step, 0)[:, 0]).sin() + x[:, 1] * w[0]
    return value


def make_torch_inputs(torch):
    x = torch.linspace(0.1, 1, 6, dtype=torch.float64).reshape(3, 2).requires_grad_()
    return x, torch.tensor([0.5, -1.5, 2.0], dtype=torch.float64, requires_grad=True)


def test_forward_mode_and_double_backward_of_an_autograd_function(torch):
    apply = wp.torch_function(weigh_neighbors, num_outputs=2).apply
    inputs = make_torch_inputs(torch)
    assert torch.autograd.gradcheck(lambda x, w: apply(x, w, 2)[0], inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(lambda x, w: apply(x, w, 2)[0], inputs, check_fwd_over_rev=True)
    # The two arguments share memory, and each has a tangent of its own.
    assert torch.autograd.gradcheck(lambda x: apply(x, x[:, 1], 2)[0], inputs[:1], check_forward_ad=True)


def test_an_autograd_function_under_the_function_transforms(torch):
    apply, transforms = wp.torch_function(weigh_neighbors, num_outputs=2).apply, torch.func
    inputs = [each.detach() for each in make_torch_inputs(torch)]
    for transform in (
        lambda f: transforms.jacfwd(f, argnums=(0, 1)),
        lambda f: transforms.jacrev(f, argnums=(0, 1)),
        lambda f: transforms.jacfwd(transforms.jacrev(f, argnums=0), argnums=(0, 1)),
        lambda f: transforms.jacrev(transforms.jacfwd(f, argnums=1), argnums=(0, 1)),
        lambda f: transforms.jacrev(transforms.jacrev(f, argnums=1), argnums=(0, 1)),
    ):
        actual = transform(lambda x, w: apply(x, w, 2)[0] ** 2)(*inputs)
        torch.testing.assert_close(actual, transform(lambda x, w: weigh_neighbors_in_torch(x, w) ** 2)(*inputs))


def test_what_an_autograd_function_rejects(torch):
    apply, (x, w) = wp.torch_function(weigh_neighbors, num_outputs=2).apply, make_torch_inputs(torch)
    derivative = apply(x, w, 2)[0]
    for _ in range(2):
        (derivative,) = torch.autograd.grad(derivative.sum(), w, create_graph=True)
    with pytest.raises(wp.NotSupportedError, match="'weigh_neighbors' has no third derivatives"):
        derivative.sum().backward()
    with pytest.raises(wp.ArgumentError, match="gradients flow only to array parameters"):
        wp.torch_function(lengths).apply(torch.ones(1, 3), torch.tensor(1.0, requires_grad=True))


def test_jax():
    jax = pytest.importorskip("jax")
    points, out = jax.numpy.array([[3.0, 4.0, 0.0]]), wp.zeros(1)
    assert wp.from_jax(points, wp.vec3).ptr == points.unsafe_buffer_pointer()
    wp.launch(lengths, 1, [points, 1.0, out])
    assert wp.to_jax(out).tolist() == [5]
    with pytest.raises(wp.ArgumentError, match="read-only"):
        wp.launch(lengths, 1, [points, 1.0, jax.numpy.zeros(1)])


def test_jax_kernel_with_jit_vmap_and_grad():
    jax = pytest.importorskip("jax")
    function = wp.jax_kernel(lengths, enable_backward=True)
    points = jax.numpy.array([[3.0, 4.0, 0.0], [0.0, 0.0, 2.0]])
    assert jax.jit(lambda x: function(x, 2.0))(points)[0].tolist() == [10, 4]
    assert jax.vmap(lambda x: function(x, 1.0)[0])(jax.numpy.stack([points, 2 * points])).tolist() == [[5, 2], [10, 4]]
    gradient = jax.grad(lambda x: function(x, 5.0)[0].sum())(points)
    assert gradient.ravel().tolist() == pytest.approx([3, 4, 0, 0, 0, 5])


def test_jax_callable_with_an_in_out_argument():
    jax = pytest.importorskip("jax")

    def scale(factor: float, values: wp.array[float], previous: wp.array[float]):
        wp.copy(previous, values)
        values *= factor

    function = wp.jax_callable(scale, num_outputs=2, in_out_argnames=["values"])
    assert [each.tolist() for each in function(3.0, jax.numpy.ones(2))] == [[3, 3], [1, 1]]
    with pytest.raises(wp.ArgumentError, match=r"'previous' is wp.array\[wp.float32\], which cannot have the shape"):
        function(3.0, jax.numpy.ones(2), output_dims=(2, 2))
