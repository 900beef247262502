#include "ir/core/verify.h"

#include <fmt/core.h>

#include "ir/core/descriptor.h"
#include "ir/core/matrix_product.h"
#include "ir/core/tile_ops.h"
#include "ir/diagnostics/diagnostic.h"

namespace weft::ir {
namespace {

using enum Opcode;
using Types = llvm::ArrayRef<Scalar>;

class Verifier {
public:
    Verifier(const Function& fn, std::optional<Stage> stage)
        : fn_(fn), stage_(stage), visible_(fn.value_count()), location_(fn.info.location) {}

    std::optional<VerifierError> run() {
        llvm::SmallVector<Scalar> declared;
        for (const Parameter& parameter : fn_.info.parameters) {
            for (const ScalarField& part : parameter.type.scalars()) declared.push_back(part.type);
        }
        if (!declared.empty() && Types(declared) != Types(fn_.types(fn_.body.params))) {
            return VerifierError{location_, "the body's parameters are not the scalars of the declared ones"};
        }
        verify_region(fn_.body, false);
        return error_;
    }

private:
    void fail(std::string message) {
        if (!error_) error_ = VerifierError{location_, std::move(message)};
    }

    bool in_scope(ValueList values) {
        for (const Value value : values) {
            if (!value || value.id >= visible_.size() || !(visible_[value.id] || fn_.constant(value))) {
                fail("a value is used outside the region that defines it, or before its definition");
            }
        }
        return !error_;
    }

    void set_visible(ValueList values, bool is_visible) {
        for (const Value value : values) visible_[value.id] = is_visible;
    }

    void verify_region(const Region& body, bool in_loop) {
        set_visible(body.params, true);
        for (const Op* op : body.ops) {
            location_ = op->location ? op->location : location_;
            if (!in_scope(op->operands)) return;
            for (const Region& inner : op->regions) {
                // An exit cannot leave the condition of a `while`.
                verify_region(inner, op->code == While ? &inner != op->regions.data() : in_loop || op->code == Loop);
            }
            if (error_) return;
            location_ = op->location ? op->location : location_;
            if ((op->code == Break || op->code == Continue) && !in_loop) fail("there is no loop to leave");
            if (!is_well_formed(*op))
                fail(fmt::format("'{}' has the wrong operands, results or regions", name_of(op->code)));
            if (!error_ && stage_ && !is_legal(*op, *stage_))
                fail(fmt::format("this '{}' is not legal in the {} stage", name_of(op->code), name_of(*stage_)));
            set_visible(op->results, true);
        }
        in_scope(body.yields);
        set_visible(body.params, false);
        for (const Op* op : body.ops) set_visible(op->results, false);
    }

    bool has(ValueList values, Types types) const { return Types(fn_.types(values)) == types; }
    bool has_shape(const Region& body, Types params, Types yields) const {
        return has(body.params, params) && has(body.yields, yields);
    }

    bool is_legal(const Op& op, Stage stage) const {
        const OpInfo& info = get_info(op.code);
        if (stage < info.first_stage || stage > info.last_stage) return false;
        if (stage != Stage::Legal) return true;
        if (op.code == Convert)
            return fn_.type(op.operands[0]) != Scalar::BF16 && fn_.type(op.result()) != Scalar::BF16;
        return op.mode != AtomicMode::ThreadPrivate;
    }

