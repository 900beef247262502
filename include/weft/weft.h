#pragma once

// Weft's C++ API. Its classes are cheap handles to shared state; any thread may use them.

#include "weft/array.h"
#include "weft/async.h"
#include "weft/builtins.h"
#include "weft/cache.h"
#include "weft/device.h"
#include "weft/dlpack.h"
#include "weft/error.h"
#include "weft/files.h"
#include "weft/geometry.h"
#include "weft/host_function.h"
#include "weft/kernel.h"
#include "weft/live.h"
#include "weft/module.h"
#include "weft/primitives.h"
#include "weft/session.h"
#include "weft/standalone.h"
#include "weft/tangents.h"
#include "weft/tape.h"
#include "weft/type.h"
#include "weft/value.h"
