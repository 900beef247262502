/* Weft's C interface: the C++ API of weft.h, with a status in place of each exception.
 *
 * A function that fails returns its status, leaves its results unset, and sets this thread's last error. Each object
 * that a function hands out is released with weft_release, in any order: objects keep alive what they need. Strings
 * belong to the object that they came from. */
#ifndef WEFT_C_API_H
#define WEFT_C_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN(modernize-use-using) */
#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct weft_module weft_module;
typedef struct weft_kernel weft_kernel;
typedef struct weft_launch weft_launch;
typedef struct weft_type weft_type;
typedef struct weft_value weft_value;
typedef struct weft_array weft_array;
typedef struct weft_graph weft_graph;
typedef struct weft_profile weft_profile;
typedef struct weft_session weft_session;
typedef struct weft_tape weft_tape;
typedef struct weft_tangents weft_tangents;
typedef struct weft_canceller weft_canceller;
typedef struct weft_capture weft_capture;
typedef struct weft_stream weft_stream;
typedef struct weft_event weft_event;
typedef struct weft_text weft_text;
typedef struct weft_names weft_names;
typedef struct weft_diagnostics weft_diagnostics;
struct DLManagedTensor;

/* Does nothing to NULL. */
void weft_release(void* object);
const char* weft_version(void);

/* Text or bytes, followed by a NUL that the size does not count. */
const char* weft_text_get_data(const weft_text* text);
size_t weft_text_get_size(const weft_text* text);
/* NULL past the last. */
const char* weft_names_get(const weft_names* names, size_t index);

/* Errors */

typedef enum weft_status {
    WEFT_OK,
    WEFT_COMPILE_ERROR,
    WEFT_ARGUMENT_ERROR,
    WEFT_KERNEL_FAULT,
    WEFT_DEVICE_ERROR,
    WEFT_DETERMINISM_ERROR,
    WEFT_CANCELLED,
    WEFT_INTERNAL_ERROR
} weft_status;

typedef enum weft_severity { WEFT_ERROR, WEFT_WARNING, WEFT_REMARK, WEFT_NOTE, WEFT_HELP } weft_severity;

typedef struct weft_diagnostic {
    weft_severity severity;
    const char* file; /* Empty if the diagnostic has no source location. */
    int line, column;
    const char* message;
    const char* text; /* As a compiler prints it, notes included. */
} weft_diagnostic;

/* The text of this thread's last error, and its diagnostics until an index returns false. Valid until the next error.
 */
const char* weft_last_error(void);
bool weft_last_diagnostic(size_t index, weft_diagnostic* diagnostic);
/* Returns false past the last. */
bool weft_diagnostics_get(const weft_diagnostics* diagnostics, size_t index, weft_diagnostic* diagnostic);

/* Devices and streams; see device.h, async.h and gpu.h. A device is "cpu", "cuda" or "cuda:N". */

weft_status weft_get_available_devices(weft_names** devices);
weft_status weft_synchronize(const char* device);
/* Also waits for the other streams, and for the work of other libraries. */
weft_status weft_synchronize_device(const char* device);

weft_status weft_stream_create(const char* device, weft_stream** stream);
/* `native` is the host's own CUstream, which it goes on owning. */
weft_status weft_stream_wrap(const char* device, void* native, weft_stream** stream);
void* weft_stream_get_native(const weft_stream* stream);
weft_status weft_stream_wait(const weft_stream* stream, const weft_stream* other);
weft_status weft_stream_synchronize(const weft_stream* stream);
/* Between these, this thread's work on the stream's device goes to the stream. They nest. */
weft_status weft_stream_push(const weft_stream* stream);
weft_status weft_stream_pop(void);

weft_status weft_event_record(const char* device, weft_event** event);
weft_status weft_event_is_done(const weft_event* event, bool* is_done);
weft_status weft_event_synchronize(const weft_event* event);
weft_status weft_event_hold_back(const weft_event* event, const char* device);
weft_status weft_event_get_milliseconds_since(const weft_event* event, const weft_event* earlier, double* milliseconds);

typedef struct weft_gpu_properties {
    char name[256];
    int architecture, multiprocessor_count, max_shared_bytes;
    size_t memory_bytes;
} weft_gpu_properties;

typedef struct weft_pool_usage {
    uint64_t used_bytes, peak_bytes, release_threshold;
} weft_pool_usage;

