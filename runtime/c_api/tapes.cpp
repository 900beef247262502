#include "runtime/c_api/handles.h"

using namespace weft;
using namespace weft::c_api;

namespace {

thread_local std::unique_ptr<Recording> recording;

}  // namespace

weft_status weft_tape_create(weft_tape** tape) {
    return create_object(tape, [] { return Tape(); });
}

weft_status weft_tape_begin(weft_tape* tape) {
    return catch_errors([&] { recording = std::make_unique<Recording>(unwrap(tape)); });
}

weft_status weft_tape_begin_appending(weft_tape* tape) {
    return catch_errors([&] { recording = std::make_unique<Recording>(unwrap(tape), true); });
}

void weft_tape_end() { recording.reset(); }

weft_status weft_tape_backward(const weft_tape* tape, const weft_array* loss) {
    return catch_errors([&] { loss ? unwrap(tape).backward(loss->object) : unwrap(tape).backward(); });
}

weft_status weft_tape_zero(const weft_tape* tape) {
    return catch_errors([&] { unwrap(tape).zero(); });
}

weft_status weft_tape_reset(const weft_tape* tape) {
    return catch_errors([&] { unwrap(tape).reset(); });
}

weft_status weft_tape_set_memory_budget(const weft_tape* tape, size_t bytes) {
    return catch_errors([&] { unwrap(tape).set_memory_budget(bytes); });
}

weft_status weft_tape_backward_from_seeds(const weft_tape* tape, weft_array* const* arrays,
                                          weft_array* const* gradients, size_t count) {
    return catch_errors([&] { unwrap(tape).backward(unwrap_pairs<Seed>(arrays, gradients, count)); });
}

weft_status weft_tape_record_adjoint(const weft_tape* tape, weft_work adjoint, void* context, weft_array* const* arrays,
                                     size_t count) {
    return catch_errors(
        [&] { unwrap(tape).record_adjoint(bind_work(require_non_null(adjoint), context), unwrap_all(arrays, count)); });
}

weft_status weft_tape_relinearize(const weft_tape* tape, weft_array* const* arrays, size_t count) {
    return catch_errors([&] { unwrap(tape).relinearize(unwrap_all(arrays, count)); });
}

weft_status weft_tape_append(const weft_tape* tape, const weft_tape* other) {
    return catch_errors([&] { unwrap(tape).append(unwrap(other)); });
}

weft_status weft_tape_uses_array(const weft_tape* tape, const weft_array* array, bool* is_used) {
    return store_result(is_used, [&] { return unwrap(tape).uses(unwrap(array)); });
}

weft_status weft_tape_replace_gradients(const weft_tape* tape, weft_array* const* arrays,
                                        weft_array* const* replacements, size_t count) {
    return catch_errors(
        [&] { unwrap(tape).replace_gradients(unwrap_pairs<std::pair<Array, Array>>(arrays, replacements, count)); });
}

weft_status weft_tape_get_warnings(const weft_tape* tape, weft_diagnostics** warnings) {
    return create_object(warnings, [&] { return unwrap(tape).get_warnings(); });
}

weft_status weft_tape_clear(const weft_tape* tape) {
    return catch_errors([&] { unwrap(tape).clear(); });
}

weft_status weft_tape_get_memory_use(const weft_tape* tape, size_t* saved_bytes, size_t* scratch_bytes) {
    return catch_errors([&] {
        *require_non_null(saved_bytes) = unwrap(tape).saved_bytes();
        *require_non_null(scratch_bytes) = unwrap(tape).scratch_bytes();
    });
}

weft_status weft_check_gradients(weft_work work, void (*report)(void* context, const weft_gradient_comparison*),
                                 void* context, weft_array* const* arrays, size_t count,
                                 const weft_gradient_check_options* options) {
    return catch_errors([&] {
        require_non_null(report);
        const weft_gradient_check_options from = options ? *options : weft_gradient_check_options{};
        const GradientCheckOptions converted{from.samples != 0 ? from.samples : GradientCheckOptions().samples,
                                             from.step, from.tolerance, from.seed, from.checks_forward_mode};
        for (const GradientComparison& each :
             check_gradients(bind_work(require_non_null(work), context), unwrap_all(arrays, count), converted)) {
            const weft_gradient_comparison comparison{
                each.array,     each.tried,         each.element,
                each.component, each.gradient,      each.difference,
                each.agrees,    each.is_conclusive, static_cast<decltype(weft_gradient_comparison::kind)>(each.kind)};
            report(context, &comparison);
        }
    });
}
