// Drops a block of SPH fluid on a mesh, and renders the particles.
#include "picture.h"

int main(int argc, char** argv) try {
    if (argc != 5) throw std::runtime_error("usage: fluid DIRECTORY PICTURE.png HEIGHT STEP_COUNT");
    const weft::Device device;
    const weft::Module tracing = weft::compile_file(device, std::string(argv[1]) + "/tracing.py");
    const weft::Module sph = weft::compile_file(device, std::string(argv[1]) + "/sph.py");
    const weft::Mesh mesh = make_knot(tracing);

    const weft::Array lattice = device.zeros<Vec3>({24, 24, 24});
    sph["place_particles"].launch(lattice.shape(), lattice);
    const int64_t count = lattice.size();
    const weft::Array x = lattice.reshaped(count), v = device.zeros<Vec3>(count), next_v = device.zeros<Vec3>(count);
    const weft::Array pressures = device.zeros<float>(count);
    const weft::HashGrid grid(device, {64, 64, 32});
    const weft::Graph step(device, [&] {
        grid.build(x, sph.evaluate("SUPPORT").as<double>());
        sph["compute_pressures"].launch(count, grid.id(), x, pressures);
        sph["accelerate"].launch(count, grid.id(), x, v, pressures, next_v);
        sph["move"].launch(count, mesh.id(), x, v, next_v);
    });
    for (int n = std::stoi(argv[4]); n > 0; --n) step.launch();

    const weft::Array lowers = device.zeros<Vec3>(count), uppers = device.zeros<Vec3>(count);
    sph["bound_particles"].launch(count, x, lowers, uppers);
    const weft::Bvh spheres(lowers, uppers);
    const weft::Value scene = weft::Value(tracing.type("Scene"))
                                  .with("mesh", mesh.id())
                                  .with("spheres", spheres.id())
                                  .with("centers", x)
                                  .with("radius", sph.evaluate("RADIUS"));
    write_picture(tracing, scene, argv[2], std::stoi(argv[3]));
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