weft_status weft_get_gpu_properties(const char* gpu, weft_gpu_properties* properties);
weft_status weft_get_free_memory(const char* gpu, size_t* bytes);
weft_status weft_get_pool_usage(const char* gpu, weft_pool_usage* usage);
weft_status weft_reset_pool_peak(const char* gpu);
weft_status weft_set_pool_release_threshold(const char* gpu, uint64_t bytes);
weft_status weft_get_cuda_driver_version(int* version);
weft_status weft_get_nvrtc_version(int* version);
weft_status weft_add_nvrtc_directory(const char* directory);
weft_status weft_is_stream_capturing(const char* gpu, bool* is_capturing);
weft_status weft_wait_for_native_stream(const char* gpu, void* producer);
weft_status weft_make_native_stream_wait(const char* gpu, void* consumer);
weft_status weft_is_peer_access_supported(const char* owner, const char* peer, bool* is_supported);
weft_status weft_is_peer_access_enabled(const char* owner, const char* peer, bool* is_enabled);
weft_status weft_set_peer_access_enabled(const char* owner, const char* peer, bool is_enabled);

/* Modules. Options may be NULL, and their zeros mean the defaults. */

/* What the @wp.func_native of this name does on the CPU. It gets the address of each argument and of storage for the
 * result, laid out as the source declares them. Several workers may call it at once. */
typedef struct weft_host_function {
    const char* name;
    void (*call)(void* context, const void* const* arguments, void* result);
    void* context;
} weft_host_function;

typedef struct weft_module_options {
    const char* name;
    const char* const* import_roots;          /* Ends in NULL. */
    const char* const* constants;             /* Names and expressions in turn, ending in NULL. */
    const weft_host_function* host_functions; /* Ends in one whose name is NULL. */
} weft_module_options;

weft_status weft_compile(const char* device, const char* source, const weft_module_options* options,
                         weft_module** module);
weft_status weft_compile_file(const char* device, const char* path, const weft_module_options* options,
                              weft_module** module);
/* NULL past the last. */
const char* weft_module_kernel_name(const weft_module* module, size_t index);
/* The type that an expression such as "wp.vec3" or "Particle" names. */
weft_status weft_module_type(const weft_module* module, const char* expression, weft_type** type);
/* `type` may be NULL. */
weft_status weft_module_evaluate(const weft_module* module, const char* expression, const weft_type* type,
                                 weft_value** value);
const char* weft_module_get_device(const weft_module* module);
weft_status weft_module_get_files(const weft_module* module, weft_names** files);
/* See check.h. */
weft_status weft_module_find_nested_kernels(const weft_module* module, weft_diagnostics** notes);

/* Keeps machine code on disk from now on. NULL and 0 mean the defaults. */
weft_status weft_enable_cache(const char* directory, uint64_t max_bytes);
weft_status weft_disable_cache(void);

/* Types */

typedef enum weft_scalar {
    WEFT_BOOL,
    WEFT_INT8,
    WEFT_UINT8,
    WEFT_INT16,
    WEFT_UINT16,
    WEFT_INT32,
    WEFT_UINT32,
    WEFT_INT64,
    WEFT_UINT64,
    WEFT_FLOAT16,
    WEFT_BFLOAT16,
    WEFT_FLOAT32,
    WEFT_FLOAT64
} weft_scalar;

typedef enum weft_type_kind {
    WEFT_TYPE_VOID,
    WEFT_TYPE_SCALAR,
    WEFT_TYPE_VECTOR,
    WEFT_TYPE_MATRIX,
    WEFT_TYPE_QUATERNION,
    WEFT_TYPE_TRANSFORM,
    WEFT_TYPE_STRUCT,
    WEFT_TYPE_TUPLE,
    WEFT_TYPE_ARRAY
} weft_type_kind;

typedef enum weft_array_kind {
    WEFT_ARRAY_PLAIN,
    WEFT_ARRAY_INDEXED,
    WEFT_ARRAY_FABRIC,
    WEFT_ARRAY_INDEXED_FABRIC
} weft_array_kind;

weft_status weft_type_create_scalar(weft_scalar scalar, weft_type** type);
weft_status weft_type_create_vector(weft_scalar scalar, int length, weft_type** type);
weft_status weft_type_create_matrix(weft_scalar scalar, int rows, int columns, weft_type** type);
weft_status weft_type_create_quaternion(weft_scalar scalar, weft_type** type);
weft_status weft_type_create_transform(weft_scalar scalar, weft_type** type);
weft_status weft_type_create_struct(const char* name, const char* const* field_names, weft_type* const* field_types,
                                    size_t field_count, weft_type** type);
weft_status weft_type_create_array(const weft_type* element, int rank, weft_array_kind kind, weft_type** type);

