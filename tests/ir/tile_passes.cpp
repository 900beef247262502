// The passes that lower blocks, with the IR before and after.
#include "ir/tiles/passes.h"

#include "ir/core/verify.h"
#include "ir/passes/eliminate_redundant_loads.h"
#include "ir/passes/remove_dead_code.h"
#include "ir/text/text.h"
#include "tests/ir/support.h"

using namespace weft::ir;

namespace {

const Specialization tiled_specialization{.grid_rank = 2, .blocks = BlockLayout::Tiled};

std::string run_tile_pass(Function (*pass)(const Function&), std::string_view before) {
    const SourceFile file("test.ir", dedent(before));
    Function result = pass(*parse(file).entry);
    remove_dead_code(result);
    verify(result, Stage::BlockLowering, "the pass");
    return print(Kernel{std::make_shared<Function>(std::move(result))});
}

Function fuse(const Function& fn) {
    return eliminate_redundant_loads(tiles::fuse_loops(fn, tiled_specialization), tiled_specialization);
}

/// A tile is filled with its indices, and then read at `%j`.
std::string fill_then_read(const std::string& index) {
    return R"(
        kernel @k(%out: ptr) {
          %t: ptr = tile<0> 64, 4, 0, 0
          forall 64 (%i: i32) {
            %to: ptr = element_ptr %t, %i, 4
            store<0> %to, %i
          } do {
          }
          forall 64 (%n: i32) {
            %j: i32 = )" +
           index + R"(
            %from: ptr = element_ptr %t, %j, 4
            %x: i32 = load<0> %from
            %result: ptr = element_ptr %out, %n, 4
            store<0> %result, %x
          } do {
          }
        }
    )";
}

int count_of(const std::string& text, const std::string& word) {
    int count = 0;
    for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
    return count;
}

}  // namespace

