// Any bytes are either refused with a message, or give an array that can be printed and survives being saved.
#include <cstdlib>

#include "weft/weft.h"

using namespace weft;

namespace {

std::vector<std::optional<Type>> element_types() {
    const Module module = compile(Device(), R"(
        @wp.struct
        class Inner:
            w: wp.bfloat16
        @wp.struct
        class Item:
            a: wp.uint8
            m: wp.mat22d
            n: Inner
    )");
    return {std::nullopt,
            Scalar::Bool,
            Scalar::Int16,
            Scalar::Float16,
            Type::vector(Scalar::Float32, 2),
            Type::matrix(Scalar::UInt64, 2, 2),
            module.type("Item")};
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
    static const std::vector<std::optional<Type>> elements = element_types();
    for (const std::optional<Type>& element : elements) {
        std::optional<Array> array;
        try {
            array = from_npy(Device(), {data, size}, element);
        } catch (const ArgumentError&) {
            continue;
        }
        if (array->size() < 8) to_string(*array);
        const std::string saved = to_npy(*array);
        if (to_npy(from_npy(Device(), saved, array->element())) != saved) std::abort();
    }
    return 0;
}
