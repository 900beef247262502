#include "ir/launch/arguments.h"

namespace weft::ir {
namespace {

void collect_arrays(const Type& owner, const std::string& prefix, uint32_t offset, uint32_t first_scalar,
                    std::vector<ArrayArgument>& arrays) {
    for (const Field& field : owner.fields()) {
        ArrayArgument found{prefix + field.name, field.type, offset + field.offset, first_scalar + field.first_scalar};
        if (field.type.is(Type::Kind::Array)) {
            arrays.push_back(std::move(found));
        } else if (!field.type.fields().empty()) {
            collect_arrays(field.type, found.name + ".", found.offset, found.first_scalar, arrays);
        }
    }
}

}  // namespace

Type get_argument_block_type(const Function& entry) {
    std::vector<Field> fields;
    fields.reserve(entry.info.parameters.size());
    for (const Parameter& parameter : entry.info.parameters) fields.push_back({parameter.name, parameter.type});
    return Type::structure("arguments", std::move(fields));
}

std::vector<ArrayArgument> get_array_arguments(const Function& entry) {
    std::vector<ArrayArgument> arrays;
    collect_arrays(get_argument_block_type(entry), "", 0, 0, arrays);
    return arrays;
}

}  // namespace weft::ir
