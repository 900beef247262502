#include "runtime/c_api/handles.h"

using namespace weft;
using namespace weft::c_api;

struct weft_tangents : runtime::CHandle<Tangents> {
    using CHandle::CHandle;
};

weft_status weft_tangents_create(int direction_count, weft_tangents** tangents) {
    return create_object(tangents, [&] { return Tangents(direction_count); });
}

weft_status weft_tangents_set(const weft_tangents* tangents, const weft_array* array, const weft_array* tangent,
                              int direction) {
    return catch_errors([&] { unwrap(tangents).set(unwrap(array), unwrap(tangent), direction); });
}

weft_status weft_tangents_get(const weft_tangents* tangents, const weft_array* array, int direction,
                              weft_array** tangent) {
    return create_object(tangent, [&] { return unwrap(tangents).get(unwrap(array), direction); });
}

weft_status weft_tangents_propagate(const weft_tangents* tangents, weft_work work, void* context) {
    return catch_errors([&] { unwrap(tangents).propagate(bind_work(require_non_null(work), context)); });
}

weft_status weft_compute_hessian_vector_product(weft_work work, void* context, const weft_array* loss,
                                                weft_array* const* arrays, weft_array* const* tangents, size_t count,
                                                weft_array** products) {
    return catch_errors([&] {
        const std::span destinations = make_span(products, count);
        const std::vector<Array> computed = compute_hessian_vector_product(
            bind_work(require_non_null(work), context), unwrap(loss), unwrap_pairs<Direction>(arrays, tangents, count));
        std::ranges::transform(computed, destinations.begin(),
                               [](const Array& product) { return new weft_array(product); });
    });
}
