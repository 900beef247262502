#define WEFT_LANE_COUNT 8
#include "codegen/routines/host_routines.h"

namespace weft::routines {

HostRoutine find_avx2_routine(const char* name) { return find_routine(name); }

}  // namespace weft::routines
