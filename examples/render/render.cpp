// Runs the kernel `render` of a source file over the host's own pixels, and writes them to a PNG.
#include <png.h>
#include <weft/weft.h>

#include <chrono>
#include <cstdio>

namespace {

using Clock = std::chrono::steady_clock;

double milliseconds(Clock::duration time) { return std::chrono::duration<double, std::milli>(time).count(); }

void render(const char* source, const char* picture, int height) {
    const int width = 2 * height;
    const int samples = 2;
    const weft::Shape shape(height, width);
    std::vector<std::array<uint8_t, 3>> pixels(shape.size());

    const weft::Device cpu;
    const Clock::time_point start = Clock::now();
    const weft::Launch launch =
        weft::compile_file(cpu, source)["render"].bind(shape, samples, cpu.wrap(pixels.data(), shape));
    launch.prepare();
    const Clock::time_point compiled = Clock::now();
    launch.run();
    std::printf("compiled in %.0f ms, rendered in %.0f ms\n", milliseconds(compiled - start),
                milliseconds(Clock::now() - compiled));

    png_image png{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width),
                  .height = static_cast<png_uint_32>(height),
                  .format = PNG_FORMAT_RGB};
    if (!png_image_write_to_file(&png, picture, 0, pixels.data(), 0, nullptr)) {
        throw std::runtime_error(std::string(picture) + ": " + png.message);
    }
    std::printf("wrote %s\n", picture);
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 3 && argc != 4) throw std::runtime_error("usage: render SCENE.py PICTURE.png [HEIGHT]");
    render(argv[1], argv[2], argc == 4 ? std::stoi(argv[3]) : 480);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
