#include "runtime/core/backend.h"
#include "runtime/core/errors.h"
#include "weft/async.h"

namespace weft {

Event::Event(const Device& device) : Handle(device.state().stream().record_event()) {}

bool Event::is_done() const { return state().is_done(); }
void Event::synchronize() const { state().synchronize(); }

void Event::hold_back(const Device& device) const {
    device.state().is_host ? synchronize() : state().hold_back(device.state());
}

double Event::milliseconds_since(const Event& earlier) const {
    if (&state().device != &earlier.state().device) {
        runtime::throw_argument_error("events of {} and {} share no clock", earlier.state().device.name,
                                      state().device.name);
    }
    return state().milliseconds_since(earlier.state());
}

}  // namespace weft
