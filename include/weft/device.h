#pragma once

#include "weft/array.h"

namespace weft {

/// Whether a new array comes with zeroed gradients.
enum class Gradients : bool { None, Required };
inline constexpr Gradients requires_grad = Gradients::Required;

/// Memory that the host already has on a device.
struct Memory {
    void* data;
    Type element;
    Shape shape;
    std::vector<int64_t> strides;  ///< In bytes, and of any sign. None means row-major.
    std::shared_ptr<void> owner;   ///< If set, kept for as long as any array uses the memory.
};

/// Where arrays live and kernels run.
class WEFT_API Device : public Handle<runtime::Device> {
public:
    using Handle::Handle;
    /// `cpu`, `cuda` or `cuda:N`. Throws `DeviceError`, saying what is missing, if it is not there.
    explicit Device(std::string_view name = "cpu");

    const std::string& name() const;
    bool is_cpu() const { return name() == "cpu"; }
    bool operator==(const Device& other) const { return &state() == &other.state(); }

    Array zeros(const Type& element, const Shape& shape, Gradients gradients = {}) const;
    template <class T>
    Array zeros(const Shape& shape, Gradients gradients = {}) const {
        return zeros(type_of<T>(), shape, gradients);
    }

    /// A copy of the host's items, as `Array::assign` takes them.
    template <class T>
    Array array(const Type& element, const Shape& shape, const std::vector<T>& items, Gradients gradients = {}) const {
        Array made = zeros(element, shape, gradients);
        made.assign(items);
        return made;
    }
    /// Each item is one element.
    template <class T>
    Array array(const Type& element, const std::vector<T>& items, Gradients gradients = {}) const {
        return array(element, items.size(), items, gradients);
    }
    template <class T>
    Array array(const std::vector<T>& items, Gradients gradients = {}) const {
        return array(type_of<T>(), items.size(), items, gradients);
    }
    /// An array of values, which may be arrays or structs that hold arrays. It keeps those alive.
    Array array_of(const Type& element, const std::vector<Value>& values) const;

    /// An array over the host's own memory, with no copy.
    Array wrap(const Memory& memory) const;
    template <class T>
    Array wrap(T* data, const Shape& shape) const {
        return wrap({data, type_of<T>(), shape});
    }
    /// Throws `ArgumentError` unless `T` is laid out as `element` is.
    template <class T>
    Array wrap(const Type& element, T* data, const Shape& shape) const {
        require_same_layout(element, host_type<T>);
        return wrap({data, element, shape});
    }

    /// Waits for the current stream. Throws `KernelFault` if a launch on it faulted since the last time.
    void synchronize() const;
};

/// The CPU, then each GPU that can be used.
WEFT_API std::vector<Device> available_devices();

/// A queue of launches and copies on one device. The CPU does all work before the call that asks for it returns.
class WEFT_API Stream : public Handle<runtime::Stream> {
public:
    using Handle::Handle;
    explicit Stream(const Device& device);
    /// The host's own `CUstream`, which it goes on owning.
    Stream(const Device& device, void* native);

    void* native() const;
    /// Holds later work back until what is now queued on `other` is done.
    void wait(const Stream& other) const;
    void synchronize() const;
};

/// While it lives, this thread's work on the stream's device goes to that stream.
class WEFT_API StreamScope {
public:
    explicit StreamScope(Stream stream);
    ~StreamScope();
    StreamScope(const StreamScope&) = delete;
    StreamScope& operator=(const StreamScope&) = delete;

private:
    Stream stream_;
};

}  // namespace weft
