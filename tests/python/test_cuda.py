"""Order and lifetime on a GPU, with the driver's own API in the role of another library."""

import ctypes
import gc
import os
import weakref

import pytest

import weft as wp

pytestmark = pytest.mark.skipif(not wp.is_cuda_available(), reason="needs a GPU or the emulator")


@wp.kernel
def copy_late(x: wp.array[int], y: wp.array[int]):
    delay = float(wp.tid())
    for _ in range(100000):
        delay = wp.sin(delay)
    y[wp.tid()] = wp.where(delay > 2.0, -1, x[wp.tid()])


@wp.kernel
def add(x: wp.array[int], amount: int):
    x[wp.tid()] += amount


class ForeignStream:
    """A non-blocking stream that Weft did not create."""

    def __init__(self, driver):
        self.driver, self.handle = driver, ctypes.c_void_p()
        assert driver.cuStreamCreate(ctypes.byref(self.handle), 1) == 0

    def fill(self, array, value):
        address, count = ctypes.c_void_p(array.ptr), ctypes.c_size_t(array.size)
        assert self.driver.cuMemsetD32Async(address, value, count, self.handle) == 0

    def wrap(self):
        return wp.Stream("cuda:0", cuda_stream=self.handle.value)


class Producer:
    def __init__(self, array, stream):
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | {"stream": stream}


@pytest.fixture
def side():
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0
    with wp.ScopedDevice("cuda:0"):
        yield ForeignStream(driver)
    driver.cuCtxPopCurrent_v2(ctypes.byref(context))


def make_arrays(*values):
    arrays = [wp.array([value], dtype=int) for value in values]
    wp.synchronize()
    return arrays


def test_synchronize_covers_a_dropped_stream_wrapper(side):
    x, y = make_arrays(7, 0)
    wp.launch(copy_late, dim=2, inputs=[x, y], stream=side.wrap())
    with pytest.raises(wp.KernelFault):
        wp.synchronize()
    assert y.list() == [7]


def test_numpy_waits_for_every_blocking_stream(side):
    x, y = make_arrays(7, 0)
    first = wp.Stream()
    with wp.ScopedStream(wp.Stream()):
        wp.launch(copy_late, dim=1, inputs=[x, y], stream=first)
        assert y.list() == [7]


def test_array_interface_is_ordered_after_its_stream_and_outlives_the_launch(side):
    x, y = make_arrays(0, 0)
    side.fill(x, 7)
    producer = Producer(x, side.handle.value)
    wp.launch(copy_late, dim=1, inputs=[producer, y])
    reference = weakref.ref(producer)
    del producer
    gc.collect()
    assert reference() is not None or wp.get_stream().is_complete
    assert y.list() == [7]
    wp.synchronize()
    assert reference() is None


def test_dlpack_export_orders_the_consumer_stream(side):
    x, y = make_arrays(7, 0)
    wp.launch(copy_late, dim=1, inputs=[x, y])
    x.__dlpack__(stream=side.handle.value)
    side.fill(x, 8)
    wp.synchronize_stream(side.wrap())
    assert (x.list(), y.list()) == ([8], [7])


def test_capture_records_foreign_work_other_streams_and_conditionals(side):
    x, remaining = make_arrays(0, 0)
    other = wp.Stream()

    def body():
        with wp.ScopedStream(other, sync_exit=True):
            wp.launch(add, dim=1, inputs=[x, 10])
        wp.launch(add, dim=1, inputs=[remaining, -1])

    with wp.ScopedStream(side.wrap()):
        with wp.ScopedCapture() as capture:
            side.fill(x, 5)
            side.fill(remaining, 3)
            wp.capture_while(remaining, body)
        assert x.list() == [0]
        for _ in range(2):
            wp.capture_launch(capture.graph)
            assert x.list() == [35]


def test_foreign_work_on_the_default_stream_invalidates_a_capture(side):
    (x,) = make_arrays(1)
    with pytest.raises(wp.DeviceError, match="by using the default stream"), wp.ScopedCapture():
        assert side.driver.cuMemsetD32Async(ctypes.c_void_p(x.ptr), 0, ctypes.c_size_t(1), None) != 0
    wp.launch(add, dim=1, inputs=[x, 1])
    assert x.list() == [2]


def test_launch_joins_a_capture_that_another_library_began(side):
    (x,) = make_arrays(0)
    graph, executable = ctypes.c_void_p(), ctypes.c_void_p()
    assert side.driver.cuStreamBeginCapture_v2(side.handle, 0) == 0
    with wp.ScopedStream(side.wrap(), sync_exit=True):
        assert wp.get_stream().is_capturing
        wp.launch(add, dim=1, inputs=[Producer(x, 1), 4])
    assert side.driver.cuStreamEndCapture(side.handle, ctypes.byref(graph)) == 0
    assert side.driver.cuGraphInstantiateWithFlags(ctypes.byref(executable), graph, ctypes.c_uint64(0)) == 0
    for _ in range(2):
        assert side.driver.cuGraphLaunch(executable, side.handle) == 0
    wp.synchronize()
    assert x.list() == [8]


def test_dlpack_import_names_the_launch_stream_except_in_a_capture(side):
    (x,) = make_arrays(0)
    streams = []

    class Exporter:
        __dlpack_device__ = x.__dlpack_device__

        def __dlpack__(self, stream, **options):
            streams.append(stream)
            return x.__dlpack__(stream=stream, **options)

    wp.launch(add, dim=1, inputs=[Exporter(), 1], stream=side.wrap())
    wp.synchronize()
    with wp.ScopedCapture() as capture:
        wp.launch(add, dim=1, inputs=[Exporter(), 10])
    wp.capture_launch(capture.graph)
    assert streams == [side.handle.value, -1]
    assert x.list() == [11]


def test_gpu_describes_itself():
    gpu = wp.get_device("cuda:0")
    assert gpu.arch >= 75
    assert gpu.max_shared_memory_per_block >= 64 << 10
    assert 0 < gpu.free_memory <= gpu.total_memory
    assert wp.get_suggested_block_size(add, gpu) == (256, 8 * gpu.sm_count)
    assert min(wp.get_cuda_driver_version(), wp.get_cuda_toolkit_version()) >= (12, 4)


def test_default_device_is_the_cpu_without_nvrtc(python, monkeypatch):
    monkeypatch.setenv("WEFT_NVRTC", os.devnull)
    program = "import weft as wp\nprint(wp.get_device(), wp.is_cuda_available(), wp.get_cuda_toolkit_version())"
    assert python(program).communicate()[0] == "cpu False None\n"
