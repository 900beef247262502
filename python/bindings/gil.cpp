#include "gil.h"

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>
#include <utility>

namespace weft::python {
namespace {

namespace nb = nanobind;

std::atomic<bool> is_cancelled;
/// The number of threads that are inside a `ReleasedGil` and not inside a callback.
std::atomic<int> native_thread_count;
thread_local bool is_in_native_code = false;

struct sigaction python_action;
std::atomic<int> signal_count, signal_count_to_cancel;
bool is_hook_installed = false;
nb::handle get_handler, default_handler;
unsigned long main_thread = 0;

/// Returns the previous state.
bool set_in_native_code(bool is_inside) {
    native_thread_count += int{is_inside} - int{is_in_native_code};
    return std::exchange(is_in_native_code, is_inside);
}

/// Runs after the interpreter has finalized, when only daemon threads can still be at work.
void wait_for_native_threads() {
    using namespace std::chrono_literals;
    is_cancelled = true;
    const auto deadline = std::chrono::steady_clock::now() + 10s;
    while (native_thread_count > 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(1ms);
}

/// `asyncio.run` installs a `functools.partial` of one of its methods.
bool is_asyncio_handler(nb::handle handler) {
    return nb::getattr(nb::getattr(handler, "func", nb::none()), "__module__", nb::none())
        .equal(nb::str("asyncio.runners"));
}

}  // namespace

void block_forever() {
    while (true) pause();
}

ReleasedGil::ReleasedGil() : state_((set_in_native_code(true), PyEval_SaveThread())) {}

ReleasedGil::~ReleasedGil() {
    set_in_native_code(false);
    try {
        PyEval_RestoreThread(state_);
    } catch (...) {
        block_forever();
    }
}

AcquiredGil::AcquiredGil() : was_released_(set_in_native_code(false)) {
    // After finalization there is no interpreter to attach a thread to.
    if (!Py_IsInitialized() && PyThread_get_thread_ident() != main_thread) block_forever();
    try {
        state_ = PyGILState_Ensure();
    } catch (...) {
        block_forever();
    }
}

AcquiredGil::~AcquiredGil() {
    set_in_native_code(was_released_);
    PyGILState_Release(state_);
}

Interruptible::SignalHook::SignalHook() {
    if (PyThread_get_thread_ident() != main_thread || is_hook_installed) return;
    const nb::object handler = get_handler(SIGINT);
    if (!PyCallable_Check(handler.ptr())) return;
    signal_count_to_cancel = handler.is(default_handler) || is_asyncio_handler(handler) ? 1 : 2;
    struct sigaction action{};
    action.sa_handler = [](int) {
        if (++signal_count >= signal_count_to_cancel) is_cancelled = true;
    };
    sigaction(SIGINT, &action, &python_action);
    is_installed_ = is_hook_installed = true;
}

Interruptible::SignalHook::~SignalHook() {
    if (!is_installed_) return;
    sigaction(SIGINT, &python_action, nullptr);
    if (signal_count.exchange(0) > 0) PyErr_SetInterrupt();
    is_cancelled = is_hook_installed = false;
}

const std::atomic<bool>& get_cancel_flag() { return is_cancelled; }

void initialize_gil_guards() {
    // `signal.getsignal` spends a microsecond on looking for an enum's member.
    const nb::module_ signal = nb::module_::import_("_signal");
    get_handler = nb::object(signal.attr("getsignal")).release();
    default_handler = nb::object(signal.attr("default_int_handler")).release();
    main_thread = nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
    Py_AtExit(wait_for_native_threads);
    // The thread that forks is the child's only thread, and its main thread.
    pthread_atfork(nullptr, nullptr, [] {
        native_thread_count = int{is_in_native_code};
        main_thread = PyThread_get_thread_ident();
    });
}

}  // namespace weft::python
