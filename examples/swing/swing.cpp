// Finds how a cart must move to swing the tip of a rope onto a target, by gradients through 500 steps of simulation.
// Every step overwrites the same three arrays; the tape saves the values that the backward pass reads.
#include <weft/weft.h>

#include <cmath>
#include <cstdio>

namespace {

using Vec2 = std::array<float, 2>;

constexpr int masses = 8, steps = 500, phases = 10, max_rounds = 400;
constexpr Vec2 target{0.5F, -0.4F};
constexpr float close_enough = 0.005F;

class Simulation {
public:
    explicit Simulation(const weft::Module& module)
        : pull_(module["pull"]), move_(module["move"]), miss_(module["miss"]), device_(module.device()) {
        for (int n = 0; n < masses; ++n) hanging_.push_back({0, -0.11F * static_cast<float>(n)});
    }

    /// Leaves the squared distance from the tip to the target in `loss`.
    void run(const weft::Array& speeds, const weft::Array& loss) const {
        const weft::Array position = device_.array(hanging_, weft::requires_grad);
        const weft::Array velocity = device_.zeros<Vec2>(masses, weft::requires_grad);
        const weft::Array force = device_.zeros<Vec2>(masses, weft::requires_grad);
        for (int step = 0; step < steps; ++step) {
            force.zero();
            pull_.launch(masses - 1, position, force);
            move_.launch(masses, position, velocity, force, speeds, step * phases / steps);
        }
        miss_.launch(1, position, target, loss);
    }

private:
    weft::Kernel pull_, move_, miss_;
    weft::Device device_;
    std::vector<Vec2> hanging_;
};

bool optimise(const weft::Module& module) {
    const Simulation simulation(module);
    const weft::Array speeds = module.device().zeros<float>(phases, weft::requires_grad);
    const weft::Array loss = module.device().zeros<float>(1, weft::requires_grad);
    const weft::Tape tape;
    for (int round = 0; round < max_rounds; ++round) {
        tape.record([&] { simulation.run(speeds, loss); });
        const float distance = std::sqrt(loss.to_vector<float>()[0]);
        if (round % 10 == 0 || distance < close_enough) std::printf("round %3d misses by %.3f\n", round, distance);
        if (distance < close_enough) {
            std::printf("speeds: %s\nthe tape held %zu bytes\n", to_string(speeds).c_str(), tape.saved_bytes());
            return true;
        }
        tape.backward(loss);
        const std::vector<float> slopes = speeds.grad().to_vector<float>();
        tape.reset();

        std::vector<float> next = speeds.to_vector<float>();
        for (int phase = 0; phase < phases; ++phase) next[phase] -= 0.5F * slopes[phase];
        speeds.assign(next);
    }
    return false;
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2 && argc != 3) throw std::runtime_error("usage: swing rope.py [DEVICE]");
    if (optimise(weft::compile_file(weft::Device(argc == 3 ? argv[2] : "cpu"), argv[1]))) return 0;
    throw std::runtime_error("the rope did not reach the target");
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
