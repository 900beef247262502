// The C++, C, CLI and REPL interfaces to geometry, and mesh files. tests/python compares the queries with brute force.
#include <filesystem>
#include <ranges>

#include "tests/support/kernels.h"
#include "weft/c_api.h"

using namespace weft;
using namespace weft::test;

namespace {

constexpr const char* geometry_source = R"(
@wp.kernel
def measure_depth(mesh: wp.uint64, out: wp.array[float]):
    out[0] = wp.mesh_query_ray(mesh, wp.vec3(0.25, 0.25, 3.0), wp.vec3(0.0, 0.0, -1.0), 9.0).t

@wp.kernel
def count_neighbors(objects: wp.array[wp.uint64], out: wp.array[float]):
    for _ in wp.bvh_query_sphere(objects[0], wp.vec3(), 1.0):
        out[0] += 1.0
    for _ in wp.hash_grid_query(objects[1], wp.vec3(), 1.0):
        out[0] += 10.0
)";

const std::vector<float> square{0, 0, 1, 1, 0, 1, 1, 1, 1, 0, 1, 1};

/// Writes a file in the working directory, and removes it afterwards.
struct MeshFile {
    MeshFile(const std::string& extension, std::string_view contents) : path("test_mesh." + extension) {
        write_file(path, contents);
    }
    ~MeshFile() { std::filesystem::remove(path); }
    MeshFile(const MeshFile&) = delete;
    MeshFile& operator=(const MeshFile&) = delete;

    std::string path;
};

template <class T>
std::string encode(const std::vector<T>& numbers, bool is_big_endian = false) {
    std::string bytes;
    for (const T number : numbers) {
        auto encoded = std::bit_cast<std::array<char, sizeof(T)>>(number);
        if (is_big_endian) std::ranges::reverse(encoded);
        bytes.append_range(encoded);
    }
    return bytes;
}

std::string make_ply_header(const std::string& format) {
    return "ply\r\nformat " + format +
           " 1.0\r\ncomment a square\r\nelement vertex 4\r\nproperty float x\r\nproperty float y\r\nproperty float "
           "z\r\n"
           "element face 1\r\nproperty list uchar int vertex_indices\r\nproperty uchar red\r\nend_header\r\n";
}

std::string make_binary_ply(bool is_big_endian) {
    return make_ply_header(is_big_endian ? "binary_big_endian" : "binary_little_endian") +
           encode(square, is_big_endian) + "\4" + encode<int>({0, 1, 2, 3}, is_big_endian) + "\7";
}

/// The square in each format that declares its length.
std::vector<std::pair<std::string, std::string>> make_delimited_files() {
    const std::string padding(2, '\0');
    return {
        {"ply", make_ply_header("ascii") + "0 0 1\n1 0 1\n1 1 1\n0 1 1e0\n4 0 1 2 3 7"},
        {"ply", make_binary_ply(false)},
        {"PLY", make_binary_ply(true)},
        {"stl",
         "solid a vertex\nfacet normal 0 0 1\nouter loop\nvertex 0 0 1\nvertex 1 0 1\nvertex 1 1 1\nendloop\nendfacet\n"
         "facet normal 0 0 1\nouter loop\nvertex -0 0 1\nvertex 1 1 1\nvertex 0 1 1\nendloop\nendfacet\nendsolid"},
        {"stl", "solid" + std::string(75, ' ') + encode<int>({2}) +
                    encode<float>({0, 0, 1, 0, 0, 1, 1, 0, 1, 1, 1, 1}) + padding +
                    encode<float>({0, 0, 1, 0, 0, 1, 1, 1, 1, 0, 1, 1}) + padding}};
}

std::string get_load_error(const std::string& extension, std::string_view contents) try {
    load_mesh(Device(), MeshFile(extension, contents).path);
    return "";
} catch (const ArgumentError& error) {
    return error.what();
}

}  // namespace

