#include "tools/repl/plots.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "tools/console.h"

namespace weft::cli {
namespace {

constexpr std::string_view reset_color = "\x1b[0m";

/// The mean color of the pixels that cover cell (`row`, `column`) of a grid of `row_count` by `column_count`.
std::array<int, 3> sample_color(const Image& image, int64_t row, int64_t column, int row_count, int column_count) {
    const int64_t top = row * image.height / row_count,
                  bottom = std::max(top + 1, (row + 1) * image.height / row_count);
    const int64_t left = column * image.width / column_count,
                  right = std::max(left + 1, (column + 1) * image.width / column_count);
    std::array<int, 3> color{};
    for (int channel = 0; channel < 3; ++channel) {
        int64_t sum = 0;
        for (int64_t y = top; y < bottom; ++y) {
            for (int64_t x = left; x < right; ++x)
                sum += image.pixels[(y * image.width + x) * image.channel_count + channel % image.channel_count];
        }
        color[channel] = sum / ((bottom - top) * (right - left));
    }
    return color;
}

/// A grid of Braille characters, each of 2 by 4 dots.
class DotGrid {
public:
    DotGrid(int row_count, int column_count) : cells_(row_count, std::vector<Cell>(column_count)) {}

    void draw_line(std::array<double, 2> from, std::array<double, 2> to, int curve) {
        constexpr uint8_t dot_bits[4][2] = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
        const int step_count = 1 + static_cast<int>(std::max(std::abs(to[0] - from[0]), std::abs(to[1] - from[1])));
        for (int step = 0; step <= step_count; ++step) {
            const double fraction = static_cast<double>(step) / step_count;
            const long x = std::lround(std::lerp(from[0], to[0], fraction)),
                       y = std::lround(std::lerp(from[1], to[1], fraction));
            Cell& cell = cells_[y / 4][x / 2];
            cell = {static_cast<uint8_t>(cell.dots | dot_bits[y % 4][x % 2]), curve};
        }
    }

    std::string format_row(int row, bool has_color) const {
        constexpr std::array color_codes{34, 31, 32, 33, 35, 36};
        std::string text;
        for (const Cell& cell : cells_[row]) {
            // The UTF-8 of U+2800 plus the dots.
            const std::string glyph{'\xE2', static_cast<char>(0xA0 | cell.dots >> 6),
                                    static_cast<char>(0x80 | (cell.dots & 0x3F))};
            text += cell.dots == 0 ? " "
                    : has_color
                        ? fmt::format("\x1b[{}m{}{}", color_codes[cell.curve % color_codes.size()], glyph, reset_color)
                        : glyph;
        }
        return text.substr(0, text.find_last_not_of(' ') + 1);
    }

private:
    struct Cell {
        uint8_t dots = 0;
        int curve = 0;
    };

    std::vector<std::vector<Cell>> cells_;
};

}  // namespace

TextCanvas get_output_canvas() {
    TextCanvas canvas{.has_color = supports_color(STDOUT_FILENO)};
    if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0)
        canvas.column_count = size.ws_col, canvas.row_count = size.ws_row;
    return canvas;
}

std::string draw_image(const Image& image, const TextCanvas& canvas) {
    constexpr std::string_view ramp = " .:-=+*#%@";
    constexpr double max_zoom = 4;
    // A cell is about twice as high as it is wide, and two rows remain for the prompts.
    const double zoom =
        std::min({max_zoom, (canvas.column_count - 1.0) / image.width, 2.0 * (canvas.row_count - 2) / image.height});
    const double scale = zoom > 1 ? std::floor(zoom) : zoom;
    const int column_count = std::max(1.0, image.width * scale),
              row_count = std::max(1.0, std::ceil(image.height * scale / 2));
    std::string text;
    for (int row = 0; row < row_count; ++row) {
        for (int column = 0; column < column_count; ++column) {
            if (!canvas.has_color) {
                const auto [red, green, blue] = sample_color(image, row, column, row_count, column_count);
                text += ramp[(red + green + blue) * ramp.size() / (3 * 256)];
                continue;
            }
            for (const int half : {0, 1}) {
                const auto [red, green, blue] =
                    sample_color(image, 2 * row + half, column, 2 * row_count, column_count);
                text += fmt::format("\x1b[{}8;2;{};{};{}m", 3 + half, red, green, blue);
            }
            text += "▀";
        }
        text.append(canvas.has_color ? reset_color : "").push_back('\n');
    }
    return text;
}

std::string draw_plot(const Array& array, const TextCanvas& canvas) {
    constexpr int64_t max_curve_count = 16;
    const Shape shape = array.shape();
    const std::vector<double> values = array.element().is_numeric() ? array.to_vector<double>() : std::vector<double>();
    const bool has_rows = shape.rank() == 2 && shape[0] < shape[1] && std::ssize(values) == shape.size();
    const int64_t point_count = shape[has_rows], curve_count = values.empty() ? 0 : std::ssize(values) / point_count;
    if (curve_count == 0 || curve_count > max_curve_count)
        throw ArgumentError(fmt::format("a plot needs 1 to {} curves of numbers, not {} of shape {}", max_curve_count,
                                        array.type().name(), to_string(shape)));
    double low = INFINITY, high = -INFINITY;
    for (const double value : values) {
        if (std::isfinite(value)) low = std::min(low, value), high = std::max(high, value);
    }
    if (low > high) throw ArgumentError("the array has no finite value to plot");

    const std::array labels{fmt::format("{:.4g}", high), fmt::format("{:.4g}", low)};
    const int label_width = std::max(labels[0].size(), labels[1].size());
    const int row_count = std::clamp(canvas.row_count - 4, 2, 16),
              column_count = std::clamp(canvas.column_count - label_width - 3, 8, 100);
    DotGrid grid(row_count, column_count);
    for (int curve = 0; curve < curve_count; ++curve) {
        std::optional<std::array<double, 2>> previous;
        for (int64_t index = 0; index < point_count; ++index) {
            const double value = values[has_rows ? curve * point_count + index : index * curve_count + curve];
            // Halving keeps the differences finite.
            const double range = high / 2 - low / 2, depth = range > 0 ? (high / 2 - value / 2) / range : 0.5;
            const std::array point{(2.0 * column_count - 1) * index / std::max<int64_t>(point_count - 1, 1),
                                   (4 * row_count - 1) * depth};
            if (std::isfinite(value)) grid.draw_line(previous.value_or(point), point, curve);
            previous = std::isfinite(value) ? std::optional(point) : std::nullopt;
        }
    }
    std::string text;
    for (int row = 0; row < row_count; ++row) {
        const std::string label = row == 0 ? labels[0] : row == row_count - 1 ? labels[1] : "";
        text += fmt::format("{:>{}} {}{}\n", label, label_width, label.empty() ? "│" : "┤",
                            grid.format_row(row, canvas.has_color));
    }
    return text + fmt::format("{:{}} └{:─<{}}\n{:{}}  0{:>{}}\n", "", label_width, "", column_count, "", label_width,
                              point_count - 1, column_count - 1);
}

}  // namespace weft::cli
