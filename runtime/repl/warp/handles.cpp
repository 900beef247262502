// The native functions for tapes, graphs, geometry and the profiler, which library/warp.py wraps in classes.
#include <llvm/ADT/ScopeExit.h>

#include "runtime/core/capture.h"
#include "runtime/core/recorder.h"
#include "runtime/repl/warp/array_object.h"
#include "runtime/repl/warp/values.h"
#include "weft/async.h"
#include "weft/geometry.h"
#include "weft/profile.h"
#include "weft/texture.h"
#include "weft/volume.h"

namespace weft::repl {
namespace {

/// Returns a function that calls argument `index` of `call`, or an empty one if that is None.
std::function<void()> make_callback(const Call& call, size_t index) {
    if (get_argument(call, index).is_none()) return {};
    return [here = EvalContext(call), function = call.values[index]] {
        const frontend::Heap::Scope temporaries(here.session.heap);
        frontend::call(function, {here});
    };
}

Object make_id(uint64_t id) { return Integer(llvm::APInt(65, id)); }

/// Returns the box of `object` and its id.
template <class T>
Object make_identified(const Call& call, T object) {
    const Object id = make_id(object.id());
    return new_tuple(call, {make_box(call, std::move(object)), id});
}

/// The items of the dictionary that is argument `index` of `call`, as an aggregate of two arrays each.
template <class Pair>
std::vector<Pair> get_array_pairs(const Call& call, size_t index) {
    std::vector<Pair> pairs;
    for (const Object& key : items(call, get_argument(call, index))) {
        const Call pair{{call.session, call.at}, {key, subscript(call, call.values[index], key)}};
        pairs.push_back({get_array(pair, 0), get_array(pair, 1)});
    }
    return pairs;
}

/// Arguments: the tape, a loss or None, and a dictionary of seeds.
void run_backward(const Call& call) {
    const Tape& tape = get_boxed<Tape>(call);
    const runtime::PauseRecordingScope without_tangents;
    const std::vector<Seed> seeds = get_array_pairs<Seed>(call, 2);
    const std::optional<Array> loss = find_array(call, 1);
    loss ? tape.backward(*loss) : seeds.empty() ? tape.backward() : tape.backward(seeds);
    if (const auto& warn = get_session(call).options.warn; warn && !runtime::active_capture) warn(tape.get_warnings());
}

/// Arguments: the tape, the adjoint function, and its arrays.
void record_adjoint(const Call& call) {
    std::vector<Array> arrays;
    for (size_t index = 2; index < call.values.size(); ++index) arrays.push_back(get_array(call, index));
    get_boxed<Tape>(call).record_adjoint(make_callback(call, 1), arrays);
}

template <void (Tape::*method)() const>
void call_tape_method(const Call& call) {
    const runtime::PauseRecordingScope without_tangents;
    (get_boxed<Tape>(call).*method)();
}

Object begin_recording(const Call& call) {
    require_effects_allowed(call);
    return make_box(call, std::make_unique<Recording>(get_boxed<Tape>(call)));
}

/// Calls `work` without the tangents that `array.tangent` started, since their scopes do not nest.
void run_without_session_tangents(const EvalContext& here, llvm::function_ref<void()> work) {
    SessionState& session = get_session(here);
    const bool had_scope = session.tangent_scope.has_value();
    session.tangent_scope.reset();
    const llvm::scope_exit restore([&] {
        if (had_scope) session.tangent_scope.emplace(*session.tangents);
    });
    work();
}

/// Arguments: the function, the loss and a dictionary of directions.
Object multiply_hessian(const Call& call) {
    Objects products;
    run_without_session_tangents(call, [&] {
        for (const Array& product : compute_hessian_vector_product(make_callback(call, 0), get_array(call, 1),
                                                                   get_array_pairs<Direction>(call, 2)))
            products.push_back(make_array_object(call, product));
    });
    return new_tuple(call, std::move(products));
}

Object begin_capture(const Call& call) {
    require_effects_allowed(call);
    return make_box(call, std::optional<Capture>(to_device(call, get_argument(call, 0))));
}

/// Arguments: the capture, and whether to keep its graph.
Object end_capture(const Call& call) {
    const std::optional<Capture> capture = std::exchange(get_boxed<std::optional<Capture>>(call), {});
    return capture && get_flag(call, 1) ? make_box(call, capture->end()) : Object();
}

/// Arguments: the values, the voxel size, the origin and the background.
Object create_volume(const Call& call) {
    const Array& values = get_array(call);
    const double size = get_real(call, 1);
    const VolumeTransform transform{
        {size, 0, 0, 0, size, 0, 0, 0, size},
        to_value(call, get_argument(call, 2), ir::Type::vector(ir::Scalar::F64, 3)).as<std::array<double, 3>>()};
    return make_identified(
        call,
        Volume::from_dense(values, to_value(call, get_argument(call, 3), runtime::to_ir(values.element())), transform));
}

/// Arguments: the texels, the filter mode or None, the address mode, whether coordinates are normalized, and the number
/// of levels. Returns the texture and its kernel value.
Object create_texture(const Call& call) {
    const auto get_mode = [&](size_t index, auto last) {
        if (const int64_t mode = get_integer(call, index); mode < 0 || mode > std::to_underlying(last))
            raise_error(call.at, "ValueError", "invalid mode {}; expected 0 to {}", mode, std::to_underlying(last));
        return static_cast<decltype(last)>(get_integer(call, index));
    };
    TextureOptions options{.has_normalized_coordinates = get_flag(call, 3),
                           .mip_level_count = static_cast<int>(get_integer(call, 4))};
    if (!get_argument(call, 1).is_none()) options.filter = get_mode(1, FilterMode::Linear);
    options.address_modes.fill(get_mode(2, AddressMode::Border));
    const Texture texture(get_array(call), options);
    return new_tuple(call, {make_box(call, texture), make_box(call, texture.value())});
}

/// Returns the points and the indices of the mesh in a file.
Object read_mesh(const Call& call) {
    const Mesh mesh = load_mesh(to_device(call, get_argument(call, 1)), get_text(call, 0));
    return new_tuple(call, {make_array_object(call, mesh.points()), make_array_object(call, mesh.indices())});
}

/// Arguments: the mesh or BVH, and whether to choose a new topology.
template <class Tree>
void update_tree(const Call& call) {
    require_effects_allowed(call);
    get_flag(call, 1) ? get_boxed<Tree>(call).rebuild() : get_boxed<Tree>(call).refit();
}

constexpr LibraryEntry handle_functions[] = {
    {"create_tape", 1,
     [](const Call& call) {
         require_effects_allowed(call);
         const Tape tape;
         if (get_flag(call, 0)) tape.set_memory_budget(get_integer(call, 0));
         return make_box(call, tape);
     }},
    {"begin_recording", 1, begin_recording},
    {"end_recording", 1, return_none<[](const Call& call) { get_boxed<std::unique_ptr<Recording>>(call).reset(); }>},
    {"run_backward", 3, return_none<run_backward>},
    {"record_adjoint", LibraryEntry::any_number, return_none<record_adjoint>},
    {"zero_tape", 1, return_none<call_tape_method<&Tape::zero>>},
    {"reset_tape", 1, return_none<call_tape_method<&Tape::reset>>},

    {"create_tangents", 1, [](const Call& call) { return make_box(call, Tangents(get_integer(call, 0))); }},
    {"set_tangent", 4, return_none<[](const Call& call) {
         get_boxed<Tangents>(call).set(get_array(call, 1), get_array(call, 2), get_integer(call, 3));
     }>},
    {"get_tangent", 3,
     [](const Call& call) {
         return make_array_object(call, get_boxed<Tangents>(call).get(get_array(call, 1), get_integer(call, 2)));
     }},
    {"propagate_tangents", 2, return_none<[](const Call& call) {
         run_without_session_tangents(call, [&] { get_boxed<Tangents>(call).propagate(make_callback(call, 1)); });
     }>},
    {"multiply_hessian", 3, multiply_hessian},

    {"begin_capture", 1, begin_capture},
    {"end_capture", 2, end_capture},
    {"launch_graph", 1, return_none<[](const Call& call) {
         require_effects_allowed(call);
         get_boxed<Graph>(call).launch();
     }>},
    {"run_if", 3,
     return_none<[](const Call& call) { run_if(get_array(call), make_callback(call, 1), make_callback(call, 2)); }>},
    {"run_while", 2, return_none<[](const Call& call) { run_while(get_array(call), make_callback(call, 1)); }>},

    {"create_mesh", 5,
     [](const Call& call) {
         return make_identified(call, Mesh(get_array(call), get_array(call, 1),
                                           {find_array(call, 2), find_array(call, 3), get_flag(call, 4)}));
     }},
    {"read_mesh", 2, read_mesh},
    {"update_mesh", 2, return_none<update_tree<Mesh>>},
    {"set_mesh_points", 2, return_none<[](const Call& call) { get_boxed<Mesh>(call).set_points(get_array(call, 1)); }>},
    {"set_mesh_velocities", 2,
     return_none<[](const Call& call) { get_boxed<Mesh>(call).set_velocities(get_array(call, 1)); }>},
    {"create_bvh", 3,
     [](const Call& call) {
         return make_identified(call, Bvh(get_array(call), get_array(call, 1), find_array(call, 2)));
     }},
    {"update_bvh", 2, return_none<update_tree<Bvh>>},
    {"create_hash_grid", 2,
     [](const Call& call) {
         return make_identified(
             call, HashGrid(to_device(call, get_argument(call, 1)), to_extents(call, get_argument(call, 0))));
     }},
    {"build_hash_grid", 4, return_none<[](const Call& call) {
         get_boxed<HashGrid>(call).build(get_array(call, 1), get_real(call, 2), find_array(call, 3));
     }>},
    {"reserve_hash_grid", 2,
     return_none<[](const Call& call) { get_boxed<HashGrid>(call).reserve(get_integer(call, 1)); }>},
    {"create_volume", 4, create_volume},
    {"load_volume", 2,
     [](const Call& call) {
         return make_identified(call, load_nvdb(to_device(call, get_argument(call, 1)), get_text(call, 0)));
     }},
    {"create_texture", 5, create_texture},

    {"start_profile", 0, [](const Call& call) { return make_box(call, Profile()); }},
    {"stop_profile", 1, return_none<[](const Call& call) { get_boxed<Profile>(call).stop(); }>},
    {"format_profile", 1, [](const Call& call) { return make_text(call, get_boxed<Profile>(call).table()); }},
    {"format_trace", 1, [](const Call& call) { return make_text(call, get_boxed<Profile>(call).chrome_trace()); }},
};

}  // namespace

std::span<const LibraryEntry> get_handle_functions() { return handle_functions; }

}  // namespace weft::repl
