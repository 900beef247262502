#include <llvm/ADT/StringExtras.h>

#include "builtins/core/categories.h"

namespace weft::builtins {

namespace {

struct Group {
    std::string_view reason;
    std::string_view names;
};

constexpr Group groups[] = {
    {"was removed from Warp: use wp.where(condition, if_true, if_false)", "select"},
};

}  // namespace

std::span<const Builtin> get_unsupported_builtins() {
    static const std::vector<Builtin> all = [] {
        std::vector<Builtin> built;
        for (const Group& group : groups) {
            for (const llvm::StringRef name : llvm::split(group.names, ' ')) built.push_back({name, group.reason});
        }
        return built;
    }();
    return all;
}

}  // namespace weft::builtins
