#pragma once

#include <nanobind/nanobind.h>

#include <atomic>

// Guards for the GIL that are safe in a daemon thread while the interpreter exits.
//
// Python ends such a thread with `pthread_exit` when it asks for the GIL, and unwinding a destructor that way aborts
// the process. These guards block the thread forever instead, as Python itself does from version 3.14.
namespace weft::python {

/// Releases the GIL. The process does not run its static destructors while another thread is inside this guard.
class ReleasedGil {
public:
    ReleasedGil();
    ~ReleasedGil();
    ReleasedGil(const ReleasedGil&) = delete;
    ReleasedGil& operator=(const ReleasedGil&) = delete;

private:
    PyThreadState* state_;
};

/// Acquires the GIL on any thread, for a callback into Python.
class AcquiredGil {
public:
    AcquiredGil();
    ~AcquiredGil();
    AcquiredGil(const AcquiredGil&) = delete;
    AcquiredGil& operator=(const AcquiredGil&) = delete;

private:
    bool was_released_;
    PyGILState_STATE state_{};
};

/// Releases the GIL like `ReleasedGil`, and makes Ctrl-C set `get_cancel_flag()`, since Python handles signals only
/// between bytecodes.
///
/// Python's default handler and asyncio's mean to stop the program, so with them the first SIGINT cancels. Any other
/// handler runs when the work is done, unless a second SIGINT cancels the work.
class Interruptible {
public:
    Interruptible() = default;

private:
    class SignalHook {
    public:
        SignalHook();
        ~SignalHook();
        SignalHook(const SignalHook&) = delete;
        SignalHook& operator=(const SignalHook&) = delete;

    private:
        bool is_installed_ = false;
    };

    SignalHook hook_;
    ReleasedGil released_;
};

/// The flag that ends CPU launches, on Ctrl-C or when the interpreter exits.
const std::atomic<bool>& get_cancel_flag();

/// To call from a handler of `abi::__forced_unwind`.
[[noreturn]] void block_forever();

/// Call once, when the module is imported.
void initialize_gil_guards();

}  // namespace weft::python
