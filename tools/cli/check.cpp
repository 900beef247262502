#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "tools/cli/commands.h"
#include "tools/cli/json.h"
#include "tools/cli/thread_pool.h"
#include "tools/console.h"
#include "weft/check.h"

namespace weft::cli {
namespace {

/// Returns the Python files in and below `path` if it is a directory, and otherwise `path` itself.
std::vector<std::string> find_source_files(const std::string& path) {
    namespace fs = std::filesystem;
    std::error_code error;
    if (!fs::is_directory(path, error)) return {path};
    std::vector<std::string> files;
    for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
        if (entry->path().filename().string().starts_with('.')) {
            entry.disable_recursion_pending();
        } else if (entry->path().extension() == ".py") {
            files.push_back(entry->path().string());
        }
    }
    if (error) throw ArgumentError(fmt::format("cannot read '{}': {}", path, error.message()));
    std::ranges::sort(files);
    return files;
}

/// The futures hold the exception of a kernel that fails. Neither keeps the module alive.
struct KernelResult {
    std::string name;
    /// The warnings of each instance, of which a generic kernel may have none.
    std::future<std::vector<std::vector<Diagnostic>>> warnings;
    /// The remarks of each instance, once it has been compiled.
    std::vector<std::future<std::vector<Diagnostic>>> remarks;
};

struct FileResult {
    std::vector<KernelResult> kernels;
    std::vector<Diagnostic> nested_kernels;
};

/// Compiles files on every core.
class ParallelCompiler {
public:
    explicit ParallelCompiler(const CheckOptions& options) : options_(options), device_(options.device) {}

    std::future<FileResult> submit_file(const std::string& path) {
        return pool_.submit(ThreadPool::Priority::Low, [this, path] { return lower_file(path); });
    }

private:
    /// The front end evaluates a module lazily, so it lowers the kernels in order to keep its diagnostics repeatable.
    FileResult lower_file(const std::string& path) {
        if (!may_define_kernels(path)) return {};
        const Module module = compile_file(device_, path, options_.module);
        FileResult file;
        for (const std::string& name : module.kernel_names()) {
            KernelResult& result = file.kernels.emplace_back(name);
            std::promise<std::vector<std::vector<Diagnostic>>> promise;
            result.warnings = promise.get_future();
            try {
                std::vector<std::vector<Diagnostic>> warnings;
                for (const Kernel& kernel : module[name].with(options_.launch).instances()) {
                    warnings.push_back(kernel.warnings());
                    result.remarks.push_back(
                        pool_.submit(ThreadPool::Priority::High, [this, pending = std::optional(kernel)] mutable {
                            return generate_code(*std::exchange(pending, std::nullopt));
                        }));
                }
                promise.set_value(std::move(warnings));
            } catch (const std::exception&) {
                promise.set_exception(std::current_exception());
            }
        }
        file.nested_kernels = find_nested_kernels(module);
        return file;
    }

    std::vector<Diagnostic> generate_code(const Kernel& kernel) const {
        kernel.prepare();
        for (const std::string& architecture : options_.architectures) {
            LaunchOptions options = options_.launch;
            options.processor = architecture;
            kernel.with(options).listing(Listing::Ptx);
        }
        return options_.remarks ? kernel.remarks() : std::vector<Diagnostic>();
    }

    const CheckOptions& options_;
    Device device_;
    ThreadPool pool_;
};

/// Reports results in the order of the files and of their kernels.
class Reporter {
public:
    explicit Reporter(const CheckOptions& options) : options_(options) {}

    void report_file(const std::string& path, std::future<FileResult> pending) {
        run_and_report([&] {
            FileResult file = pending.get();
            for (KernelResult& kernel : file.kernels) run_and_report([&] { report_kernel(kernel, path); });
            nested_ += static_cast<int>(file.nested_kernels.size());
            report_once(file.nested_kernels);
        });
    }

    int finish() const {
        if (options_.writes_json) {
            print(fmt::format(R"({{"compiled": {}, "failed": {}, "skipped": {}, "diagnostics": {}}})"
                              "\n",
                              compiled_, failed_, generic_ + nested_, to_json(diagnostics_)));
            return status_;
        }
        if (generic_ > 0)
            print(fmt::format("{} generic kernels skipped: no wp.overload gives their types\n", generic_));
        if (nested_ > 0) print(fmt::format("{} nested kernels skipped: only host code creates them\n", nested_));
        print(fmt::format("{} kernels compiled, {} failed\n", compiled_, failed_));
        return status_;
    }

private:
    void run_and_report(const std::function<void()>& work) {
        try {
            work();
        } catch (const DeviceError&) {
            throw;  // Every other kernel would fail in the same way.
        } catch (const CompileError& error) {
            report_once(error.diagnostics());
            fail(CompileFailure);
        } catch (const ArgumentError& error) {
            report_once(error.diagnostics());
            fail(InvalidArgument);
        } catch (const std::exception&) {
            fail(report_failure());
        }
    }

    void fail(Status status) {
        ++failed_;
        status_ = std::max(status_, status);
    }

    /// Reports each distinct diagnostic once, since many kernels may call one invalid function.
    void report_once(const std::vector<Diagnostic>& diagnostics) {
        for (const Diagnostic& diagnostic : diagnostics) {
            if (!reported_.insert(diagnostic.text).second) continue;
            options_.writes_json ? diagnostics_.push_back(diagnostic) : report({diagnostic});
        }
    }

    void report_kernel(KernelResult& kernel, const std::string& path) {
        const std::vector<std::vector<Diagnostic>> instances = kernel.warnings.get();
        for (size_t index = 0; index < instances.size(); ++index) {
            report_once(instances[index]);
            report_once(kernel.remarks[index].get());
        }
        if (instances.empty()) {
            const std::string message = fmt::format("skipped '{}': no wp.overload gives its types", kernel.name);
            report_once({{.severity = Severity::Note,
                          .file = path,
                          .message = message,
                          .text = fmt::format("{}: note: {}\n", path, message),
                          .coloured_text = fmt::format("{}: note: {}\n", path, message)}});
        }
        ++(instances.empty() ? generic_ : compiled_);
    }

    const CheckOptions& options_;
    std::set<std::string> reported_;
    int compiled_ = 0;
    int failed_ = 0;
    int generic_ = 0;
    int nested_ = 0;
    std::vector<Diagnostic> diagnostics_;
    Status status_ = Success;
};

}  // namespace

int check(const CheckOptions& options) {
    ParallelCompiler compiler(options);
    std::vector<std::pair<std::string, std::future<FileResult>>> files;
    for (const std::string& path : options.paths) {
        for (const std::string& file : find_source_files(path)) files.emplace_back(file, compiler.submit_file(file));
    }
    Reporter reporter(options);
    for (auto& [path, pending] : files) reporter.report_file(path, std::move(pending));
    return reporter.finish();
}

}  // namespace weft::cli
