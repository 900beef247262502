#include "tests/tools/process.h"

using namespace weft;
using namespace weft::test;

TEST_CASE_METHOD(TemporaryDirectory, "a C or C++ program links compiled kernels", "[compile]") {
    write("a \"b\"?.py", text(R"py(
        import warp as wp
        @wp.struct
        class Größe:
            int: wp.uint8
            EOF: wp.mat22d
            cells: wp.array2d[int]
        @wp.kernel
        def switch(default: Größe, errno: bool, total: wp.array[int]):
            i, j = wp.tid()
            assert errno, "*/ \"%s\\"
            default.cells[i, j] += int(default.int) * i + int(default.EOF[1, 0]) * j
            wp.atomic_add(total, j % 2, 1)
        @wp.kernel
        def hello():
            wp.printf("%d ", wp.tid())
    )py"));
    write("main.c", text(R"(
        #include "my-kernels.h"
        int main(void) {
            static int32_t cells[300][200], total[2];
            const int32_t shape[] = {300, 200};
            my_kernels_Gr_c3_b6_c3_9fe g = {3, {{{0, 0}, {5, 0}}}, weft_view_of(cells, 4, 2, shape)};
            weft_fault fault;
            my_kernels_hello(3, NULL);
            my_kernels_switch(300, 200, g, true, weft_view_1d(total, 4, 2), &fault);
            printf("%d %d %d\n", cells[299][199], total[0], total[1]);
            /* Every row is the first, and the totals lie in it. */
            g.cells.strides[0] = 0;
            my_kernels_switch(300, 2, g, true, weft_view_1d(cells, 4, 2), &fault);
            printf("%d %d\n", cells[0][0], cells[0][1]);
            if (!my_kernels_switch(1, 201, g, true, weft_view_1d(total, 4, 2), &fault)) {
                printf("%s: %d of %d in %d\n", fault.message, (int)fault.index, fault.extent, (int)fault.thread);
            }
            if (!my_kernels_switch(1, 1, g, false, weft_view_1d(total, 4, 2), &fault)) puts(fault.message);
            return 0;
        }
    )"));
    const ProcessResult compiled =
        run_weft(*this, {"compile", "a \"b\"?.py", "--emit", "obj", "-g", "-o", "my-kernels.o"});
    REQUIRE_THAT(compiled.err, Catch::Matchers::Equals(""));

    const std::string language = GENERATE("c -std=c99", "c++ -std=c++17");
    const ProcessResult ran =
        run_program(*this, "/bin/sh",
                    {"-c", "PATH=/usr/bin:/bin " C_COMPILER " -Wall -Wextra -pedantic -Werror -x " + language +
                               " main.c -x none my-kernels.o -lm && ./a.out"});
    CHECK_THAT(ran.err, Catch::Matchers::Equals(""));
    CHECK(ran.out == text(R"py(
        0 1 2 1892 30000 30000
        134850 136355
        a "b"?.py:11:5: error: an index is out of range for axis 1 of 'default.cells': 200 of 200 in 200
        a "b"?.py:10:5: error: assertion failed: */ "%s\
    )py"));
}

TEST_CASE_METHOD(TemporaryDirectory, "names in a header avoid keywords and the header's own types", "[compile]") {
    write("k.py", "import warp as wp\n@wp.kernel\ndef yield_(co_await: int, co_vec3f: int, v: wp.vec3):\n    pass\n");
    REQUIRE(run_weft(*this, {"compile", "k.py", "--emit", "obj", "-o", "co.o"}).status == 0);
    write("main.cpp", "#include \"co.h\"\n");
    CHECK(run_program(*this, "/bin/sh", {"-c", "PATH=/usr/bin:/bin " C_COMPILER " -std=c++20 -fsyntax-only main.cpp"})
              .err.empty());
}

TEST_CASE_METHOD(TemporaryDirectory, "a header that Weft did not write is left alone", "[compile]") {
    write("k.py", "import warp as wp\n@wp.kernel\ndef k():\n    pass\n");
    const std::vector<std::string> words{"compile", "k.py", "--emit", "obj", "-o", "k.o"};
    CHECK(run_weft(*this, words).status == 0);
    CHECK(run_weft(*this, words).status == 0);
    write("k.h", "mine");
    CHECK(run_weft(*this, words).err == "error: cannot write 'k.h': a header that Weft did not write is there\n");
    CHECK(read("k.h") == "mine");
}