typedef struct weft_type_info {
    const char* name;
    size_t size, alignment;
    size_t field_count;
    int rank; /* Zero unless it is an array. */
} weft_type_info;

weft_status weft_type_describe(const weft_type* type, weft_type_info* info);
weft_status weft_type_field(const weft_type* type, size_t index, const char** name, size_t* offset, weft_type** field);
weft_status weft_type_element(const weft_type* array_type, weft_type** element);
/* For NULL, these return WEFT_TYPE_VOID or false. */
weft_type_kind weft_type_get_kind(const weft_type* type);
bool weft_type_has_floats(const weft_type* type);
bool weft_type_equals(const weft_type* type, const weft_type* other);
/* The components of a numeric type. An extent that it lacks is 1. */
weft_status weft_type_get_components(const weft_type* type, weft_scalar* scalar, int* rows, int* columns);
weft_status weft_type_get_array_kind(const weft_type* array_type, weft_array_kind* kind);

/* Arrays */

typedef struct weft_shape {
    int rank;
    int64_t extents[4];
} weft_shape;

weft_status weft_array_zeros(const char* device, const weft_type* element, weft_shape shape, weft_array** array);
/* Over the host's own memory, which must outlive its use. Strides are in bytes; NULL means row-major. */
weft_status weft_array_wrap(const char* device, void* data, const weft_type* element, weft_shape shape,
                            const int64_t* strides, weft_array** array);
/* Like weft_array_wrap, but calls `release(context)` once no array uses the memory, which is at once after a failure.
 */
weft_status weft_array_adopt(const char* device, void* data, const weft_type* element, weft_shape shape,
                             const int64_t* strides, void (*release)(void* context), void* context, weft_array** array);
/* An array of values, which may hold arrays, and one of those values. */
weft_status weft_array_from_values(const char* device, const weft_type* element, weft_value* const* values,
                                   size_t count, weft_array** array);
weft_status weft_array_get_member(const weft_array* array, size_t index, weft_value** member);
/* See pinned_zeros and copy_async in async.h. */
weft_status weft_array_create_pinned(const char* gpu, const weft_type* element, weft_shape shape, weft_array** array);
weft_status weft_array_copy_async(const weft_array* destination, const weft_array* source);
/* `indices` has an entry, which may be NULL, for each of the first `count` axes. */
weft_status weft_array_indexed(const weft_array* base, weft_array* const* indices, size_t count, weft_array** array);
weft_status weft_array_fabric(weft_array* const* buckets, size_t count, weft_array** array);
/* Takes the tensor over if it succeeds. `element` may be NULL. */
weft_status weft_array_from_dlpack(struct DLManagedTensor* tensor, const weft_type* element, weft_array** array);
weft_status weft_array_to_dlpack(const weft_array* array, struct DLManagedTensor** tensor);
/* The same elements with the gradients `grad`, or with zeroed ones if that is NULL. */
weft_status weft_array_with_grad(const weft_array* array, const weft_array* grad, weft_array** result);
weft_status weft_array_grad(const weft_array* array, weft_array** grad);
weft_status weft_array_shape(const weft_array* array, weft_shape* shape);
/* All the elements in row-major order, which must come to `size` bytes. */
weft_status weft_array_read(const weft_array* array, void* bytes, size_t size);
weft_status weft_array_write(const weft_array* array, const void* bytes, size_t size);

/* For NULL, these return NULL or false. */
const char* weft_array_get_device(const weft_array* array);
bool weft_array_is_contiguous(const weft_array* array);
bool weft_array_has_grad(const weft_array* array);
weft_status weft_array_get_type(const weft_array* array, weft_type** array_type);
weft_status weft_array_get_base(const weft_array* array, weft_array** base);
/* The strides of a strided array, in bytes, and the address of its first element. See share_data in tape.h: while
 * `pointer` has not been released, it keeps the array alive and tapes look for the host's writes. */
typedef struct weft_data_pointer weft_data_pointer;
weft_status weft_array_get_strides(const weft_array* array, int64_t strides[4]);
weft_status weft_array_get_data(const weft_array* array, void** data, weft_data_pointer** pointer);
weft_status weft_array_announce_write(const weft_array* array);

/* Views. `start` and `stop` may be NULL, as in a slice of Python. */
weft_status weft_array_slice(const weft_array* array, int axis, const int64_t* start, const int64_t* stop, int64_t step,
                             weft_array** view);
weft_status weft_array_select(const weft_array* array, int axis, int64_t index, weft_array** view);
weft_status weft_array_reshape(const weft_array* array, weft_shape shape, weft_array** view);
weft_status weft_array_transpose(const weft_array* array, int axis, int other_axis, weft_array** view);

