#include "frontend/interpreter/iterators.h"

#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/program.h"

namespace weft::frontend {

Objects collect_items(const EvalContext& here, HeapObject& object) {
    Objects values;
    object.iterate(here, [&](const Object& item) {
        check_interrupt(here);
        values.push_back(item);
        return true;
    });
    return values;
}

Object RangeObject::subscript(const EvalContext& here, const Object& index) {
    return get_item(position(here, index, *get_length(here)));
}

std::optional<Objects> RangeObject::items(const EvalContext& here) {
    if (std::cmp_greater(*get_length(here), max_program_items))
        raise_error(here.at, "MemoryError", "cannot store the {} items of this range", *get_length(here));
    return collect_items(here, *this);
}

void RangeObject::iterate(const EvalContext& here, ItemVisitor visit) {
    const uint64_t count = range_length(start_, stop_, step_);
    for (uint64_t index = 0; index < count; ++index) {
        here.session.consume_steps(here.at, 1);
        if (!visit(get_item(index))) return;
    }
}

std::optional<int64_t> RangeObject::get_length(const EvalContext&) {
    return std::min<uint64_t>(range_length(start_, stop_, step_), INT64_MAX);
}

std::optional<std::string> RangeObject::format(const EvalContext&, TextStyle) {
    return step_ == 1 ? fmt::format("range({}, {})", start_, stop_)
                      : fmt::format("range({}, {}, {})", start_, stop_, step_);
}

std::optional<Objects> Generator::items(const EvalContext& here) { return collect_items(here, *this); }

void Generator::iterate(const EvalContext& here, ItemVisitor visit) {
    /// Unwinds the generator's body when the consumer stops or throws. Its `except` clauses do not see this.
    struct Unwind {
        const Generator* generator;
        std::exception_ptr error;
    };

    if (state_ == State::Finished) return;
    if (state_ == State::Started) {
        fail(error(here.at, "Weft cannot resume a generator that has been partly consumed")
                 .help("iterate over it in one loop, or convert it with list()"));
    }
    state_ = State::Started;
    try {
        body_(captured_, [&](const Object& item) {
            try {
                if (visit(item)) return true;
            } catch (...) {
                throw Unwind{this, std::current_exception()};
            }
            throw Unwind{this};
        });
    } catch (const Unwind& unwind) {
        if (unwind.generator != this) throw;
        if (unwind.error) std::rethrow_exception(unwind.error);
        return;
    } catch (const CompileError& failure) {
        state_ = State::Finished;
        if (is_library_code(failure.diagnostics().front().location)) rethrow_from_call(failure, "", here.at);
        throw;
    }
    state_ = State::Finished;
    captured_.clear();
}

}  // namespace weft::frontend
