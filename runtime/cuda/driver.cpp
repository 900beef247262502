#include "runtime/cuda/driver.h"

#include <fmt/core.h>

#include "weft/error.h"

namespace weft::cuda {
namespace {

static_assert(sizeof(PoolProperties) == 88 && sizeof(Copy2D) == 128 && sizeof(ConditionalNode) == 256);

/// The likely cause of a capture error, which the driver's own text does not name.
std::string_view explain(Result result) {
    switch (result) {
        case Result::CaptureInvalidated:
            return "; an earlier call invalidated the capture, by synchronizing or by using the default stream";
        case Result::CaptureUnjoined:
            return "; each stream that joined the capture must be waited for before the capture ends or has a "
                   "conditional";
        case Result::CaptureIsolation: return "; a captured stream cannot wait for work outside its capture";
        case Result::CaptureImplicit: return "; the default stream cannot be used while a blocking stream is captured";
        default: return "";
    }
}

}  // namespace

void check(Result result, const char* call) {
    if (result == Result::Success) return;
    const char *name = nullptr, *text = nullptr;
    driver().error_name.attempt(result, &name);
    driver().error_text.attempt(result, &text);
    throw DeviceError(fmt::format("the CUDA driver failed in {}: {} ({}){}", call, text ? text : "unknown error",
                                  name ? name : std::to_string(static_cast<int>(result)), explain(result)));
}

const Driver& driver() {
    // Never destroyed, so that a host's static objects may use Weft in their destructors.
    static const Driver& opened = *new Driver;
    return opened;
}

int get_driver_version() {
    int version = 0;
    driver().version(&version);
    return version;
}

std::string format_version(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace weft::cuda
