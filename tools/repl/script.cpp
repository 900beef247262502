#include <atomic>
#include <csignal>

#include "tools/cli/commands.h"
#include "tools/console.h"

namespace weft::cli {

int run_script(const ScriptOptions& options) {
    static std::atomic<bool> is_interrupted;
    // The first Ctrl-C reports the line that was running. The second ends the process, even during a compilation.
    std::signal(SIGINT, [](int) {
        is_interrupted = true;
        std::signal(SIGINT, SIG_DFL);
    });
    SessionOptions session{options.module, options.launch, report};
    session.launch.output = print;
    session.launch.cancel = {std::shared_ptr<void>(), &is_interrupted};
    return Session(Device(options.device), session).run_script(options.file, options.arguments);
}

}  // namespace weft::cli