    bool is_well_formed(const Op& op) const {
        const OpInfo& info = get_info(op.code);
        if (info.operand_count != OpInfo::variadic && std::ssize(op.operands) != info.operand_count) return false;
        if (std::ssize(op.regions) != info.region_count || op.has(~info.flags)) return false;
        if (tiles::is_block_op(op)) return tiles::is_well_formed(fn_, op);
        const auto operand_types = fn_.types(op.operands), result_types = fn_.types(op.results);
        const Types in = operand_types, out = result_types;
        if ((op.code == Call) != (op.callee != nullptr)) return false;
        const auto is = [&](Types operands, Types results) { return in == operands && out == results; };
        switch (op.code) {
            case Convert:
            case Bitcast: return in.size() == 1 && out.size() == 1 && is_cast(op.code, in[0], out[0]);
            case Tid: return is({}, Scalar::I32) && op.immediate < max_rank;
            case Extent: {
                const std::optional<Constant> axis = fn_.constant(op.operands[0]);
                return is(Scalar::I32, Scalar::I32) && axis && axis->bits < max_rank;
            }
            case ElementPtr: return is({Scalar::Ptr, Scalar::I32, Scalar::I32}, Scalar::Ptr);
            case BoundsCheck: return is_integer(in[0]) && is({in[0], Scalar::I32}, Scalar::I32);
            case ObjectTable: return is({}, Scalar::Ptr) && op.immediate <= 1;
            case Routine: {
                const auto is_word = [](Scalar type) { return size_of(type) == 4; };
                return !op.text.empty() && llvm::all_of(in, is_word) && llvm::all_of(out, is_word);
            }
            case MatrixProduct: return MatrixProductOp{op}.is_well_formed(fn_);
            case Check: return is(Scalar::Bool, {});
            case Alloca: return is({}, Scalar::Ptr);
            case Load:
            case Store:
            case Atomic: return !in.empty() && in[0] == Scalar::Ptr && is_valid_access(op, in.drop_front(), out);
            case Print:
                return out.empty() && llvm::all_of(in, [](Scalar t) {
                           return t == Scalar::F64 || (is_integer(t) && size_of(t) >= 4);
                       });
            case Call: return is(op.callee->types(op.callee->body.params), op.callee->types(op.callee->body.yields));
            case If:
                return is(Scalar::Bool, out) && has_shape(op.regions[0], {}, out) && has_shape(op.regions[1], {}, out);
            case Loop: return is_loop(op, in, out);
            case Get: return op.immediate < fn_.variables.size() && is({}, fn_.variables[op.immediate].second);
            case Set: return op.immediate < fn_.variables.size() && is(fn_.variables[op.immediate].second, {});
            case While:
                return is({}, {}) && has_shape(op.regions[0], {}, Scalar::Bool) && has_shape(op.regions[1], {}, {});
            case Break:
            case Continue: return is({}, {});
            case Return: return out.empty() && has(fn_.body.yields, in);
            default: return out.size() == 1 && get_arithmetic_type(op.code, in) == out[0] && !is_half(in[0]);
        }
    }

    static bool is_cast(Opcode code, Scalar from, Scalar to) {
        if (code == Bitcast) return size_of(from) == size_of(to) && from != Scalar::Bool && to != Scalar::Bool;
        return from != Scalar::Ptr && to != Scalar::Ptr;
    }

    static bool is_valid_access(const Op& op, Types values, Types out) {
        const size_t count = op.offsets.size();
        if (count == 0) return false;
        if (op.code == Load) return values.empty() && out.size() == count;
        if (op.code == Store) return values.size() == count && out.empty();
        const size_t groups = op.atomic == AtomicOp::CompareAndSwap ? 2 : 1;
        const auto is_accepted = [&](Scalar type) {
            const std::array operands{type, type};
            if (has_arithmetic(op.atomic) && !get_arithmetic_type(get_arithmetic_opcode(op.atomic), operands))
                return false;
            return is_integer(type) || is_float(type);
        };
        return out.size() == count && values.size() == groups * count && values.take_front(count) == out &&
               values.take_back(count) == out && llvm::all_of(out, is_accepted);
    }

    bool is_loop(const Op& op, Types in, Types out) const {
        if (in.empty() || in.drop_front() != out) return false;
        if (in[0] != Scalar::I32 && fn_.constant(op.operands[0]) != Constant{Scalar::Bool, 1}) return false;
        llvm::SmallVector<Scalar> params(in), yields(in);
        params[0] = Scalar::I32;
        yields[0] = Scalar::Bool;
        return has_shape(op.regions[0], params, yields);
    }

    const Function& fn_;
    std::optional<Stage> stage_;
    std::vector<bool> visible_;
    Location location_;
    std::optional<VerifierError> error_;
};

}  // namespace

std::optional<VerifierError> find_verifier_error(const Function& fn, std::optional<Stage> stage) {
    return Verifier(fn, stage).run();
}

void verify(const Function& fn, Stage stage, std::string_view pass) {
    const std::optional<VerifierError> error = find_verifier_error(fn, stage);
    if (!error) return;
    const Location at = error->location;
    throw InternalError(fmt::format("after {}, in '{}'{}: {}", pass, fn.info.name,
                                    at ? fmt::format(" at {}:{}", at.file->path(), at.line()) : "", error->message));
}

}  // namespace weft::ir
