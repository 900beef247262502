#include "codegen/cpu/jit/snippet_library.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>

#include <cstdlib>

#include "codegen/native/snippet_source.h"
#include "ir/analysis/native_snippet.h"

namespace weft::cpu {
namespace {

/// A fault in an import abandons the snippet, which could otherwise loop forever on the missing result.
constexpr std::string_view import_support_source = R"(
#include <setjmp.h>
using weft_thunk = bool(void* worker, unsigned position, int index, void* frame);
struct weft_import_context {
    weft_thunk* thunk;
    void* worker;
    jmp_buf fault_exit;
};
inline void weft_call_import(void* opaque_context, unsigned position, int index, void* frame) {
    auto& context = *static_cast<weft_import_context*>(opaque_context);
    if (!context.thunk(context.worker, position, index, frame)) _longjmp(context.fault_exit, 1);
}
)";

class TemporaryFile {
public:
    explicit TemporaryFile(llvm::StringRef suffix, std::string_view contents = {}) {
        int descriptor = -1;
        require_success(llvm::sys::fs::createTemporaryFile("weft-snippet", suffix, descriptor, path));
        remover_.setFile(path);
        llvm::raw_fd_ostream stream(descriptor, true);
        stream << contents;
        stream.close();
        const std::error_code error = stream.error();
        stream.clear_error();
        require_success(error);
    }

    std::string read() const {
        const auto buffer = llvm::MemoryBuffer::getFile(path);
        require_success(buffer.getError());
        return (*buffer)->getBuffer().str();
    }

    llvm::SmallString<128> path;

private:
    static void require_success(std::error_code error) {
        if (error) throw std::system_error(error, "cannot use a temporary file to compile a native function");
    }

    llvm::FileRemover remover_;
};

}  // namespace

std::string SnippetLibrary::add(const ir::Function& fn) {
    const ir::FunctionInfo& info = fn.info;
    if (ir::analyze_snippet(info).lacks_cpu_branch) {
        throw ir::CompileError(
            ir::Diagnostic{.location = info.location,
                           .message = fmt::format("'{}' has only CUDA code, so it cannot run on the CPU", info.name)}
                .help("add an #else branch for one lane per block, or run the kernel on a CUDA device"));
    }
    const auto hash = llvm::BLAKE3::hash<16>(llvm::arrayRefFromStringRef(native::define_snippet(fn, "scope")));
    const std::string symbol = "weft_snippet_" + llvm::toHex(hash, true);
    const std::string entry_point = fmt::format(R"(
extern "C" __attribute__((visibility("default"))) bool {0}(char* slots, int slot_bytes, uint64_t lanes,
                                                            weft_thunk* thunk, void* worker, int position) {{
    weft_import_context context;
    context.thunk = thunk;
    context.worker = worker;
    if ({1} && _setjmp(context.fault_exit)) return false;
    for (; lanes; lanes &= lanes - 1) {{
        const int lane = __builtin_ctzl(lanes);
        {0}_scope::call(slots, slot_bytes, lane, {{weft_call_import, &context, unsigned(position + lane)}});
    }}
    return true;
}}
)",
                                                symbol, !ir::get_snippet_imports(fn).empty());
    snippets_.try_emplace(symbol, &info, native::define_snippet(fn, symbol + "_scope") + entry_point);
    return symbol;
}

std::string SnippetLibrary::compile(const std::string& compiler, const std::string& source) const {
    const ir::FunctionInfo& first = *snippets_.begin()->second.info;
    const llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(compiler);
    if (!program || !llvm::sys::fs::can_execute(*program)) {
        throw ir::CompileError(ir::Diagnostic{
            .location = first.location,
            .message =
                fmt::format("cannot find the C++ compiler '{}', which '{}' needs on the CPU", compiler, first.name)}
                                   .help("install g++ or clang++, or set WEFT_CXX to a compiler's path"));
    }
    const TemporaryFile input("cpp", source), output("so"), log("txt");
    // Snippets commonly reinterpret scalars, and kernel arithmetic wraps and is contracted only in the IR.
    const llvm::StringRef arguments[] = {*program,
                                         "-std=c++20",
                                         "-O2",
                                         "-march=x86-64-v2",
                                         "-pipe",
                                         "-shared",
                                         "-fPIC",
                                         "-fvisibility=hidden",
                                         "-fno-exceptions",
                                         "-fno-strict-aliasing",
                                         "-fwrapv",
                                         "-ffp-contract=off",
                                         "-fno-math-errno",
                                         "-nostdinc++",
                                         "-Werror=return-type",
                                         "-Wl,--no-undefined",
                                         "-DWEFT_CPU_SNIPPET",
                                         input.path,
                                         "-o",
                                         output.path};

    std::string failure;
    if (llvm::sys::ExecuteAndWait(*program, arguments, std::nullopt, {{""}, {log.path}, {log.path}}, 0, 0, &failure) ==
        0) {
        return output.read();
    }
    const std::string messages = llvm::StringRef(log.read() + failure).trim().str();
    const ir::FunctionInfo* culprit = &first;
    const auto first_error = llvm::StringRef(messages).split(" error: ").first.rsplit('\n');
    for (const auto& [symbol, snippet] : snippets_) {
        const llvm::StringRef line = first_error.second.empty() ? first_error.first : first_error.second;
        if (line.starts_with(native::get_snippet_label(*snippet.info))) culprit = snippet.info;
    }
    throw ir::CompileError(
        ir::Diagnostic{.location = culprit->location,
                       .message = fmt::format("the text of '{}' does not compile for the CPU", culprit->name)}
            .note(messages));
}

void SnippetLibrary::load(CodeCache cache) const {
    const auto is_loaded = [](const auto& entry) { return dlsym(RTLD_DEFAULT, entry.first.c_str()) != nullptr; };
    if (llvm::all_of(snippets_, is_loaded)) return;
    std::string source = std::string(native::get_header_text()).append(import_support_source);
    for (const auto& [symbol, snippet] : snippets_) source += snippet.source;
    const char* configured = std::getenv("WEFT_CXX");
    const std::string compiler = configured && *configured ? configured : "c++";
    const auto produce = [&] { return compile(compiler, source); };
    TemporaryFile library("so", cache ? cache(compiler + '\n' + source, produce) : produce());
    if (!dlopen(library.path.c_str(), RTLD_NOW | RTLD_GLOBAL)) {
        const ir::FunctionInfo& first = *snippets_.begin()->second.info;
        throw ir::CompileError(first.location, fmt::format("cannot load the code of '{}': {}", first.name, dlerror()));
    }
}

}  // namespace weft::cpu
