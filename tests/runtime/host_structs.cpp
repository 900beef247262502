#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

namespace {

constexpr const char* particle_source = R"(
    @wp.struct
    class Particle:
        position: wp.vec3
        id: int
    @wp.struct
    class Forces:
        gravity: wp.vec3
        gains: wp.array[float]
    @wp.struct
    class Settings:
        dt: float
        forces: Forces
    @wp.kernel
    def fall(settings: Settings, particles: wp.array[Particle]):
        i = wp.tid()
        particles[i].position += settings.forces.gravity * settings.forces.gains[particles[i].id] * settings.dt
)";

struct HostVec3 {
    float x, y, z;
};
struct HostParticle {
    HostVec3 position;
    int id;
};
struct ReorderedParticle {
    int id;
    float position[3];
};
/// Weft cannot see the members of a class with a constructor.
struct OpaqueParticle {
    OpaqueParticle(float height = 0) : data{0, 0, height} {}
    std::array<float, 4> data;
};

Value make_settings(const Module& module) {
    return Value(module.type("Settings"))
        .with("dt", 0.5)
        .with("forces.gravity", HostVec3{0, 0, -2})
        .with("forces.gains", module.device().array<float>({1, 10}));
}

}  // namespace

TEST_CASE("an array of the host's structs needs no kernel type", "[structs]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Module module = compile(device, particle_source);
    const Array particles = device.array(std::vector<HostParticle>{{{1, 2, 3}, 1}, {{4, 5, 6}, 0}});
    module["fall"].launch(2, make_settings(module), particles);
    const std::vector<HostParticle> moved = particles.to_vector<HostParticle>();
    CHECK(std::tuple(moved[0].position.z, moved[1].position.z, moved[0].id) == std::tuple(-7.0F, 5.0F, 1));
}

TEST_CASE("the host's structs are updated in place", "[structs]") {
    const Device cpu;
    const Module module = compile(cpu, particle_source);
    HostParticle particle{{1, 2, 3}, 0};
    module["fall"].launch(1, make_settings(module), cpu.wrap(&particle, 1));
    CHECK(particle.position.z == 2);

    OpaqueParticle opaque(3);
    module["fall"].launch(1, make_settings(module), cpu.wrap(module.type("Particle"), &opaque, 1));
    CHECK(opaque.data[2] == 2);
    CHECK(cpu.array(module.type("Particle"), std::vector{opaque, opaque}).size() == 2);
}

TEST_CASE("a host struct with other members is rejected", "[structs]") {
    const Device cpu;
    const Module module = compile(cpu, particle_source);
    ReorderedParticle reordered{};
    CHECK_THROWS_WITH(cpu.wrap(module.type("Particle"), &reordered, 1),
                      "expected Particle, got struct {int32, float32, float32, float32}: 'position' needs float32 at "
                      "byte 0, not int32");
    CHECK_THROWS_WITH(module["fall"].launch(1, make_settings(module), cpu.wrap(&reordered, 1)),
                      "argument 'particles': expected array[Particle], got array[struct {int32, float32, float32, "
                      "float32}]");
    HostVec3 vector{};
    CHECK_THROWS_WITH(cpu.wrap(module.type("Particle"), &vector, 1),
                      "expected Particle (16 bytes), got an object of 12 bytes");
}

TEST_CASE("a bound launch can change one field of a struct", "[structs]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Module module = compile(device, particle_source);
    const Array particles = device.zeros<HostParticle>(1);
    const Launch launch = module["fall"].bind(1, make_settings(module), particles);
    launch.set("settings.dt", 3);
    launch.set("settings.forces.gains", device.array<float>({5}));
    launch.run();
    CHECK(particles.to_vector<HostParticle>()[0].position.z == -30);
    CHECK_THROWS_WITH(launch.set("settings.forces.gain", 1),
                      "Forces has no field 'gain'; it has 'gravity' and 'gains'");
    CHECK_THROWS_WITH(launch.set("settings.dt", HostVec3{}),
                      "argument 'settings.dt': expected float32 (4 bytes), got an object of 12 bytes");
}
