// Path-traces a mesh: a knot of 138,240 triangles, or a file whose mesh stands near the origin with z upwards.
#include "picture.h"

int main(int argc, char** argv) try {
    if (argc != 4 && argc != 5) throw std::runtime_error("usage: path_tracer DIRECTORY PICTURE.png HEIGHT [MESH]");
    const weft::Device device;
    const weft::Module tracing = weft::compile_file(device, std::string(argv[1]) + "/tracing.py");
    const weft::Mesh mesh = argc == 5 ? weft::load_mesh(device, argv[4]) : make_knot(tracing);
    const weft::Bvh no_spheres(device.zeros<Vec3>(0), device.zeros<Vec3>(0));
    const weft::Value scene =
        weft::Value(tracing.type("Scene")).with("mesh", mesh.id()).with("spheres", no_spheres.id());
    write_picture(tracing, scene, argv[2], std::stoi(argv[3]));
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
