#pragma once

#include "weft/value.h"

namespace weft {

class Device;

/// Python's `start:stop:step`.
struct Slice {
    std::optional<int64_t> start, stop;
    int64_t step = 1;
};

/// Elements in a device's memory; a `Device` allocates them. Copies and views share the elements.
class WEFT_API Array : public Handle<const runtime::ArrayState> {
public:
    using Handle::Handle;

    /// An `indexedarray`, or an `indexedfabricarray` if `base` is fabric. Each axis, from the first, may have a
    /// contiguous int32 array of indices along that axis.
    static Array indexed(const Array& base, const std::vector<std::optional<Array>>& indices);
    /// A `fabricarray`, whose first axis runs through the buckets in order. They may be empty.
    static Array fabric(const std::vector<Array>& buckets);

    Device device() const;
    /// The array's type, such as `array2d[vec3f]`, and its elements'.
    Type type() const;
    Type element() const;
    /// The shape that a kernel sees: an indexed axis has as many elements as it has indices.
    Shape shape() const;
    int64_t size() const { return shape().size(); }
    /// The array that an indexed array refers to. Any other array returns itself.
    Array base() const;
    /// What `Device::array_of` was given, if the elements hold arrays; for a fabric array, that of each bucket.
    std::vector<Value> members() const;

    /// For a strided array: the device's address of the first element, and the strides in bytes.
    void* data() const;
    std::span<const int32_t> strides() const;
    /// Whether the array is strided and row-major, with no gaps.
    bool is_contiguous() const;

    /// Views of a strided array and its gradients. `at` drops an axis; `reshaped` needs a contiguous array.
    Array slice(int axis, const Slice& range) const;
    Array at(int axis, int64_t index) const;
    Array reshaped(const Shape& shape) const;
    Array transposed(int axis = 0, int other_axis = 1) const;

    bool has_grad() const;
    /// An array of the same kind and shape.
    Array grad() const;
    /// A view of the same elements, with zeroed gradients if the array had none.
    Array with_grad() const;
    /// A view of the same elements with `grad` as its gradient, which must have the same shape and strides.
    Array with_grad(const Array& grad) const;

    void zero() const;
    void fill(const Argument& element) const;
    /// From an array of any kind on any device, with the same shape and element type.
    void copy_from(const Array& source) const;
    /// A contiguous copy. It has no gradients, unless this array has and a tape is recording.
    Array clone() const;
    Array to(const Device& device) const;

    /// The elements in row-major order, once the device has finished with them. If `T` is made of scalars, the
    /// components of numeric elements follow one another and are converted; any other `T` must be laid out as an
    /// element is.
    template <class T>
    std::vector<T> to_vector() const {
        if constexpr (std::same_as<T, bool>) {
            const std::vector<uint8_t> flags = to_vector<uint8_t>();
            return {flags.begin(), flags.end()};
        } else {
            std::vector<T> items(count_as(host_type<T>));
            read(host_type<T>, items.data(), items.size());
            return items;
        }
    }
    /// The reverse of `to_vector`.
    template <class T>
    void assign(const std::vector<T>& items) const {
        if constexpr (std::same_as<T, bool>) {
            assign(std::vector<uint8_t>(items.begin(), items.end()));
        } else {
            write(host_type<T>, items.data(), items.size());
        }
    }

    /// Untyped forms of `to_vector` and `assign`. The buffer `items` must have capacity for `count_as(host)` items.
    size_t count_as(HostType host) const;
    void read(HostType host, void* items, size_t count) const;
    void write(HostType host, const void* items, size_t count) const;
};

/// As NumPy prints it, leaving out the middle of an array of more than 1000 numbers.
WEFT_API std::string to_string(const Array& array);

}  // namespace weft
