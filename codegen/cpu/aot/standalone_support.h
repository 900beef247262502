#pragma once

#include <string>

namespace weft::runtime {

/// The C that every standalone header shares: the types of arrays and faults, and a launcher for the CPU back end's
/// entry points.
std::string standalone_support();

}  // namespace weft::runtime