TEST_CASE("mesh files of each format hold the same square") {
    auto files = make_delimited_files();
    files.emplace_back("obj",
                       "\xEF\xBB\xBFv 0 0 1\r\nmtllib none.mtl\r\nv 1 0 1\r\nv 1 1 1 0.5 0.5 0.5\r\nv 0 1 1\r\n"
                       "vn 0 0 1\r\n# a comment\r\ng top\r\nf 1//1 2//1 -2//1 -1//1\r\n");
    for (const auto& [extension, contents] : files) {
        INFO(contents);
        const Mesh mesh = load_mesh(Device(), MeshFile(extension, contents).path);
        CHECK(mesh.points().to_vector<float>() == square);
        CHECK(mesh.indices().to_vector<int>() == std::vector{0, 1, 2, 0, 2, 3});
    }
}

TEST_CASE("a concave polygon is triangulated within its outline") {
    const MeshFile file("obj", "v 0 0 0\nv 2 1 0\nv 4 0 0\nv 2 3 0\nf 1 2 3 4\n");
    CHECK(load_mesh(Device(), file.path).indices().to_vector<int>() == std::vector{1, 2, 3, 1, 3, 0});
}

TEST_CASE("truncated and malformed mesh files are errors") {
    for (const auto& [extension, contents] : make_delimited_files()) {
        for (size_t size = 0; size < contents.size(); size += 3) {
            INFO(contents.substr(0, size));
            CHECK(get_load_error(extension, contents.substr(0, size)).starts_with("file 'test_mesh."));
        }
    }
    CHECK(get_load_error("ply", make_ply_header("ascii") + "0 0") == "file 'test_mesh.ply': truncated PLY file");
    CHECK(get_load_error("ply", make_ply_header("ascii") + "0 zero") ==
          "file 'test_mesh.ply': invalid PLY file: expected a number, found 'zero'");
    CHECK(get_load_error("obj", "v 0 0 0\nv 1 0 0\nf 1 2 3\n") ==
          "file 'test_mesh.obj': face 0 has the zero-based vertex index 2, but the file has 2 vertices");
    CHECK(get_load_error("obj", "v 0 0 0\nv 1 0 0\nf 1 2") ==
          "file 'test_mesh.obj': face 0 has 2 corners; expected 3 to 4096");
    CHECK(get_load_error("obj", "not a mesh") == "file 'test_mesh.obj': it has no faces");
    CHECK(get_load_error("off", "OFF") ==
          "file 'test_mesh.off': unknown mesh format; expected the extension .obj, .ply or .stl");
}

TEST_CASE("expressions create meshes, BVHs and hash grids") {
    const MeshFile file("ply", make_binary_ply(false));
    for (const Device& device : available_devices()) {
        const Module module = compile(device, geometry_source);
        const Array depth = device.zeros<float>(1), count = device.zeros<float>(1);
        module["measure_depth"].launch(1, module.evaluate("mesh('test_mesh.ply')", Scalar::UInt64), depth);
        CHECK(depth.to_vector<float>() == std::vector<float>{2});
        module["measure_depth"].launch(1, module.evaluate("mesh([[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 1, 2]])"),
                                       depth);
        CHECK(depth.to_vector<float>() == std::vector<float>{3});
        const Value objects = module.evaluate(
            "[bvh([[0, 0, 0], [5, 5, 5]], [[1, 1, 1], [6, 6, 6]]), hash_grid([[0, 0, 0], [0, 1, 0], [9, 9, 9]], 1.0)]");
        module["count_neighbors"].launch(1, objects, count);
        CHECK(count.to_vector<float>() == std::vector<float>{21});
        CHECK_THROWS_WITH(module.evaluate("hash_grid([[0, 0, 0]])"), "hash_grid() needs 'radius'");
        CHECK_THROWS_WITH(module.evaluate("mesh('test_mesh.ply')", Scalar::Float32), "expected float32, got an id");
    }
}

