"""A mesh, a hash grid, a volume, tiles and a loop that the device controls."""

import numpy as np
import warp as wp

TILE_SIZE = 4


@wp.kernel
def measure_depth(mesh: wp.uint64, depths: wp.array[float]):
    depths[0] = wp.mesh_query_ray(mesh, wp.vec3(0.25, 0.25, 5.0), wp.vec3(0.0, 0.0, -1.0), 100.0).t


@wp.kernel
def count_neighbors(grid: wp.uint64, points: wp.array[wp.vec3], counts: wp.array[int]):
    i = wp.tid()
    for j in wp.hash_grid_query(grid, points[i], 0.5):
        if wp.length(points[i] - points[j]) < 0.5:
            counts[i] += 1


@wp.kernel
def sample_volume(volume: wp.uint64, values: wp.array[float]):
    values[0] = wp.volume_sample_f(volume, wp.vec3(0.0, 0.0, 0.5), wp.Volume.LINEAR)


@wp.kernel
def sum_rows(values: wp.array2d[float], sums: wp.array[float]):
    row = wp.tid()
    wp.tile_store(sums, wp.tile_sum(wp.tile_load(values[row], shape=TILE_SIZE)), offset=row)


@wp.kernel
def count_down(remaining: wp.array[int], total: wp.array[float]):
    total[0] += float(remaining[0])
    remaining[0] -= 1


result = wp.zeros(1, dtype=float)
mesh = wp.Mesh(
    points=wp.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)], dtype=wp.vec3), indices=wp.array([0, 1, 2], dtype=int)
)
for height in (1.0, 2.0):
    mesh.points.numpy()[:, 2] = height
    mesh.refit()
    wp.launch(measure_depth, 1, [mesh.id, result])
    print(result)

points = wp.array(np.random.default_rng(0).random((8, 3)), dtype=wp.vec3)
grid, counts = wp.HashGrid(8, 8, 8), wp.zeros(8, dtype=int)
grid.build(points, 0.5)
wp.launch(count_neighbors, 8, [grid.id, points, counts])
volume = wp.Volume.load_from_numpy(np.array([[[1.0, 2.0]]], dtype=np.float32))
wp.launch(sample_volume, 1, [volume.id, result])
sums = wp.empty(2, dtype=float)
wp.launch_tiled(sum_rows, dim=[2], inputs=[wp.array(np.arange(8).reshape(2, 4), dtype=float), sums], block_dim=32)
print(counts, result, sums)

remaining = wp.array([4], dtype=int)
with wp.ScopedCapture() as capture:
    result.zero_()
    wp.capture_while(remaining, lambda: wp.launch(count_down, 1, [remaining, result]))
wp.capture_launch(capture.graph)
with wp.Profile() as profile:
    wp.launch(count_down, 1, [remaining, wp.zeros(1)])
print(result, "count_down (geometry.py:" in profile.table())
