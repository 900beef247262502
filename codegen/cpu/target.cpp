#include "codegen/cpu/target.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <map>
#include <mutex>
#include <stdexcept>

namespace weft::cpu {
namespace {

CpuTarget describe(const std::string& name) {
    const llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
    CpuTarget processor{.name = name.empty() ? llvm::sys::getHostCPUName().str() : name};
    llvm::StringMap<bool> features;
    if (llvm::X86::parseArchX86(processor.name, true) != llvm::X86::CK_None) {
        llvm::SmallVector<llvm::StringRef> implied;
        llvm::X86::getFeaturesForCPU(processor.name, implied);
        for (const llvm::StringRef feature : implied) {
            features[feature] = true;
            llvm::X86::updateImpliedFeatures(feature, true, features);
        }
    } else if (!name.empty()) {
        throw std::invalid_argument("unknown processor '" + name + "'; try x86-64-v2, x86-64-v3 or x86-64-v4");
    }
    for (const auto& [feature, is_here] : host) {
        if (features.lookup(feature) == is_here) continue;
        if (name.empty()) {
            // Only the differences, since LLVM is slow to read a long list.
            processor.features += (is_here ? "+" : "-") + feature.str() + ",";
            features[feature] = is_here;
        } else if (!is_here) {
            processor.is_host_compatible = false;
        }
    }
    if (!features.lookup("sse4.1")) throw std::invalid_argument("the processor '" + processor.name + "' lacks SSE4");
    processor.has_fma = features.lookup("avx2") && features.lookup("fma");
    processor.has_mask_registers =
        features.lookup("avx512bw") && features.lookup("avx512dq") && features.lookup("avx512vl");
    processor.vector_bytes = processor.has_mask_registers ? 64 : processor.has_fma ? 32 : 16;
    return processor;
}

}  // namespace

const CpuTarget& find_cpu_target(const std::string& name) {
    static std::mutex mutex;
    static auto& targets = *new std::map<std::string, CpuTarget>;
    const std::lock_guard lock(mutex);
    const auto found = targets.find(name);
    return (found != targets.end() ? found : targets.emplace(name, describe(name)).first)->second;
}

}  // namespace weft::cpu
