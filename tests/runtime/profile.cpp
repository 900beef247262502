#include "weft/profile.h"

#include "tests/support/kernels.h"

using namespace weft;

namespace {

/// The kind and name of each event but the compilations.
std::vector<std::pair<ProfileEvent::Kind, std::string>> list_work(const Profile& profile) {
    std::vector<std::pair<ProfileEvent::Kind, std::string>> work;
    for (const ProfileEvent& event : profile.events()) {
        if (event.kind != ProfileEvent::Kind::Compile) work.emplace_back(event.kind, event.name);
    }
    return work;
}

}  // namespace

TEST_CASE("a profile lists launches, copies, fills and graphs until it stops", "[profile]") {
    using enum ProfileEvent::Kind;
    const Device device = GENERATE(from_range(available_devices()));
    const Kernel square = test::module_of(device, R"(
        @wp.kernel
        def square(x: wp.array[float]):
            x[wp.tid()] *= x[wp.tid()]
    )")["square"];
    const Array x = device.zeros<float>(4), y = device.zeros<float>(4);
    const Profile profile;
    x.fill(2);
    square.launch(4, x);
    y.copy_from(x);
    const weft::Graph graph(device, [&] { square.launch(4, y); });
    graph.launch();
    profile.stop();
    square.launch(4, x);

    const auto replay = device.is_cpu() ? std::pair(Launch, "square (test.py:2)") : std::pair(Graph, "(graph)");
    CHECK(list_work(profile) ==
          decltype(list_work(profile)){{Fill, "(fill)"}, {Launch, "square (test.py:2)"}, {Copy, "(copy)"}, replay});
    CHECK(std::ranges::count(profile.events(), Compile, &ProfileEvent::kind) == 1);
    CHECK_THAT(profile.table(),
               Catch::Matchers::StartsWith("  total ms   share    calls    mean us     max us  device  name\n"));
    CHECK(profile.table().contains(" square (test.py:2)\n"));
    CHECK(profile.chrome_trace().starts_with(R"([{"cat":"fill","dur":)"));
}
