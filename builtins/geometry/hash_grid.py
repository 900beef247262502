"""The construction and the queries of a hash grid.

Points are sorted by cell, with x varying fastest, so the points of a run of cells along x are contiguous. An element of
`cells` is (point count - first position, end position), or zeros for an empty cell. The maximum of those pairs over a
run is then the range of the whole run.
"""


@wp.struct
class HashGridData:
    cells: wp.array[wp.vec2i]
    point_ids: wp.array[int]
    keys: wp.array[int]  # The cell of each position.
    groups: wp.array[int]  # Of each position; empty if there are no groups.
    # The cells of the last build's points, so that the next build need not clear every cell. If the number of those
    # points, `occupied_count[0]`, exceeds its length, it is incomplete.
    occupied_cells: wp.array[int]
    occupied_count: wp.array[int]
    dims: wp.vec3i
    inverse_width: wp.float64
    is_double: bool


@wp.func
def widen(point: wp.vec3h):
    return wp.vec3(point)


@wp.func
def widen(point: Any):
    return point


@wp.func
def get_cell(point: Any, inverse_width: wp.float64):
    """Conversion to int saturates, and maps NaN to zero."""
    scaled = point * point.dtype(inverse_width)
    return wp.vec3i(int(wp.floor(scaled[0])), int(wp.floor(scaled[1])), int(wp.floor(scaled[2])))


@wp.func
def wrap_cell(cell: wp.vec3i, dims: wp.vec3i):
    for axis in range(3):
        if cell[axis] < 0 or cell[axis] >= dims[axis]:
            remainder = cell[axis] % dims[axis]
            cell[axis] = wp.where(remainder < 0, remainder + dims[axis], remainder)
    return cell


@wp.func
def get_cell_index(cell: wp.vec3i, dims: wp.vec3i):
    return (cell[2] * dims[1] + cell[1]) * dims[0] + cell[0]


@wp.kernel
def clear_cells(grid: HashGridData):
    """Has a thread for each element of `occupied_cells`."""
    i = wp.tid()
    count, capacity = grid.occupied_count[0], len(grid.occupied_cells)
    if i >= count:
        return
    if count <= capacity:
        grid.cells[grid.occupied_cells[i]] = wp.vec2i()
    else:
        for cell in range(i, len(grid.cells), capacity):
            grid.cells[cell] = wp.vec2i()


@wp.kernel
def compute_cell_keys(grid: HashGridData, points: wp.array[Any]):
    i = wp.tid()
    point_id = i
    if len(grid.groups) > 0:
        point_id = grid.point_ids[i]
    grid.point_ids[i] = point_id
    cell = get_cell(widen(points[point_id]), grid.inverse_width)
    grid.keys[i] = get_cell_index(wrap_cell(cell, grid.dims), grid.dims)


@wp.kernel
def compute_group_keys(grid: HashGridData, groups: wp.array[int]):
    i = wp.tid()
    grid.point_ids[i] = i
    grid.keys[i] = groups[i]


@wp.func
def mark_cell_range(grid: HashGridData, keys: wp.array[int], i: int):
    count = len(keys)
    key = keys[i]
    if i == 0 or keys[wp.max(i - 1, 0)] != key:
        grid.cells[key][0] = count - i
    if i == count - 1 or keys[wp.min(i + 1, count - 1)] != key:
        grid.cells[key][1] = i + 1
    if i < len(grid.occupied_cells):
        grid.occupied_cells[i] = key


@wp.kernel
def find_cell_ranges(grid: HashGridData, groups: wp.array[int]):
    i = wp.tid()
    mark_cell_range(grid, grid.keys, i)
    if len(groups) > 0:
        grid.groups[i] = groups[grid.point_ids[i]]


@wp.kernel
def restore_cell_ranges(grid: HashGridData, id: wp.uint64):
    """Fills the cleared cells of `grid` from the keys in the object table, which a tape has restored."""
    i = wp.tid()
    keys = lookup_object(id, "HashGrid", HashGridData).keys
    if i < len(keys):
        mark_cell_range(grid, keys, i)
    if i == 0:
        grid.occupied_count[0] = len(keys)


