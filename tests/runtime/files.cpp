#include <algorithm>
#include <filesystem>

#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

namespace {

template <class T>
std::string bytes_of(const std::vector<T>& numbers, bool big_endian = false) {
    std::string bytes(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T));
    for (auto number = bytes.begin(); big_endian && number != bytes.end(); number += sizeof(T)) {
        std::reverse(number, number + sizeof(T));
    }
    return bytes;
}

std::string npy(const std::string& descr, const std::string& shape, const std::string& data, bool fortran = false,
                char version = 1) {
    const std::string header =
        "{'descr': " + descr + ", 'fortran_order': " + (fortran ? "True" : "False") + ", 'shape': " + shape + ", }\n";
    const std::string length = bytes_of<uint32_t>({static_cast<uint32_t>(header.size())});
    return std::string("\x93NUMPY") + version + '\0' + length.substr(0, version == 1 ? 2 : 4) + header + data;
}

Array read(const std::string& file, const std::optional<Type>& element = {}) {
    return from_npy(Device(), file, element);
}

}  // namespace

TEST_CASE("a .npy file is read in any version, byte order and width", "[npy]") {
    const Numbers expected{1, -2, 300};
    for (const char version : {1, 2, 3}) {
        expect_array(read(npy("'<i2'", "(3,)", bytes_of<int16_t>({1, -2, 300}), false, version)), expected);
    }
    expect_array(read(npy("'>f8'", "(3,)", bytes_of<double>({1, -2, 300}, true)), Scalar::Float16), expected);
    expect_array(read(npy("'>i8'", "(3L,)", bytes_of<int64_t>({1, -2, 300}, true)), Scalar::Float32), expected);
    expect_array(read(npy("'<f16'", "(3,)", bytes_of<long double>({1, -2, 300})), Scalar::Float32), expected);
    expect_array(read(npy("'|b1'", "(2,)", bytes_of<uint8_t>({0, 255}))), {0, 1});
    CHECK(read(npy("'<f4'", "(0, 5, 2)", ""), Type::vector(Scalar::Float32, 2)).shape() == Shape(0, 5));
}

TEST_CASE("Fortran order covers an element's components too", "[npy]") {
    const std::string file = npy("'<i4'", "(2, 2, 3)", bytes_of<int>({0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11}), true);
    const Type element =
        GENERATE(Type(Scalar::Int32), Type::vector(Scalar::Int8, 3), Type::matrix(Scalar::Float64, 2, 3));
    expect_array(read(file, element), {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
}

TEST_CASE("a structured dtype is matched by field name", "[npy][struct]") {
    const Module module = module_of(Device(), R"(
        @wp.struct
        class Inner:
            größe: wp.bfloat16
        @wp.struct
        class Item:
            tag: wp.uint8
            at: wp.vec2d
            inner: Inner
    )");
    const Type item = module.type("Item");
    const std::string descr =
        "[('inner', [('gr\xf6\xdf"
        "e', '<f4')]), ('', '|V4'), (('title', 'at'), '>i2', (2,)), ('tag', '<i4')]";
    const std::string data = bytes_of<float>({0.5, 0}) + bytes_of<int16_t>({3, 4}, true) + bytes_of<int>({7});
    const Array items = read(npy(descr, "(1,)", data), item);
    CHECK(to_string(items) == "[Item(tag=7, at=[3. 4.], inner=Inner(größe=0.5))]");
    CHECK(to_string(read(to_npy(items), item)) == to_string(items));

    CHECK_THROWS_WITH(read(npy("[('tag', '|u1')]", "(0,)", ""), item), "it lacks the field 'at' of Item");
    CHECK_THROWS_WITH(read(npy("[('tags', '|u1')]", "(0,)", ""), item),
                      "Item has no field 'tags'; it has 'tag', 'at' and 'inner'");
    CHECK_THROWS_WITH(read(npy("[('tag', '|u1', (2,))]", "(0,)", ""), item),
                      "field 'tag': expected uint8, got the shape (2,)");
}

TEST_CASE("a .npy file that cannot be used says why", "[npy]") {
    const std::string good = npy("'<f4'", "(2,)", bytes_of<float>({1, 2}));
    const auto [file, message] = GENERATE_COPY(table<std::string, std::string>({
        {"1 2 3\n", "it is not a .npy file"},
        {"PK\3\4", "it is a .npz archive, not a .npy file"},
        {good.substr(0, 20), "it is cut short in its header"},
        {good.substr(0, good.size() - 1), "it is cut short: it has 7 of its 8 bytes of data"},
        {npy("'<f4'", "(2,)", "", false, 9), "it has .npy format version 9; Weft reads 1, 2 and 3"},
        {npy("'|O'", "(2,)", ""), "it holds pickled Python objects, not numbers"},
        {npy("'<c8'", "(0,)", ""), "its dtype '<c8' is not a bool, an integer or a float"},
        {npy("'<f4'", "()", "1234"), "it holds a single float32, not an array of them"},
        {npy("'<f4'", "(-1,)", ""), "the .npy header is damaged: expected an extent"},
        {npy("'<f4'", "(4611686018427387904, 4)", ""), "the .npy header is damaged: its shape is too large"},
        {npy("'<f4'", "(1, 1, 1, 1, 1)", "1234"), "a shape has 1 to 4 extents, not 5"},
    }));
    CHECK_THROWS_WITH(read(file), message);
    CHECK_THROWS_WITH(read(good, Type::vector(Scalar::Float32, 3)),
                      "its shape (2,) does not end in (3,), the shape of vec3f");
}

TEST_CASE("a saved array has NumPy's header", "[npy]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Array array = device.array<float>(Type::vector(Scalar::BFloat16, 2), 2, {1, 2, 3, 4}).slice(0, {.step = -1});
    const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 2), }";
    CHECK(to_npy(array) == std::string("\x93NUMPY\1\0\x76\0", 10) + header + std::string(117 - header.size(), ' ') +
                               "\n" + bytes_of<float>({3, 4, 1, 2}));
}

TEST_CASE("a file is replaced whole or left alone", "[files]") {
    const TemporaryDirectory directory;
    const std::string path = directory.write("100% x.txt", "old");
    std::filesystem::create_symlink(path, directory.path("link"));
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    write_file(directory.path("link"), "new");
    CHECK(std::filesystem::status(path).permissions() == std::filesystem::perms::owner_all);
    CHECK(read_file(path) == "new");

    std::filesystem::remove(path);
    write_file(directory.path("link"), "new");
    CHECK(std::filesystem::is_symlink(directory.path("link")));

    directory.write("full/inner", "");
    CHECK_THROWS_WITH(write_file(directory.path("full"), "text"),
                      "cannot write '" + directory.path("full") + "': Is a directory");
    CHECK(std::distance(std::filesystem::directory_iterator(directory.path()), {}) == 3);
    CHECK_THROWS_WITH(read_file(directory.path("absent")),
                      "cannot read '" + directory.path("absent") + "': No such file or directory");
    CHECK_THROWS_WITH(load_npy(Device(), path), "file '" + path + "': it is not a .npy file");
}
