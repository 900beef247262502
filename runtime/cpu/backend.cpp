#include "runtime/core/backend.h"

#include "runtime/core/errors.h"
#include "runtime/core/host_memory.h"
#include "runtime/cpu/executable.h"
#include "runtime/cpu/races/checked_executable.h"
#include "runtime/cpu/stream.h"

namespace weft::runtime {
namespace {

class Cpu final : public Device, public Backend {
public:
    Cpu() : Device("cpu", true) {}

    std::shared_ptr<std::byte> allocate(size_t bytes) override { return allocate_host(bytes); }
    Stream& default_stream() override { return stream_; }

    std::shared_ptr<Stream> make_stream(std::optional<void*> native) override {
        if (native) throw_argument_error("the CPU has no native streams");
        return std::make_shared<cpu::Stream>(*this);
    }

    std::shared_ptr<Executable> load(const ir::Kernel& kernel, const CodeOptions& options) override {
        if (options.check_races) return cpu::races::load_with_race_checks(kernel, options);
        return std::make_shared<cpu::Executable>(kernel, options);
    }

    int device_count() override { return 1; }
    Device& device(int) override { return *this; }

    std::string listing(const ir::Kernel& kernel, const CodeOptions& options, Listing kind) override {
        const cpu::Output output = kind == Listing::Ir     ? cpu::Output::Ir
                                   : kind == Listing::Llvm ? cpu::Output::Llvm
                                                           : cpu::Output::Assembly;
        return cpu::Executable(kernel, options).compile_default(output).code;
    }

    std::vector<ir::Diagnostic> remarks(const ir::Kernel& kernel, const CodeOptions& options) override {
        return cpu::Executable(kernel, options).compile_default(cpu::Output::Ir).remarks;
    }

private:
    cpu::Stream stream_{*this};
};

}  // namespace

Backend& cpu_backend() {
    // Never destroyed, so that a host's static objects may use Weft in their destructors.
    static Cpu& cpu = *new Cpu;
    return cpu;
}

}  // namespace weft::runtime
