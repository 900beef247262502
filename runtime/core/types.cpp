#include "runtime/core/types.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>

#include "ir/core/descriptor.h"
#include "runtime/core/errors.h"

namespace weft {

using runtime::throw_argument_error;
using runtime::to_ir;
using runtime::to_public;

static_assert(to_ir(Scalar::Float64) == ir::Scalar::F64 && to_ir(Scalar::UInt64) == ir::Scalar::U64);
static_assert(static_cast<int>(ArrayKind::IndexedFabric) == static_cast<int>(ir::ArrayKind::IndexedFabric));
static_assert(static_cast<int>(Type::Kind::Array) == static_cast<int>(ir::Type::Kind::Array));

namespace {

void require_components(int rows, int columns) {
    if (rows < 1 || columns < 1 || rows > ir::Type::max_scalars / columns) {
        throw_argument_error("a vector or matrix has from 1 to {} components", ir::Type::max_scalars);
    }
}

const ir::Type& require_kind(const Type& type, bool matches, std::string_view expected) {
    if (!matches) throw_argument_error("{} is not {}", type.name(), expected);
    return to_ir(type);
}

const ir::Type& numeric(const Type& type) { return require_kind(type, type.is_numeric(), "a numeric type"); }
const ir::Type& array_type(const Type& type) {
    return require_kind(type, type.kind() == Type::Kind::Array, "an array");
}

}  // namespace

Type runtime::to_public(ir::Type type) { return Type(std::make_shared<const TypeState>(TypeState{std::move(type)})); }

Type::Type(Scalar scalar) : Type(to_public(to_ir(scalar))) {}

Type Type::vector(Scalar scalar, int length) {
    require_components(length, 1);
    return to_public(ir::Type::vector(to_ir(scalar), length));
}

Type Type::matrix(Scalar scalar, int rows, int columns) {
    require_components(rows, columns);
    return to_public(ir::Type::matrix(to_ir(scalar), rows, columns));
}

Type Type::quaternion(Scalar scalar) { return to_public(ir::Type::quaternion(to_ir(scalar))); }
Type Type::transform(Scalar scalar) { return to_public(ir::Type::transform(to_ir(scalar))); }

Type Type::structure(std::string name, const std::vector<std::pair<std::string, Type>>& fields, std::string origin) {
    std::vector<ir::Field> laid_out;
    size_t parts = 0;
    for (const auto& [field, type] : fields) {
        if (std::ranges::count(laid_out, field, &ir::Field::name) > 0)
            throw_argument_error("two fields are called '{}'", field);
        parts += to_ir(type).scalars().size();
        if (parts > ir::Type::max_scalars)
            throw_argument_error("a struct holds at most {} scalars", ir::Type::max_scalars);
        laid_out.push_back({field, to_ir(type)});
    }
    return to_public(ir::Type::structure(std::move(name), std::move(laid_out), std::move(origin)));
}

Type Type::array(const Type& element, int rank, ArrayKind kind) {
    if (rank < 1 || rank > ir::max_rank) throw_argument_error("an array has 1 to {} axes, not {}", ir::max_rank, rank);
    return to_public(ir::Type::array(to_ir(element), rank, static_cast<ir::ArrayKind>(kind)));
}

Type::Kind Type::kind() const { return static_cast<Kind>(state().type.kind()); }
const std::string& Type::name() const { return state().type.name(); }
int Type::size() const { return state().type.size(); }
int Type::alignment() const { return state().type.alignment(); }
Scalar Type::scalar() const { return static_cast<Scalar>(numeric(*this).scalar()); }
std::span<const int> Type::shape() const { return state().type.shape(); }
Type Type::element() const { return to_public(array_type(*this).element()); }
int Type::rank() const { return array_type(*this).rank(); }
ArrayKind Type::array_kind() const { return static_cast<ArrayKind>(array_type(*this).array_kind()); }
bool Type::operator==(const Type& other) const { return state().type == other.state().type; }

bool Type::has_floats() const {
    return std::ranges::any_of(state().type.scalars(),
                               [](const ir::ScalarField& part) { return ir::is_float(part.type); });
}

std::vector<Field> Type::fields() const {
    std::vector<Field> fields;
    for (const ir::Field& field : state().type.fields()) {
        fields.push_back({field.name, to_public(field.type), static_cast<int>(field.offset)});
    }
    return fields;
}

Shape::Shape(std::span<const int64_t> extents) {
    if (extents.empty() || extents.size() > extents_.size()) {
        throw_argument_error("a shape has 1 to {} extents, not {}", extents_.size(), extents.size());
    }
    for (const int64_t extent : extents) {
        if (extent < 0 || extent > INT32_MAX)
            throw_argument_error("an extent is from 0 to {}, not {}", INT32_MAX, extent);
        if (llvm::MulOverflow(size_, extent, size_)) throw_argument_error("a shape cannot have 2^63 elements or more");
        extents_[rank_++] = static_cast<int32_t>(extent);
    }
}

std::string to_string(const Shape& shape) { return runtime::format_tuple({shape.begin(), shape.end()}); }

}  // namespace weft