weft_status weft_array_zero(const weft_array* array);
weft_status weft_array_copy(const weft_array* destination, const weft_array* source);
/* A contiguous copy on `device` or, if that is NULL, on the array's own. */
weft_status weft_array_clone(const weft_array* array, const char* device, weft_array** copy);
weft_status weft_array_format(const weft_array* array, weft_text** text);

/* NumPy files and their contents; see files.h. `element` may be NULL. */
weft_status weft_array_load_npy(const char* device, const char* path, const weft_type* element, weft_array** array);
weft_status weft_array_save_npy(const weft_array* array, const char* path);
weft_status weft_array_from_npy(const char* device, const void* bytes, size_t size, const weft_type* element,
                                weft_array** array);
weft_status weft_array_to_npy(const weft_array* array, weft_text** bytes);

/* Arguments. Make them with the five functions below; they refer to what they are made from. */

typedef struct weft_argument {
    enum { WEFT_INT, WEFT_FLOAT, WEFT_BYTES, WEFT_ARRAY, WEFT_VALUE } kind;
    int64_t integer;
    double real;
    const void* object;
    size_t size;
} weft_argument;

weft_argument weft_int_argument(int64_t number);
weft_argument weft_float_argument(double number);
/* Any value, laid out as the parameter is. */
weft_argument weft_bytes_argument(const void* bytes, size_t size);
weft_argument weft_array_argument(const weft_array* array);
weft_argument weft_value_argument(const weft_value* value);

weft_status weft_array_fill(const weft_array* array, weft_argument element);

/* Values. A struct that holds arrays starts as zeros and has its fields set. `field` may be dotted. */

weft_status weft_value_create(const weft_type* type, weft_argument argument, weft_value** value);
weft_status weft_value_zeros(const weft_type* type, weft_value** value);
weft_status weft_value_set(weft_value* value, const char* field, weft_argument argument);
weft_status weft_value_get_field(const weft_value* value, const char* field, weft_value** result);
weft_status weft_value_get_type(const weft_value* value, weft_type** type);
/* Returns NULL in `array` if the value is a null array or of another type. */
weft_status weft_value_get_array(const weft_value* value, weft_array** array);
weft_status weft_value_read(const weft_value* value, void* bytes, size_t size);
weft_status weft_value_format(const weft_value* value, weft_text** text);

/* Kernels and launches */

/* Once weft_cancel is called, from any thread or a signal handler, CPU launches end with WEFT_CANCELLED. */
weft_status weft_canceller_create(weft_canceller** canceller);
void weft_cancel(weft_canceller* canceller, bool cancelled);

typedef enum weft_debugging { WEFT_DEBUGGING_NONE, WEFT_DEBUGGING_LINES, WEFT_DEBUGGING_PERF } weft_debugging;

/* See LaunchOptions in kernel.h. */
typedef struct weft_launch_options {
    int threads;
    bool deterministic, unchecked, tiled;
    int block_dim;
    /* Receives what the kernel prints, in place of standard output. */
    void (*output)(void* context, const char* text, size_t size);
    void* context;
    const weft_canceller* canceller;
    int width;
    const char* processor;
    weft_debugging debugging;
    bool check_races;
    /* Receives each race with `context`, in place of the status WEFT_KERNEL_FAULT. */
    void (*on_race)(void* context, const weft_diagnostic* race);
} weft_launch_options;

weft_status weft_module_kernel(const weft_module* module, const char* name, const weft_launch_options* options,
                               weft_kernel** kernel);
/* The same kernel with other options, or on another device. */
weft_status weft_kernel_with_options(const weft_kernel* kernel, const weft_launch_options* options,
                                     weft_kernel** result);
weft_status weft_kernel_on_device(const weft_kernel* kernel, const char* device, weft_kernel** result);
/* A generic kernel with a type for each parameter. */
weft_status weft_kernel_instantiate(const weft_kernel* kernel, weft_type* const* types, size_t count,
                                    weft_kernel** instance);
/* One of the instances that the source declares with wp.overload. Returns NULL in `instance` past the last. */
weft_status weft_kernel_get_instance(const weft_kernel* kernel, size_t index, weft_kernel** instance);
const char* weft_kernel_get_name(const weft_kernel* kernel);
const char* weft_kernel_get_device(const weft_kernel* kernel);
/* NULL past the last. */
const char* weft_kernel_parameter_name(const weft_kernel* kernel, size_t index);
/* Returns NULL in `type` for a generic parameter. */
weft_status weft_kernel_parameter_type(const weft_kernel* kernel, size_t index, weft_type** type);

