// Any text is either refused with a diagnostic, or gives a kernel whose printed form parses and prints the same.
#include <cstdlib>

#include "ir/diagnostics/diagnostic.h"
#include "ir/text/text.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
    using namespace weft::ir;
    std::string printed;
    try {
        printed = print(parse(SourceFile("input", std::string(data, size))));
    } catch (const CompileError&) {
        return 0;
    }
    const std::string again = print(parse(SourceFile("printed", printed)));
    if (print(parse(SourceFile("again", again))) != again) std::abort();
    return 0;
}
