#pragma once

#include "weft/weft.h"

// The subcommands. Each accepts its parsed options and returns an exit status, or throws an error for `report_failure`.
namespace weft::cli {

/// The options of every subcommand that compiles.
struct CommonOptions {
    ModuleOptions module;
    LaunchOptions launch;
    std::string device = "cpu";
    bool remarks = false;
};

struct RunOptions : CommonOptions {
    std::string file;
    std::string kernel;
    std::vector<std::string> arguments;  ///< Each `NAME=VALUE`.
    std::vector<std::string> seeds;      ///< Each `NAME=VALUE`.
    std::vector<std::string> tangents;   ///< Each `NAME=VALUE`.
    bool check_gradients = false;
    bool check_tangents = false;
    std::vector<int64_t> grid;
    std::string out;
    std::string report;
    int repeat = 1;
    bool no_cache = false;
};

struct CheckOptions : CommonOptions {
    std::vector<std::string> paths;
    bool writes_json = false;
    std::vector<std::string> architectures;
};

struct CompileOptions : CommonOptions {
    std::string file;
    std::vector<std::string> kernels;
    std::optional<Listing> emit;  ///< Empty for an object file.
    bool backward = false;
    int grid_rank = 1;
    bool times = false;
    std::vector<std::string> architectures;
    std::string out;
    std::string depfile;
};

struct ReplOptions : CommonOptions {
    std::vector<std::string> files;
};

struct ScriptOptions : CommonOptions {
    std::string file;
    std::vector<std::string> arguments;
    bool no_cache = false;
};

int run(const RunOptions& options);
int check(const CheckOptions& options);
int compile(const CompileOptions& options);
int repl(const ReplOptions& options);
int run_script(const ScriptOptions& options);

}  // namespace weft::cli