weft_status weft_kernel_launch(const weft_kernel* kernel, weft_shape grid, const weft_argument* arguments,
                               size_t count);
/* Checks and packs the arguments once, for many runs. */
weft_status weft_kernel_bind(const weft_kernel* kernel, weft_shape grid, const weft_argument* arguments, size_t count,
                             weft_launch** launch);
weft_status weft_launch_run(const weft_launch* launch);
weft_status weft_launch_run_adjoint(const weft_launch* launch);
/* `parameter` may be dotted, to set one field of a struct argument. */
weft_status weft_launch_set(const weft_launch* launch, const char* parameter, weft_argument argument);
weft_status weft_launch_set_grid(const weft_launch* launch, weft_shape grid);
/* These compile now what would otherwise be compiled at the first launch. */
weft_status weft_kernel_prepare(const weft_kernel* kernel);
weft_status weft_launch_prepare(const weft_launch* launch);
weft_status weft_launch_prepare_backward(const weft_launch* launch);

typedef enum weft_listing {
    WEFT_LISTING_IR,
    WEFT_LISTING_LLVM,
    WEFT_LISTING_ASSEMBLY,
    WEFT_LISTING_CUDA,
    WEFT_LISTING_PTX,
    WEFT_LISTING_CUBIN
} weft_listing;

weft_status weft_kernel_get_listing(const weft_kernel* kernel, weft_listing kind, weft_text** listing);
weft_status weft_kernel_get_backward_listing(const weft_kernel* kernel, weft_listing kind, weft_text** listing);
weft_status weft_kernel_get_written_arrays(const weft_kernel* kernel, weft_names** parameters);
weft_status weft_kernel_get_warnings(const weft_kernel* kernel, weft_diagnostics** warnings);
weft_status weft_kernel_get_remarks(const weft_kernel* kernel, weft_diagnostics** remarks);
/* See standalone.h. */
weft_status weft_compile_standalone(weft_kernel* const* kernels, size_t count, const char* prefix, int grid_rank,
                                    weft_text** object, weft_text** header);

/* Builtins outside kernels; see builtins.h. An argument is a number or a value. */

weft_status weft_get_builtin_names(weft_names** functions);
/* Fills `results` with the result, or with the items of a tuple. Then `writes`, which may be NULL, has the new value of
 * each argument that the call changes, such as a random state, and NULL for the others. */
weft_status weft_call_builtin(const char* name, const weft_argument* arguments, size_t count, weft_value** results,
                              size_t result_count, weft_value** writes);
weft_status weft_value_construct(const weft_type* type, const weft_argument* arguments, size_t count,
                                 weft_value** value);

/* Graphs; see async.h. A callback that returns a failure ends the enclosing call with that status. */

typedef weft_status (*weft_work)(void* context);

/* Calls `work` and records, without running them, its launches and copies on `device`. */
weft_status weft_graph_create(const char* device, weft_work work, void* context, weft_graph** graph);
weft_status weft_graph_launch(const weft_graph* graph);
/* The same without a callback. Releasing a capture before its end discards the work. */
weft_status weft_capture_begin(const char* device, bool is_external, weft_capture** capture);
weft_status weft_capture_pause(const weft_capture* capture);
weft_status weft_capture_resume(const weft_capture* capture);
weft_status weft_capture_end(const weft_capture* capture, weft_graph** graph);
/* These test the first element of `condition`. Either branch may be NULL. */
weft_status weft_run_if(const weft_array* condition, weft_work on_true, weft_work on_false, void* context);
weft_status weft_run_while(const weft_array* condition, weft_work body, void* context);
weft_status weft_run_on_host(weft_work work, void* context);
weft_status weft_run_unrecorded(weft_work work, void* context);

/* Parallel primitives, as in primitives.h. A count of -1 means all elements, and an `end_bit` of -1 all bits. `ends`
 * and `axis` may be NULL. */

weft_status weft_sort_pairs(const weft_array* keys, const weft_array* values, int64_t count, int begin_bit,
                            int end_bit);
weft_status weft_segmented_sort_pairs(const weft_array* keys, const weft_array* values, int64_t count,
                                      const weft_array* starts, const weft_array* ends);
weft_status weft_scan(const weft_array* input, const weft_array* output, bool inclusive);
weft_status weft_get_reduction_shape(const weft_array* input, const int* axis, weft_shape* shape);
weft_status weft_sum(const weft_array* input, const weft_array* output, int64_t count, const int* axis);
weft_status weft_inner_product(const weft_array* left, const weft_array* right, const weft_array* output, int64_t count,
                               const int* axis);