TEST_CASE("loops fuse, and the tile between them goes, only if each element stays with its index", "[tiles][passes]") {
    CHECK(run_tile_pass([](const Function& fn) { return fuse(eliminate_redundant_loads(fn, tiled_specialization)); },
                        fill_then_read("add %n, 0")) == dedent(R"(
        kernel @k(%out: ptr) {
          forall 64 (%i: i32) {
            %result: ptr = element_ptr %out, %i, 4
            store<0> %result, %i
          } do {
          }
        }
    )"));
    CHECK(count_of(run_tile_pass(fuse, fill_then_read("xor %n, 1")), "forall") == 2);
}

TEST_CASE("a barrier goes between a write to a tile and the next read", "[tiles][passes]") {
    const std::string placed =
        run_tile_pass([](const Function& fn) { return tiles::insert_barriers(fn, tiled_specialization); },
                      fill_then_read("xor %n, 1"));
    CHECK(count_of(placed, "barrier") == 1);
    CHECK(placed.find("  }\n  barrier\n  forall") != std::string::npos);
}

TEST_CASE("no barrier separates accesses to each lane's own elements", "[tiles][passes]") {
    const auto count_barriers = [](const std::string& offset) {
        return count_of(
            run_tile_pass([](const Function& fn) { return tiles::insert_barriers(fn, tiled_specialization); }, R"(
            kernel @k(%out: ptr) {
              %t: ptr = tile<0> 64, 4, 0, 0
              %lane: i32 = lane_id 32
              %to: ptr = element_ptr %t, %lane, 4
              store<0> %to, %lane
              %i: i32 = add %lane, )" + offset + R"(
              %from: ptr = element_ptr %t, %i, 4
              %x: i32 = load<0> %from
              store<0> %out, %x
            }
        )"),
            "barrier");
    };
    CHECK(count_barriers("32") == 0);
    CHECK(count_barriers("16") == 1);
}

TEST_CASE("splitting runs uniform code once, and keeps a lane's value in a tile", "[tiles][passes]") {
    CHECK(run_tile_pass([](const Function& fn) { return tiles::split_at_barriers(fn, tiled_specialization, 48); }, R"(
        kernel @k(%p: ptr, %scale: f32) {
          %lane: i32 = lane_id 48
          %own: ptr = element_ptr %p, %lane, 4
          %x: f32 = load<0> %own
          %square: f32 = mul %scale, %scale
          barrier
          %y: f32 = mul %x, %square
          store<0> %own, %y
        }
    )") == dedent(R"(
        kernel @k(%p: ptr, %scale: f32) {
          %square: f32 = mul %scale, %scale
          %0: ptr = tile<0, "a variable of the lanes"> 48, 4, 0, 0.0
          forall<over_lanes> 48 (%lane: i32) {
            %own: ptr = element_ptr %p, %lane, 4
            %x: f32 = load<0> %own
            %1: ptr = element_ptr %0, %lane, 4
            store<0> %1, %x
          } do {
          }
          forall<over_lanes> 48 (%lane.1: i32) {
            %2: ptr = element_ptr %0, %lane.1, 4
            %x.1: f32 = load<0> %2
            %y: f32 = mul %square, %x.1
            %own.1: ptr = element_ptr %p, %lane.1, 4
            store<0> %own.1, %y
          } do {
          }
        }
    )"));
}

TEST_CASE("a tile takes the place of one that is done with, on threads only after a barrier", "[tiles][passes]") {
    const auto bytes = [](int vector_width, const std::string& between) {
        const SourceFile file("test.ir", dedent(R"(
            kernel @k() {
              %a: ptr = tile<0> 64, 4, 0, 0
              store<0> %a, 1
              )" + between + R"(
              %b: ptr = tile<0> 32, 4, 0, 0
              store<0> %b, 2
            }
        )"));
        Function fn = eliminate_redundant_loads(*parse(file).entry, tiled_specialization);
        tiles::allocate_shared_memory(fn, {32, vector_width, BlockLayout::Tiled});
        return tiles::SharedMemoryUsage(fn).bytes;
    };
    CHECK(bytes(8, "") == 256);
    CHECK(bytes(0, "") == 384);
    CHECK(bytes(0, "barrier") == 256);
}

TEST_CASE("a block-stride loop and a branch on the first lane become loops over their own indices", "[tiles][passes]") {
    const auto collapse = [](const Function& fn) { return tiles::collapse_lane_loops(fn, tiled_specialization, 32); };
    CHECK(run_tile_pass(collapse, R"(
        kernel @k(%p: ptr, %n: i32) {
          %lane: i32 = lane_id 32
          %0: i32 = sub %n, %lane
          %1: i32 = add %0, -1
          %2: u32 = convert %1
          %3: u32 = shr %2, 5:u32
          %4: i32 = convert %3
          %5: i32 = add %4, 1
          %6: bool = lt %lane, %n
          %count: i32 = select %6, %5, 0
          loop %count (%round: i32) {
            %7: i32 = mul %round, 32
            %i: i32 = add %lane, %7
            %to: ptr = element_ptr %p, %i, 4
            store<0> %to, %lane
            yield true
          }
          %is_first: bool = eq %lane, 0
          if %is_first {
            store<0> %p, %n
          }
        }
    )") == dedent(R"(
        kernel @k(%p: ptr, %n: i32) {
          %0: i32 = max %n, 0
          forall<over_lanes> %0 (%i: i32) {
            %1: u32 = convert %i
            %2: u32 = and %1, 31:u32
            %lane: i32 = convert %2
            %to: ptr = element_ptr %p, %i, 4
            store<0> %to, %lane
          } do {
          }
          forall<over_lanes> 1 (%3: i32) {
            store<0> %p, %n
          } do {
          }
        }
    )"));
}

TEST_CASE("gathers of consecutive words merge, unless an index may wrap", "[tiles][passes]") {
    const auto merge = [](const std::string& flags) {
        return run_tile_pass(tiles::merge_gathers, R"(
            kernel @k(%p: ptr, %out: ptr) {
              %lane: i32 = lane_id 8
              %i: i32 = xor %lane, 3
              %0: i32 = bounds_check<)" + flags + R"("'t'"> %i, 9
              %1: ptr = element_ptr %p, %0, 4
              %x: f32 = load<0> %1
              %j: i32 = add %i, 1
              %2: i32 = bounds_check<)" + flags + R"("'t'"> %j, 9
              %3: ptr = element_ptr %p, %2, 4
              %y: f32 = load<0> %3
              store<0, 4> %out, %x, %y
            }
        )");
    };
    CHECK(merge("") == dedent(R"(
        kernel @k(%p: ptr, %out: ptr) {
          %lane: i32 = lane_id 8
          %i: i32 = xor %lane, 3
          %0: i32 = bounds_check<"'t'"> %i, 9
          %1: ptr = element_ptr %p, %0, 4
          %j: i32 = add %i, 1
          %2: i32 = bounds_check<"'t'"> %j, 9
          %x: f32, %y: f32 = load<0, 4> %1
          store<0, 4> %out, %x, %y
        }
    )"));
    CHECK(count_of(merge("wraps, "), "load<0>") == 2);
}

TEST_CASE("a tile whose columns are gathered is transposed, unless an index may leave its row", "[tiles][passes]") {
    const auto gather_column = [](const std::string& extent) {
        return R"(
            kernel @k(%p: ptr) {
              %t: ptr = tile<0> 32, 4, 0, 0
              %lane: i32 = lane_id 8
              %0: i32 = xor %lane, 3
              %i: i32 = bounds_check<"'t'"> %0, )" +
               extent + R"(
              %1: ptr = element_ptr %t, %i, 4
              %x: i32 = load<0> %1
              %2: ptr = element_ptr %t, 1, 64
              %3: ptr = element_ptr %2, %i, 4
              %y: i32 = load<0> %3
              store<0, 4> %p, %x, %y
            }
        )";
    };
    CHECK(run_tile_pass(tiles::transpose_gathered_tiles, gather_column("16")) == dedent(R"(
        kernel @k(%p: ptr) {
          %t: ptr = tile<0> 32, 4, 0, 0
          %lane: i32 = lane_id 8
          %0: i32 = xor %lane, 3
          %i: i32 = bounds_check<"'t'"> %0, 16
          %1: ptr = element_ptr %t, %i, 8
          %x: i32 = load<0> %1
          %2: ptr = element_ptr %t, 1, 4
          %3: ptr = element_ptr %2, %i, 8
          %y: i32 = load<0> %3
          store<0, 4> %p, %x, %y
        }
    )"));
    CHECK(run_tile_pass(tiles::transpose_gathered_tiles, gather_column("17")) == dedent(gather_column("17")));
}
