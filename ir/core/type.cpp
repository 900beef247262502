#include "ir/core/type.h"

#include <fmt/core.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>

#include "ir/core/descriptor.h"

namespace weft::ir {

struct Type::Node {
    Kind kind = Kind::Void;
    std::string name;
    Scalar scalar = Scalar::Bool;
    std::vector<int> shape;
    std::vector<Field> fields;
    std::string origin;
    std::vector<Type> element;  // One for an array or a tile.
    int rank = 0;
    ArrayKind array_kind = ArrayKind::Plain;
    std::vector<int> strides;
    bool per_lane = false;
    std::vector<ScalarField> scalars;
    int size = 0;
    int alignment = 1;
};

namespace {

std::string numeric_name(Type::Kind kind, Scalar scalar, const std::vector<int>& shape) {
    constexpr std::array suffixes{"", "b", "ub", "s", "us", "i", "ui", "l", "ul", "h", "", "f", "d", ""};
    const std::string_view suffix = suffixes[static_cast<size_t>(scalar)];
    const std::string_view component = source_name(scalar);
    const bool has_alias = !suffix.empty() && !shape.empty() && shape[0] >= 2 && shape[0] <= 4;
    switch (kind) {
        case Type::Kind::Vector:
            return has_alias ? fmt::format("vec{}{}", shape[0], suffix)
                             : fmt::format("vector({}, {})", shape[0], component);
        case Type::Kind::Matrix:
            return has_alias && is_float(scalar) && shape[0] == shape[1]
                       ? fmt::format("mat{0}{0}{1}", shape[0], suffix)
                       : fmt::format("matrix(({}, {}), {})", shape[0], shape[1], component);
        case Type::Kind::Quaternion:
            return suffix.empty() ? fmt::format("quaternion({})", component) : fmt::format("quat{}", suffix);
        case Type::Kind::Transform:
            return suffix.empty() ? fmt::format("transformation({})", component) : fmt::format("transform{}", suffix);
        default: return std::string(component);
    }
}

}  // namespace

Type::Type(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

Type::Type() {
    static const Type nothing(Node{.name = "None"});
    node_ = nothing.node_;
}

Type::Type(Scalar scalar) {
    static const std::vector<Type> all = [] {
        std::vector<Type> types;
        for (int n = 0; n <= static_cast<int>(Scalar::Ptr); ++n) {
            types.push_back(numeric(Kind::Scalar, static_cast<Scalar>(n), {}));
        }
        return types;
    }();
    node_ = all[static_cast<size_t>(scalar)].node_;
}

Type Type::numeric(Kind kind, Scalar scalar, std::vector<int> shape) {
    Node node{.kind = kind, .name = numeric_name(kind, scalar, shape), .scalar = scalar, .alignment = size_of(scalar)};
    int count = 1;
    for (const int extent : shape) count *= extent;
    for (int n = 0; n < count; ++n) node.scalars.push_back({scalar, static_cast<uint32_t>(n * size_of(scalar))});
    node.size = count * size_of(scalar);
    node.shape = std::move(shape);
    return Type(std::move(node));
}

Type Type::vector(Scalar scalar, int length) { return numeric(Kind::Vector, scalar, {length}); }
Type Type::matrix(Scalar scalar, int rows, int columns) { return numeric(Kind::Matrix, scalar, {rows, columns}); }
Type Type::quaternion(Scalar scalar) { return numeric(Kind::Quaternion, scalar, {4}); }
Type Type::transform(Scalar scalar) { return numeric(Kind::Transform, scalar, {7}); }

Type Type::record(Kind kind, std::string name, std::vector<Field> fields, std::string origin) {
    Node node{.kind = kind, .name = std::move(name), .origin = std::move(origin)};
    for (Field& field : fields) {
        field.offset = llvm::alignTo(node.size, field.type.alignment());
        field.first_scalar = node.scalars.size();
        for (const ScalarField& part : field.type.scalars())
            node.scalars.push_back({part.type, field.offset + part.offset});
        node.size = field.offset + field.type.size();
        node.alignment = std::max(node.alignment, field.type.alignment());
    }
    node.size = llvm::alignTo(std::max(node.size, 1), node.alignment);
    node.fields = std::move(fields);
    return Type(std::move(node));
}

Type Type::structure(std::string name, std::vector<Field> fields, std::string origin) {
    return record(Kind::Struct, std::move(name), std::move(fields), std::move(origin));
}

Type Type::tuple(std::span<const Type> items) {
    std::vector<Field> fields;
    std::string names;
    for (const Type& item : items) {
        names += (fields.empty() ? "" : ", ") + item.name();
        fields.push_back({std::to_string(fields.size()), item});
    }
    return record(Kind::Tuple, "tuple[" + names + "]", std::move(fields), {});
}

Type Type::array(const Type& element, int rank, ArrayKind kind) {
    // Common array types are interned, so that a launch compares its arguments' types in memory that is cached. The
    // table needs no lock, since a slot never changes once it is set.
    static std::array<std::atomic<const Type*>, 509> interned;
    std::atomic<const Type*>* slot = nullptr;
    if (element.is_numeric() && kind == ArrayKind::Plain) {
        slot = &interned[(std::hash<std::string>()(element.name()) + rank) % interned.size()];
        if (const Type* found = *slot; found && found->rank() == rank && found->element() == element) return *found;
    }
    Node node{.kind = Kind::Array, .element = {element}, .rank = rank, .array_kind = kind, .alignment = 8};
    node.name = fmt::format("{}{}array{}[{}]", is_indexed(kind) ? "indexed" : "", is_fabric(kind) ? "fabric" : "",
                            rank == 1 ? "" : fmt::format("{}d", rank), element.name());
    const auto add = [&](int count, Scalar type, size_t offset) {
        for (int n = 0; n < count; ++n)
            node.scalars.push_back({type, static_cast<uint32_t>(offset + n * size_of(type))});
    };
    add(1, Scalar::Ptr, offsetof(ArrayDescriptor, data));
    add(rank, Scalar::I32, offsetof(ArrayDescriptor, shape));
    add(rank, Scalar::I32, offsetof(ArrayDescriptor, strides));
    if (is_fabric(kind)) add(1, Scalar::I32, offsetof(ArrayDescriptor, bucket_count));
    if (is_indexed(kind)) {
        add(rank, Scalar::Ptr, offsetof(IndexedDescriptor, indices));
        add(rank, Scalar::I32, offsetof(IndexedDescriptor, shape));
    }
    node.size = is_indexed(kind) ? sizeof(IndexedDescriptor) : sizeof(ArrayDescriptor);
    Type type(std::move(node));
    if (slot && !slot->load()) {
        auto entry = std::make_unique<const Type>(type);
        if (const Type* empty = nullptr; slot->compare_exchange_strong(empty, entry.get()))
            std::ignore = entry.release();
    }
    return type;
}

Type Type::tile(const Type& element, std::span<const int> shape, std::span<const int> strides, bool per_lane) {
    std::string name = "tile[" + element.name();
    for (const int extent : shape) name += fmt::format(", {}", extent);
    return Type(Node{.kind = Kind::Tile,
                     .name = name + "]",
                     .shape = {shape.begin(), shape.end()},
                     .element = {element},
                     .rank = static_cast<int>(shape.size()),
                     .strides = {strides.begin(), strides.end()},
                     .per_lane = per_lane,
                     .scalars = {{Scalar::Ptr, 0}},
                     .size = size_of(Scalar::Ptr),
                     .alignment = size_of(Scalar::Ptr)});
}

Type::Kind Type::kind() const { return node_->kind; }
Scalar Type::scalar() const { return node_->scalar; }
Type Type::with_scalar(Scalar scalar) const { return numeric(kind(), scalar, node_->shape); }
std::span<const int> Type::shape() const { return node_->shape; }
std::span<const Field> Type::fields() const { return node_->fields; }
const Type& Type::element() const { return node_->element.at(0); }
int Type::rank() const { return node_->rank; }
ArrayKind Type::array_kind() const { return node_->array_kind; }
std::span<const int> Type::tile_strides() const { return node_->strides; }
bool Type::is_per_lane() const { return node_->per_lane; }
std::span<const ScalarField> Type::scalars() const { return node_->scalars; }
bool Type::holds_array() const { return std::ranges::contains(scalars(), Scalar::Ptr, &ScalarField::type); }
int Type::size() const { return node_->size; }
int Type::alignment() const { return node_->alignment; }
const std::string& Type::name() const { return node_->name; }

const Field* Type::find_field(std::string_view name) const {
    const auto found = std::ranges::find(node_->fields, name, &Field::name);
    return found == node_->fields.end() ? nullptr : &*found;
}

bool Type::operator==(const Type& other) const {
    const Node &a = *node_, &b = *other.node_;
    return &a == &b || (a.kind == b.kind && a.name == b.name && a.origin == b.origin && a.fields == b.fields &&
                        a.element == b.element && a.strides == b.strides && a.per_lane == b.per_lane);
}

}  // namespace weft::ir
