#pragma once

#include <memory>

/// Marks what the library exports. Everything else in it, LLVM included, is hidden.
#define WEFT_API __attribute__((visibility("default")))

namespace weft {

namespace runtime {
class Device;  // NOLINT(bugprone-forward-declaration-namespace): not the public one.
class Stream;  // NOLINT(bugprone-forward-declaration-namespace)
struct ArrayState;
struct KernelState;
struct LaunchState;
struct ModuleState;
struct SessionState;
struct TypeState;
struct ValueState;
}  // namespace runtime

/// Copies of a handle share one state, which lives as long as any of them. Only the library can look inside it.
template <class State>
class Handle {
public:
    explicit Handle(std::shared_ptr<State> state) : state_(std::move(state)) {}
    State& state() const { return *state_; }

private:
    std::shared_ptr<State> state_;
};

}  // namespace weft
