import gc

import numpy as np
import pytest

import weft as wp


@wp.struct
class DistanceField:
    samples: wp.Texture3D
    scale: float


@wp.kernel
def sample_fields(fields: wp.array[DistanceField], colors: wp.array[wp.Texture2D], results: wp.array[float]):
    field = fields[wp.tid()]
    distance = wp.texture_sample(field.samples, wp.vec3(0.5), dtype=float) * field.scale * float(field.samples.depth)
    results[wp.tid()] = distance + wp.texture_sample(colors[wp.tid()], wp.vec2(0.5), dtype=wp.vec4).w


@wp.kernel
def sample_volume(volume: wp.uint64, points: wp.array[wp.vec3], results: wp.array[wp.vec3]):
    results[wp.tid()] = wp.volume_sample_v(volume, wp.volume_world_to_index(volume, points[wp.tid()]), wp.Volume.LINEAR)


def test_textures_are_struct_fields_and_array_elements(device):
    field = DistanceField()
    assert field.samples is None
    field.samples, field.scale = wp.Texture3D(np.full((2, 3, 4), 5, np.float32)), 10
    colors = [wp.Texture2D(np.full((2, 2, 4), level, np.uint8)) for level in (0, 255)]
    gc.collect()
    fields, results = wp.array([field, field], DistanceField), wp.zeros(2)
    wp.launch(sample_fields, 2, [fields, wp.array(colors, wp.Texture2D), results])
    assert results.list() == [100, 101]
    assert fields.list()[0].samples is field.samples


def test_texture_properties_and_copies(device):
    modes = (wp.TextureAddressMode.WRAP, wp.TextureAddressMode.MIRROR)
    texture = wp.Texture2D(width=3, height=2, num_channels=2, dtype=wp.int32, address_mode=modes)
    assert (texture.width, texture.height, texture.depth, texture.num_channels, texture.dtype) == (3, 2, 1, 2, wp.int32)
    assert (texture.address_mode_v, texture.filter_mode) == (modes[1], wp.TextureFilterMode.CLOSEST)
    data, result = np.arange(12, dtype=np.int32).reshape(2, 3, 2), np.zeros((2, 3, 2), np.int32)
    texture.copy_from(wp.Texture2D(wp.array(data, wp.vec2i)))
    texture.copy_to(result)
    assert np.array_equal(result, data)
    with pytest.raises(wp.ArgumentError, match="must be contiguous"):
        texture.copy_to(result[::-1])
    with pytest.raises(wp.ArgumentError, match="the texture's width is 4, but that of its data is 3"):
        wp.Texture2D(data, width=4)
    with pytest.raises(wp.ArgumentError, match="expected 2 axes and 1, 2 or 4 channels"):
        wp.Texture2D(np.zeros((2, 2, 3), np.uint8))


def test_a_volume_goes_through_numpy_and_a_file(device, tmp_path):
    data = np.random.default_rng(0).random((3, 9, 2, 3), np.float32)
    volume = wp.Volume.load_from_numpy(data, (1, 2, 3), (0.5, 1, 2), bg_value=(0, 0, 0))
    with volume.save_to_nvdb(tmp_path / "field.nvdb", "blosc").open("rb") as file:
        volume = wp.Volume.load_from_nvdb(file)
    assert (volume.dtype, volume.is_index, volume.get_voxel_size()) == (wp.vec3f, False, (0.5, 1, 2))
    assert volume.get_grid_info().translation == wp.vec3(1, 2, 3)
    assert volume.get_tiles().numpy().tolist() == [[0, 0, 0], [0, 8, 0]]
    assert volume.to_numpy().shape == (8, 16, 8, 3)
    assert np.array_equal(volume.to_numpy(max=(2, 8, 1)), data)

    results = wp.zeros(1, wp.vec3)
    alias = wp.Volume.load_from_address(volume.array().ptr)
    wp.launch(sample_volume, 1, [alias.id, wp.array([[1.5, 9.5, 5]], wp.vec3), results])
    assert np.allclose(results.numpy()[0], data[1, 7:9, 1].mean(0))


def test_a_volume_is_allocated_and_rebuilt_in_a_graph(device):
    points, status = wp.array([[0, 0, 0], [9, 0, 0]], wp.vec3i), wp.zeros(1, wp.uint32)
    with wp.ScopedCapture() as capture:
        volume = wp.Volume.allocate_by_tiles(points, 1.0, bg_value=None, max_tiles=2, max_lower_nodes=1, status=status)
        tiles = volume.get_tiles()
    assert volume.get_rebuild_info() == ("tiles", 1024, 2, 1, 1)
    points.assign([[20, 0, 0], [9, 9, 0]])
    wp.capture_launch(capture.graph)
    assert tiles.numpy().tolist() == [[8, 8, 0], [16, 0, 0]]
    assert volume.get_active_stats() == (1024, 2, 1, 1)
    volume.rebuild(wp.array([[0, 0, 0], [200, 0, 0]], wp.vec3i), status)
    assert status.list() == [wp.Volume.REBUILD_LOWER_CAPACITY_EXCEEDED]


def test_feature_arrays_are_views_of_the_grid():
    grid = wp.Volume.allocate((0, 0, 0), (7, 7, 7), 1.0, bg_value=7).array().numpy()
    header = np.zeros(288, np.uint8)
    header[:32].view(np.uint32)[:] = [288, 0, 8, 0, 4, 0, 0, 1]
    header[32:35] = list(b"sdf")
    buffer = np.concatenate([grid, header, np.arange(8, dtype=np.float32).view(np.uint8)])
    buffer[32:40].view(np.uint64)[0], buffer[648] = len(buffer), 1
    volume = wp.Volume(wp.array(buffer))
    assert volume.get_feature_array_info(0)._replace(ptr=0) == ("sdf", 0, 4, 8, "float")
    assert volume.feature_array(0).list() == list(range(8))
    assert (volume.dtype, volume.to_numpy()[1, 2, 3]) == (wp.int32, 7)
    with pytest.raises(wp.ArgumentError, match="invalid feature index 1; the volume has 1 features"):
        volume.feature_array(1)
