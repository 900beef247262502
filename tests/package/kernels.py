import warp as wp


@wp.kernel
def square(x: wp.array[float]):
    x[wp.tid()] *= x[wp.tid()]


@wp.kernel
def cast_ray(mesh: wp.uint64, distance: wp.array[float]):
    distance[0] = wp.mesh_query_ray(mesh, wp.vec3(0.25, 0.25, 2.0), wp.vec3(0.0, 0.0, -1.0), 10.0).t
