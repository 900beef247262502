#include "codegen/cpu/jit/loaded_code.h"

#include <dlfcn.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/Debugging/DebugInfoSupport.h>
#include <llvm/ExecutionEngine/Orc/Debugging/ELFDebugObjectPlugin.h>
#include <llvm/ExecutionEngine/Orc/Debugging/PerfSupportPlugin.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderPerf.h>

#include "codegen/routines/routines.h"

// Generated code finds SLEEF's routines by name. Naming one here makes the linker keep the library.
extern "C" double Sleef_sin_u10(double);

namespace weft::cpu {
namespace {

namespace orc = llvm::orc;

[[gnu::used, gnu::retain]] const auto sleef_anchor = &Sleef_sin_u10;

template <class T>
T unwrap(llvm::Expected<T> result) {
    if (!result) throw ir::InternalError("cannot link a kernel: " + toString(result.takeError()));
    return std::move(*result);
}

/// Finds symbols as Weft's own code would, also in libraries that the host loaded privately along with it.
class LibrarySymbols : public orc::DefinitionGenerator {
    llvm::Error tryToGenerate(orc::LookupState&, orc::LookupKind, orc::JITDylib& library, orc::JITDylibLookupFlags,
                              const orc::SymbolLookupSet& requested) override {
        orc::SymbolMap found;
        for (const auto& [name, flags] : requested) {
            void* address = routines::find_host_symbol(*name);
            if (!address) address = dlsym(RTLD_DEFAULT, (*name).str().c_str());
            if (address) found[name] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
        }
        return found.empty() ? llvm::Error::success() : library.define(orc::absoluteSymbols(std::move(found)));
    }
};

struct Linker {
    orc::ExecutionSession session{unwrap(orc::SelfExecutorProcessControl::Create())};
    orc::ObjectLinkingLayer layer{session};
    std::atomic<uint64_t> libraries = 0;

    Linker(bool register_with_gdb, bool register_with_perf) {
        // A failure also comes back from the lookup, and nothing may be printed unasked.
        session.setErrorReporter(llvm::consumeError);
        if (register_with_gdb) {
            llvm::Error error = llvm::Error::success();
            layer.addPlugin(std::make_shared<orc::ELFDebugObjectPlugin>(session, true, true, error));
            if (error) unwrap<int>(std::move(error));
        }
        if (register_with_perf) {
            using orc::ExecutorAddr;
            layer.addPlugin(std::make_shared<orc::DebugInfoPreservationPlugin>());
            layer.addPlugin(std::make_shared<orc::PerfSupportPlugin>(
                session.getExecutorProcessControl(), ExecutorAddr::fromPtr(llvm_orc_registerJITLoaderPerfStart),
                ExecutorAddr::fromPtr(llvm_orc_registerJITLoaderPerfEnd),
                ExecutorAddr::fromPtr(llvm_orc_registerJITLoaderPerfImpl), true, false));
        }
    }
};

template <bool register_with_gdb, bool register_with_perf>
Linker& shared_linker() {
    static auto& shared = *new Linker(register_with_gdb, register_with_perf);
    return shared;
}

}  // namespace

LoadedCode::LoadedCode(std::string_view object, bool register_with_gdb, bool register_with_perf) {
    Linker& linker = register_with_perf  ? shared_linker<true, true>()
                     : register_with_gdb ? shared_linker<true, false>()
                                         : shared_linker<false, false>();
    library_ = &linker.session.createBareJITDylib(std::to_string(++linker.libraries));
    library_->addGenerator(std::make_unique<LibrarySymbols>());
    if (llvm::Error error = linker.layer.add(*library_, llvm::MemoryBuffer::getMemBufferCopy(object))) {
        unwrap<int>(std::move(error));
    }
    entry_ = unwrap(linker.session.lookup({library_}, entry_symbol)).toPtr<EntryPoint>();
}

LoadedCode::~LoadedCode() { llvm::consumeError(library_->getExecutionSession().removeJITDylib(*library_)); }

}  // namespace weft::cpu
