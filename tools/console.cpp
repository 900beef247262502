#include "tools/console.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace weft::cli {
namespace {

Status report_error(const Error& error, Status status) {
    report(error.diagnostics());
    return status;
}

}  // namespace

bool supports_color(int descriptor) {
    const char* no_color = std::getenv("NO_COLOR");
    return isatty(descriptor) && !(no_color && *no_color);
}

void print(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
        throw ArgumentError(std::string("cannot write to standard output: ") + std::strerror(errno));
    }
}

void report(const std::vector<Diagnostic>& diagnostics) {
    const bool color = supports_color(STDERR_FILENO);
    for (const Diagnostic& diagnostic : diagnostics) {
        const std::string& text = color ? diagnostic.coloured_text : diagnostic.text;
        std::fwrite(text.data(), 1, text.size(), stderr);
    }
}

Status report_failure() {
    try {
        throw;
    } catch (const CompileError& error) {
        return report_error(error, CompileFailure);
    } catch (const ArgumentError& error) {
        return report_error(error, InvalidArgument);
    } catch (const KernelFault& error) {
        return report_error(error, KernelFailure);
    } catch (const DeviceError& error) {
        return report_error(error, DeviceFailure);
    } catch (const Cancelled& error) {
        return report_error(error, Interrupted);
    } catch (const std::bad_alloc&) {
        return report_error(Error("out of memory"), DeviceFailure);
    } catch (const std::exception& error) {
        return report_error(Error(error.what()), InternalFailure);
    }
}

void rethrow_with_context(std::string_view what, const Error& error) {
    const std::string_view cause = error.what();
    throw ArgumentError(std::string(what) + ": " + std::string(cause.substr(0, cause.find_last_not_of('\n') + 1)));
}

std::pair<std::string, std::string> split_assignment(const std::string& word) {
    const size_t equals = word.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == word.size()) {
        throw ArgumentError("expected NAME=VALUE, got '" + word + "'");
    }
    return {word.substr(0, equals), word.substr(equals + 1)};
}

}  // namespace weft::cli