weft_status weft_cast(const weft_array* input, const weft_array* output, int64_t count);
weft_status weft_run_length_encode(const weft_array* input, const weft_array* run_values, const weft_array* run_lengths,
                                   const weft_array* run_count, int64_t count);
/* Orders the nodes by decreasing degree if `by_degree`, and otherwise by maximum cardinality search. */
weft_status weft_color_graph(const weft_array* edges, const weft_array* colors, bool by_degree, int* color_count);
weft_status weft_balance_colors(const weft_array* edges, const weft_array* colors, int color_count, float target_ratio,
                                float* ratio);
weft_status weft_balance_colors_with_limit(const weft_array* edges, const weft_array* colors, int color_count,
                                           float target_ratio, int64_t max_moves, float* ratio,
                                           bool* has_reached_move_limit);

/* Volumes and textures, as in volume.h and texture.h. Options may be NULL, and their zeros mean the defaults. */

typedef struct weft_volume weft_volume;
typedef struct weft_texture weft_texture;

typedef struct weft_volume_counts {
    int64_t voxels, leaves, lower_nodes, upper_nodes;
} weft_volume_counts;

typedef struct weft_volume_points {
    const weft_array *positions, *mask, *status; /* The last two may be NULL. */
} weft_volume_points;

typedef struct weft_volume_options {
    const double* matrix;               /* 3 x 3, row-major. */
    const double* translation;          /* 3 numbers. */
    const weft_volume_counts* capacity; /* Makes the volume rebuildable. */
} weft_volume_options;

typedef enum weft_volume_codec { WEFT_CODEC_NONE, WEFT_CODEC_ZIP, WEFT_CODEC_BLOSC } weft_volume_codec;

/* A NULL `background` creates an index grid. */
weft_status weft_volume_from_tiles(weft_volume_points points, const weft_value* background,
                                   const weft_volume_options* options, weft_volume** volume);
weft_status weft_volume_from_voxels(weft_volume_points points, const weft_volume_options* options,
                                    weft_volume** volume);
weft_status weft_volume_from_dense(const weft_array* values, const weft_value* background,
                                   const weft_volume_options* options, weft_volume** volume);
weft_status weft_volume_from_buffer(const weft_array* bytes, weft_volume** volume);
weft_status weft_volume_load(const char* device, const char* path, weft_volume** volume);
weft_status weft_volume_save(const weft_volume* volume, const char* path, weft_volume_codec codec);
/* Returns NULL in `next` after the last grid. */
weft_status weft_volume_next_grid(const weft_volume* volume, weft_volume** next);
uint64_t weft_volume_id(const weft_volume* volume);
/* In these two, either result may be NULL. */
weft_status weft_volume_get_counts(const weft_volume* volume, weft_volume_counts* capacity, weft_volume_counts* active);
weft_status weft_volume_write_coordinates(const weft_volume* volume, const weft_array* tiles, const weft_array* voxels);
weft_status weft_volume_to_dense(const weft_volume* volume, const int origin[3], weft_shape shape, weft_array** values);
weft_status weft_volume_rebuild(const weft_volume* volume, weft_volume_points points);
weft_status weft_volume_from_box(const char* device, const int min[3], const int max[3], const weft_value* background,
                                 const weft_volume_options* options, weft_volume** volume);
/* The contents of a .nvdb file. */
weft_status weft_volume_from_nvdb(const char* device, const void* bytes, size_t size, weft_volume** volume);
weft_status weft_volume_to_nvdb(const weft_volume* volume, weft_volume_codec codec, weft_text** bytes);
weft_status weft_volume_get_buffer(const weft_volume* volume, weft_array** bytes);
weft_status weft_volume_read_bounds(const weft_volume* volume, int min[3], int max[3]);

typedef struct weft_volume_info {
    const char *name, *type_name;
    double matrix[9], translation[3], voxel_size[3];
    int64_t byte_count;
    int grid_index, grid_count;
    size_t feature_count;
    bool is_rebuildable;
} weft_volume_info;

typedef struct weft_volume_feature {
    const char *name, *type_name;
    int value_size;
} weft_volume_feature;

weft_status weft_volume_describe(const weft_volume* volume, weft_volume_info* info);
/* Returns NULL in `type` for an index grid, and for a type that kernels do not have. */
weft_status weft_volume_get_value_type(const weft_volume* volume, weft_type** type);
weft_status weft_volume_get_feature(const weft_volume* volume, size_t index, weft_volume_feature* feature,
                                    weft_array** bytes);

