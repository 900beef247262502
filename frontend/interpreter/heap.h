#pragma once

#include "frontend/interpreter/object.h"

namespace weft::frontend {

/// The memory of a running program. Objects are reference-counted, and cycles among containers are collected from time
/// to time. A new object also lives until the innermost `Scope` ends, so the interpreter may hold plain pointers to it.
class Heap {
public:
    /// Releases the temporaries that were created during its lifetime.
    class Scope {
    public:
        explicit Scope(Heap& heap) : heap_(heap), count_(heap.temporaries_.size()) {}
        ~Scope() {
            if (heap_.temporaries_.size() > count_) heap_.release_temporaries(count_);
        }
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;

    private:
        Heap& heap_;
        size_t count_;
    };

    Heap() = default;
    ~Heap() { clear(); }
    Heap(const Heap&) = delete;
    Heap& operator=(const Heap&) = delete;

    /// Takes ownership of `object`. `is_container` tells whether it overrides `visit_references`.
    void adopt(HeapObject* object, bool is_container);
    Object make_string(std::string_view text);
    /// Keeps `object` alive until the innermost `Scope` ends.
    Object retain(Object object) {
        if (object.owner) temporaries_.push_back(object.owner);
        return object;
    }
    /// Keeps `object` alive as long as the heap.
    void keep(const Object& object) {
        if (object.owner) permanent_.push_back(object.owner);
    }
    template <std::derived_from<HeapObject> T>
    T& keep(T& object) {
        keep(Object(object));
        return object;
    }

    /// Notes an allocation of `bytes` that an object owns, so that large garbage is collected sooner.
    void add_pressure(size_t bytes) { pressure_ += bytes; }
    void collect_cycles();
    /// Releases everything, including cycles.
    void clear();

private:
    /// Allocating a container counts as this many bytes.
    static constexpr size_t container_pressure = 4096;
    static constexpr size_t min_pressure_limit = size_t{64} << 20;

    void release_temporaries(size_t kept_count);

    std::vector<std::shared_ptr<const void>> temporaries_, permanent_;
    std::vector<std::weak_ptr<HeapObject>> containers_;
    size_t pressure_ = 0, pressure_limit_ = min_pressure_limit;
};

}  // namespace weft::frontend
