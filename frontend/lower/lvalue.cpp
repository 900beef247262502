#include "frontend/lower/lvalue.h"

#include <llvm/ADT/Sequence.h>

namespace weft::frontend {

LValue LValue::of_variables(const ir::Type& type, llvm::ArrayRef<ir::Variable> variables) {
    LValue lvalue(Storage::Variables, type);
    lvalue.variables_ = variables;
    return lvalue;
}

LValue LValue::at_address(const ir::Type& type, ir::Value address) {
    LValue lvalue(Storage::Memory, type);
    lvalue.values_ = {address};
    return lvalue;
}

LValue LValue::of_value(ir::TypedValue term) {
    LValue lvalue(Storage::Value, term.type);
    lvalue.values_ = std::move(term.scalars);
    return lvalue;
}

uint32_t LValue::root_part(size_t alternative, size_t part) const {
    return parts_ ? (*parts_)[alternative * type_.scalars().size() + part] : part;
}

LValue::Parts LValue::root_parts() const {
    return parts_ ? *parts_ : Parts(llvm::to_vector(llvm::seq<uint32_t>(root_.scalars().size())));
}

LValue LValue::project(const ir::Type& type, llvm::ArrayRef<uint32_t> parts) const {
    LValue result = *this;
    result.type_ = type;
    result.accepts_fill = false;
    result.parts_ = Parts();
    for (size_t alternative = 0; alternative < alternatives_; ++alternative) {
        for (const uint32_t part : parts) result.parts_->push_back(root_part(alternative, part));
    }
    return result;
}

LValue LValue::member(const ir::Field& field) const {
    const auto end = static_cast<uint32_t>(field.first_scalar + field.type.scalars().size());
    return project(field.type, llvm::to_vector(llvm::seq(field.first_scalar, end)));
}

LValue LValue::project(ir::Builder& b, const ir::Type& type, llvm::ArrayRef<uint32_t> parts, ir::Value index, int count,
                       int stride) const {
    LValue result = project(type, parts);
    if (count == 1 || parts.empty()) return result;
    if (storage_ == Storage::Memory) {
        const auto offset = [&](size_t part) { return static_cast<int>(root_.scalars()[root_part(0, part)].offset); };
        result.values_ = {b.element(values_[0], index, b.i32(offset(parts[0] + stride) - offset(parts[0])))};
        return result;
    }
    result.parts_->clear();
    for (size_t alternative = 0; alternative < alternatives_; ++alternative) {
        for (int step = 0; step < count; ++step) {
            for (const uint32_t part : parts) result.parts_->push_back(root_part(alternative, part + step * stride));
        }
    }
    result.alternatives_ = alternatives_ * count;
    result.selector_ = selector_ ? b.add(b.mul(selector_, b.i32(count)), index) : index;
    return result;
}

llvm::SmallVector<ir::ScalarField> LValue::memory_parts() const {
    return llvm::to_vector(llvm::map_range(root_parts(), [&](uint32_t part) { return root_.scalars()[part]; }));
}

ir::Value LValue::address(ir::Builder& b) const {
    if (!is_in_memory()) return {};
    const llvm::SmallVector<ir::ScalarField> parts = memory_parts();
    const uint32_t start = parts.empty() ? 0 : parts[0].offset;
    const auto is_in_step = [&](ir::ScalarField own, ir::ScalarField expected) {
        return own.offset == start + expected.offset;
    };
    return llvm::equal(parts, type_.scalars(), is_in_step) ? ir::offset_address(b, values_[0], start) : ir::Value();
}

ir::Values LValue::gather(ir::Builder& b) const {
    ir::Values all;
    for (const uint32_t part : root_parts())
        all.push_back(storage_ == Storage::Value ? values_[part] : b.get(variables_[part]));
    return all;
}

ir::TypedValue LValue::read(ir::Builder& b) const {
    if (storage_ == Storage::Memory) return {type_, b.load(values_[0], memory_parts())};
    if (!selector_ || type_.scalars().empty()) return {type_, gather(b)};
    return {type_, ir::extract_dynamic(b, gather(b), selector_, type_.scalars().size())};
}

void LValue::update(ir::Builder& b, ir::AtomicOp op, ir::ValueList values) const {
    b.atomic(op, values_[0], memory_parts(), values);
}

void LValue::write(ir::Builder& b, ir::ValueList values) const {
    if (storage_ == Storage::Memory) return b.store(values_[0], memory_parts(), values);
    const ir::Values all = selector_ ? ir::insert_dynamic(b, gather(b), selector_, values) : ir::Values(values);
    for (const auto& [part, value] : llvm::zip(root_parts(), all)) b.set(variables_[part], value);
}

}  // namespace weft::frontend
