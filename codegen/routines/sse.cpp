#define WEFT_LANE_COUNT 4
#include "codegen/routines/host_routines.h"

namespace weft::routines {

HostRoutine find_sse_routine(const char* name) { return find_routine(name); }

}  // namespace weft::routines