typedef enum weft_filter_mode { WEFT_FILTER_DEFAULT, WEFT_FILTER_CLOSEST, WEFT_FILTER_LINEAR } weft_filter_mode;
typedef enum weft_address_mode {
    WEFT_ADDRESS_CLAMP,
    WEFT_ADDRESS_WRAP,
    WEFT_ADDRESS_MIRROR,
    WEFT_ADDRESS_BORDER
} weft_address_mode;

typedef struct weft_texture_options {
    weft_filter_mode filter, mip_filter;
    weft_address_mode address_modes[3];
    bool has_texel_coordinates; /* Rather than coordinates from 0 to 1. */
    int max_mip_level;          /* -1 means all levels. */
} weft_texture_options;

weft_status weft_texture_create(const weft_array* texels, const weft_texture_options* options, weft_texture** texture);
/* The argument for a kernel, which is valid until `texture` is released. */
weft_status weft_texture_value(const weft_texture* texture, weft_value** value);
weft_status weft_texture_texels(const weft_texture* texture, int level, weft_array** texels);
uint64_t weft_texture_id(const weft_texture* texture);
/* The kernel type of the textures that have `rank` axes. */
weft_status weft_type_create_texture(int rank, weft_type** type);

/* Geometry; see geometry.h. A kernel takes an id as weft_int_argument(id). Groups and options may be NULL. */

typedef struct weft_bvh weft_bvh;
typedef struct weft_mesh weft_mesh;
typedef struct weft_hash_grid weft_hash_grid;

weft_status weft_bvh_create(const weft_array* lowers, const weft_array* uppers, const weft_array* groups,
                            weft_bvh** bvh);
uint64_t weft_bvh_id(const weft_bvh* bvh);
weft_status weft_bvh_refit(const weft_bvh* bvh);
weft_status weft_bvh_rebuild(const weft_bvh* bvh);

typedef struct weft_mesh_options {
    const weft_array* velocities;
    const weft_array* groups;
    bool support_winding_number;
} weft_mesh_options;

weft_status weft_mesh_create(const weft_array* points, const weft_array* indices, const weft_mesh_options* options,
                             weft_mesh** mesh);
weft_status weft_mesh_load(const char* device, const char* path, const weft_mesh_options* options, weft_mesh** mesh);
uint64_t weft_mesh_id(const weft_mesh* mesh);
weft_status weft_mesh_points(const weft_mesh* mesh, weft_array** points);
weft_status weft_mesh_indices(const weft_mesh* mesh, weft_array** indices);
weft_status weft_mesh_set_points(const weft_mesh* mesh, const weft_array* points);
weft_status weft_mesh_set_velocities(const weft_mesh* mesh, const weft_array* velocities);
weft_status weft_mesh_refit(const weft_mesh* mesh);
weft_status weft_mesh_rebuild(const weft_mesh* mesh);

/* `precision` is the scalar type of the points; NULL means float32. */
weft_status weft_hash_grid_create(const char* device, weft_shape dims, const weft_type* precision,
                                  weft_hash_grid** grid);
uint64_t weft_hash_grid_id(const weft_hash_grid* grid);
weft_status weft_hash_grid_build(const weft_hash_grid* grid, const weft_array* points, double cell_width,
                                 const weft_array* groups);
weft_status weft_hash_grid_reserve(const weft_hash_grid* grid, int64_t point_count);

/* Profiling; see profile.h. `table` and `chrome_trace` may each be NULL. */

weft_status weft_profile_start(weft_profile** profile);
weft_status weft_profile_stop(weft_profile* profile, const char** table, const char** chrome_trace);

typedef struct weft_profile_event {
    const char* kind; /* Such as "launch". */
    const char *name, *device;
    int host_thread;
    double start_ms, duration_ms;
} weft_profile_event;

/* The events of a profile that has been stopped. Returns false past the last. */
bool weft_profile_get_event(const weft_profile* profile, size_t index, weft_profile_event* event);

/* Gradients. They flow through the arrays that have them. */

weft_status weft_tape_create(weft_tape** tape);
/* Between these, this thread's launches go on the tape. */
weft_status weft_tape_begin(weft_tape* tape);
/* The same, except that the replays of a graph that captures the recording do not clear the tape first. */
weft_status weft_tape_begin_appending(weft_tape* tape);
void weft_tape_end(void);
/* From an array of one float or, if `loss` is NULL, from what the gradients now hold. */
weft_status weft_tape_backward(const weft_tape* tape, const weft_array* loss);
weft_status weft_tape_zero(const weft_tape* tape);
weft_status weft_tape_reset(const weft_tape* tape);
weft_status weft_tape_set_memory_budget(const weft_tape* tape, size_t bytes);
/* The rest are as in tape.h. Two lists of arrays have `count` entries each, which correspond. */
weft_status weft_tape_backward_from_seeds(const weft_tape* tape, weft_array* const* arrays,
                                          weft_array* const* gradients, size_t count);
