#include "runtime/c_api/handles.h"
#include "weft/async.h"

using namespace weft;
using namespace weft::c_api;

struct weft_graph : runtime::CHandle<Graph> {
    using CHandle::CHandle;
};
struct weft_capture : runtime::CHandle<Capture> {
    using CHandle::CHandle;
};

weft_status weft_graph_create(const char* device, weft_work work, void* context, weft_graph** graph) {
    return create_object(graph, [&] { return Graph(to_device(device), bind_work(require_non_null(work), context)); });
}

weft_status weft_graph_launch(const weft_graph* graph) {
    return catch_errors([&] { unwrap(graph).launch(); });
}

weft_status weft_run_if(const weft_array* condition, weft_work on_true, weft_work on_false, void* context) {
    return catch_errors([&] { run_if(unwrap(condition), bind_work(on_true, context), bind_work(on_false, context)); });
}

weft_status weft_run_while(const weft_array* condition, weft_work body, void* context) {
    return catch_errors([&] { run_while(unwrap(condition), bind_work(body, context)); });
}

weft_status weft_run_on_host(weft_work work, void* context) {
    return catch_errors([&] { run_on_host(bind_work(require_non_null(work), context)); });
}

weft_status weft_run_unrecorded(weft_work work, void* context) {
    return catch_errors([&] { run_unrecorded(bind_work(require_non_null(work), context)); });
}

weft_status weft_capture_begin(const char* device, bool is_external, weft_capture** capture) {
    return create_object(capture, [&] { return Capture(to_device(device), is_external); });
}

weft_status weft_capture_pause(const weft_capture* capture) {
    return catch_errors([&] { unwrap(capture).pause(); });
}

weft_status weft_capture_resume(const weft_capture* capture) {
    return catch_errors([&] { unwrap(capture).resume(); });
}

weft_status weft_capture_end(const weft_capture* capture, weft_graph** graph) {
    return create_object(graph, [&] { return unwrap(capture).end(); });
}