@wp.func
def begin_query(id: wp.uint64, center: Any, max_dist: Any, group: int, filters: bool):
    """A query visits `_cell_counts` cells from `_first_cell`. `_remaining` counts those from `_cell` on each axis."""
    grid = lookup_object(id, "HashGrid", HashGridData)
    point = widen(center)
    is_double = wp.static(point.dtype == wp.float64)
    require(grid.is_double == is_double, "the query point and the hash grid differ in precision")
    radius = type(point)(point.dtype(max_dist))
    low, high = get_cell(point - radius, grid.inverse_width), get_cell(point + radius, grid.inverse_width)
    query = wp.HashGridQuery()
    query._cells, query._point_ids, query._groups, query._dims = grid.cells, grid.point_ids, grid.groups, grid.dims
    for axis in range(3):
        # Each cell is visited once, however large the radius is.
        span = wp.uint32(wp.max(high[axis], low[axis])) - wp.uint32(low[axis])
        query._cell_counts[axis] = int(wp.min(span, wp.uint32(grid.dims[axis] - 1))) + 1
    query._first_cell = wrap_cell(low, grid.dims)
    query._cell = query._first_cell
    query._remaining = query._cell_counts
    query._group = group
    query._filters = filters and len(grid.groups) > 0
    return query


@wp.func
def hash_grid_query(id: wp.uint64, point: Any, max_dist: Any):
    return begin_query(id, point, max_dist, 0, False)


@wp.func
def hash_grid_query_in_group(id: wp.uint64, point: Any, max_dist: Any, group: int):
    return begin_query(id, point, max_dist, group, True)


@wp.func
def find_first_above(groups: wp.array[int], begin: int, end: int, group: int, or_equal: bool):
    while begin < end:
        middle = begin + ((end - begin) >> 1)
        if groups[middle] > group or (or_equal and groups[middle] == group):
            end = middle
        else:
            begin = middle + 1
    return begin


@wp.func
def enter_next_run(query: wp.HashGridQuery):
    """Sets the range of positions to that of the next run of cells along x, or of the next cell's group."""
    length = wp.where(query._filters, 1, wp.min(query._remaining[0], query._dims[0] - query._cell[0]))
    first_index = get_cell_index(query._cell, query._dims)
    bounds = wp.vec2i()
    # Most runs have at most three cells, whose loads then need no loop and overlap.
    for offset in range(3):
        bounds = wp.max(bounds, load_unchecked(query._cells, first_index + wp.min(offset, length - 1)))
    for offset in range(3, length):
        bounds = wp.max(bounds, load_unchecked(query._cells, first_index + offset))
    query._position, query._end = len(query._point_ids) - bounds[0], bounds[1]
    if query._filters:
        query._position = find_first_above(query._groups, query._position, query._end, query._group, True)
        query._end = find_first_above(query._groups, query._position, query._end, query._group, False)

    step = length
    for axis in range(3):
        cell, remaining = query._cell[axis] + step, query._remaining[axis] - step
        carries = remaining == 0 and axis < 2
        query._cell[axis] = wp.where(carries, query._first_cell[axis], wp.where(cell == query._dims[axis], 0, cell))
        query._remaining[axis] = wp.where(carries, query._cell_counts[axis], remaining)
        step = int(carries)
    return query


@wp.func
def find_run(query: wp.HashGridQuery):
    """Enters the next run if the current one is exhausted. Returns whether there is a run, which may be empty."""
    has_run = query._position < query._end
    if not has_run and query._remaining[2] > 0:
        query, has_run = enter_next_run(query), True
    return has_run, query


@wp.func
def hash_grid_query_next(query: wp.HashGridQuery, index: int):
    while query._position >= query._end and query._remaining[2] > 0:
        query = enter_next_run(query)
    is_found = query._position < query._end
    if is_found:
        index = load_unchecked(query._point_ids, query._position)
    query._position += int(is_found)
    return is_found, query, index


@wp.func
def hash_grid_point_id(id: wp.uint64, index: int):
    grid = lookup_object(id, "HashGrid", HashGridData)
    point_id = -1
    if len(grid.point_ids) > 0:
        point_id = grid.point_ids[index]
    return point_id