weft_status weft_tape_record_adjoint(const weft_tape* tape, weft_work adjoint, void* context, weft_array* const* arrays,
                                     size_t count);
weft_status weft_tape_relinearize(const weft_tape* tape, weft_array* const* arrays, size_t count);
weft_status weft_tape_append(const weft_tape* tape, const weft_tape* other);
weft_status weft_tape_uses_array(const weft_tape* tape, const weft_array* array, bool* is_used);
weft_status weft_tape_replace_gradients(const weft_tape* tape, weft_array* const* arrays,
                                        weft_array* const* replacements, size_t count);
weft_status weft_tape_get_warnings(const weft_tape* tape, weft_diagnostics** warnings);
weft_status weft_tape_clear(const weft_tape* tape);
weft_status weft_tape_get_memory_use(const weft_tape* tape, size_t* saved_bytes, size_t* scratch_bytes);

typedef struct weft_gradient_check_options {
    int samples;
    double step, tolerance;
    unsigned seed;
    bool checks_forward_mode;
} weft_gradient_check_options;

typedef struct weft_gradient_comparison {
    size_t array;
    int64_t tried, element;
    int component;
    double gradient, difference;
    bool agrees, is_conclusive;
    enum { WEFT_COMPARED_GRADIENT, WEFT_COMPARED_TANGENT, WEFT_COMPARED_HESSIAN_VECTOR_PRODUCT } kind;
} weft_gradient_comparison;

/* Calls `report` for each comparison. Both callbacks receive `context`. */
weft_status weft_check_gradients(weft_work work, void (*report)(void* context, const weft_gradient_comparison*),
                                 void* context, weft_array* const* arrays, size_t count,
                                 const weft_gradient_check_options* options);

/* Forward mode; see tangents.h. For a Hessian-vector product, propagate while a tape records, and pass the tangent of
   the loss to weft_tape_backward. */

weft_status weft_tangents_create(int direction_count, weft_tangents** tangents);
weft_status weft_tangents_set(const weft_tangents* tangents, const weft_array* array, const weft_array* tangent,
                              int direction);
weft_status weft_tangents_get(const weft_tangents* tangents, const weft_array* array, int direction,
                              weft_array** tangent);
/* Calls `work`, whose launches and copies also compute tangents. */
weft_status weft_tangents_propagate(const weft_tangents* tangents, weft_work work, void* context);
/* Fills `products` with one new array for each of `arrays`. */
weft_status weft_compute_hessian_vector_product(weft_work work, void* context, const weft_array* loss,
                                                weft_array* const* arrays, weft_array* const* tangents, size_t count,
                                                weft_array** products);

/* Sessions, which run Warp programs and REPL input; see session.h. Options may be NULL. */

weft_status weft_session_create(const char* device, const weft_module_options* module_options,
                                const weft_launch_options* launch_options, weft_session** session);
weft_status weft_session_execute(const weft_session* session, const char* text);
/* `arguments` ends in NULL, and may be NULL. `exit_status` receives the argument of sys.exit, or 0. */
weft_status weft_session_run_script(const weft_session* session, const char* path, const char* const* arguments,
                                    int* exit_status);
weft_status weft_session_load(const weft_session* session, const char* path);
/* `omissions` receives a message for each variable that cannot be saved. */
weft_status weft_session_save(const weft_session* session, const char* path, weft_names** omissions);
weft_status weft_session_evaluate(const weft_session* session, const char* expression, weft_value** value);
weft_status weft_session_set_variable(const weft_session* session, const char* name, const weft_value* value);
/* Each name of `variables` is followed by its description. */
weft_status weft_session_describe_variables(const weft_session* session, weft_names** variables);
weft_status weft_session_get_kernel(const weft_session* session, const char* name, weft_kernel** kernel);
weft_status weft_session_get_source(const weft_session* session, weft_text** source);
weft_status weft_session_get_completions(const weft_session* session, const char* prefix, weft_names** completions);
weft_status weft_session_set_device(const weft_session* session, const char* device);
weft_status weft_session_get_launch_seconds(const weft_session* session, double* seconds);
/* The warnings since the last call of this function. */
weft_status weft_session_take_warnings(const weft_session* session, weft_diagnostics** warnings);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */
#endif
