#pragma once

#include <map>

#include "frontend/interpreter/functions.h"
#include "frontend/interpreter/hosted.h"
#include "weft/live.h"

namespace weft::runtime {

/// Presents a live host's values to one interpreter context as its objects, and the other way round.
/// It is itself the scope of a module in which one name is the kernel.
class Bridge final : public frontend::Namespace {
public:
    static constexpr std::string_view kernel_key = "__kernel__";

    Bridge(std::shared_ptr<LiveHost> of, LiveValue::Function kernel) : host(std::move(of)), kernel_(kernel) {}

    std::optional<frontend::Object> lookup(const frontend::EvalContext& here, std::string_view name) override;

    frontend::Object to_object(const frontend::EvalContext& here, const LiveValue& value);
    /// Returns nullopt for what the host cannot represent, such as a variable of the running kernel.
    std::optional<LiveValue> to_live(const frontend::EvalContext& here, const frontend::Object& object) const;

    /// Runs `query` on the host, and reports its error at the source location of `here`.
    template <class Question>
    auto query_host(const frontend::EvalContext& here, const Question& query) {
        try {
            return query(*host);
        } catch (const Error& error) {
            frontend::fail(here.at, "{}", error.what());
        }
    }

    const std::shared_ptr<LiveHost> host;
    /// The kernel is also found under this name, once it is known.
    std::string kernel_name;

private:
    frontend::Function& function(const frontend::EvalContext& here, LiveValue::Function live);

    LiveValue::Function kernel_;
    std::map<size_t, frontend::Function*> functions_;
    std::map<size_t, frontend::HeapObject*> objects_;
};

}  // namespace weft::runtime
