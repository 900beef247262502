"""Edit and save this while `reload` shows it."""

import warp as wp


@wp.kernel
def shade(time: float, brightness: wp.array2d[float]) -> None:
    row, column = wp.tid()
    offset = wp.vec2(0.5 * float(column - brightness.shape[1] // 2), float(row - brightness.shape[0] // 2))
    brightness[row, column] = 0.5 + 0.5 * wp.sin(wp.length(offset) - 4.0 * time)