TEST_CASE("a session creates, updates and destroys objects") {
    const Session session{Device()};
    session.execute(geometry_source);
    session.execute(R"(
points = wp.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], dtype=wp.vec3)
mesh = wp.Mesh(points, wp.array([0, 1, 2], dtype=int))
points.assign([[0, 0, 2], [1, 0, 2], [0, 1, 2]])
mesh.refit()
out = wp.zeros(1)
wp.launch(measure_depth, 1, [mesh.id, out])
grid = wp.HashGrid(8, 8, 8)
grid.build(points, radius=0.5)
neighbor = wp.hash_grid_point_id(grid.id, 1)
stale = mesh.id
mesh = 0
)");
    CHECK(session.evaluate("out[0]").as<float>() == 1);
    CHECK(session.evaluate("neighbor").as<int>() == 1);
    CHECK_THROWS_AS(session.execute("wp.launch(measure_depth, 1, [stale, out])"), KernelFault);
}

TEST_CASE("the C interface loads and queries a mesh") {
    const MeshFile file("ply", make_binary_ply(false));
    weft_mesh* mesh = nullptr;
    CHECK(weft_mesh_load("cpu", "missing.ply", nullptr, &mesh) == WEFT_ARGUMENT_ERROR);
    REQUIRE(weft_mesh_load("cpu", file.path.c_str(), nullptr, &mesh) == WEFT_OK);
    weft_array* points = nullptr;
    REQUIRE(weft_mesh_points(mesh, &points) == WEFT_OK);
    const std::array<float, 12> lowered{0, 0, -1, 1, 0, -1, 1, 1, -1, 0, 1, -1};
    CHECK(weft_array_write(points, lowered.data(), sizeof lowered) == WEFT_OK);
    CHECK(weft_mesh_refit(mesh) == WEFT_OK);
    const Array depth = Device().zeros<float>(1);
    compile(Device(), geometry_source)["measure_depth"].launch(1, weft_mesh_id(mesh), depth);
    CHECK(depth.to_vector<float>() == std::vector<float>{4});
    weft_release(points);
    weft_release(mesh);
}

TEST_CASE("kernels that use ids are vectorized, and cannot be compiled ahead of time") {
    const Kernel kernel = compile(Device(), R"(
        @wp.kernel
        def sum_faces(mesh: wp.uint64, x: wp.array[wp.vec3], out: wp.array[wp.vec3]):
            total = wp.vec3()
            for face in wp.mesh_query_sphere(mesh, x[wp.tid()], 1.0):
                total += wp.mesh_eval_face_normal(mesh, face)
            out[wp.tid()] = total
    )")["sum_faces"];
    CHECK(kernel.with({.width = 8}).remarks().front().message == "'sum_faces' runs 8 threads to a vector");
    CHECK_THROWS_WITH(
        compile_standalone({kernel}, "prefix"),
        "kernel 'sum_faces' uses the id of a mesh, BVH, hash grid, volume or texture, which needs Weft's runtime");
}

TEST_CASE("a hash grid forgets the points of its earlier builds, also in a graph") {
    const Device device = GENERATE(from_range(available_devices()));
    const Kernel count_points = compile(device, R"(
        @wp.kernel
        def k(grid: wp.uint64, count: wp.array[int]):
            for index in wp.hash_grid_query(grid, wp.vec3(), 100.0):
                count[0] += 1
    )")["k"];
    const HashGrid grid(device, {8, 8, 8});
    const auto create_points = [&](int count) {
        std::vector<std::array<float, 3>> points(count);
        for (int n = 0; n < count; ++n) points[n] = {n * 1.0F, n * 0.3F, count + n * 0.1F};
        return device.array(points);
    };
    const auto get_point_count = [&] {
        const Array count = device.zeros<int>(1);
        count_points.launch(1, grid.id(), count);
        return count.to_vector<int>()[0];
    };
    const Array three_points = create_points(3);
    grid.reserve(100);
    const Graph rebuild(device, [&] { grid.build(three_points, 1); });
    for (const int count : {5, 2, 100, 15, 16, 17, 1, 0, 4}) {
        grid.build(create_points(count), 1);
        CHECK(get_point_count() == count);
        if (count % 2 != 0) continue;
        rebuild.launch();
        CHECK(get_point_count() == 3);
    }
}
