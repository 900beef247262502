#include "frontend/interpreter/heap.h"

#include <llvm/ADT/DenseMap.h>

namespace weft::frontend {
namespace {

/// Deletes `object`, and limits the recursion, so that freeing a long linked list does not overflow the stack.
void delete_object(HeapObject* object) {
    constexpr int max_depth = 64;
    static thread_local int depth = 0;
    // A pointer, since a static session may be destroyed after the thread's own variables.
    static thread_local std::vector<HeapObject*>* deferred = nullptr;
    if (depth == max_depth) {
        if (!deferred) deferred = new std::vector<HeapObject*>;
        return deferred->push_back(object);
    }
    ++depth;
    delete object;
    if (depth == 1 && deferred) {
        while (!deferred->empty()) {
            HeapObject* next = deferred->back();
            deferred->pop_back();
            delete next;
        }
        delete std::exchange(deferred, nullptr);
    }
    --depth;
}

void clear_references(HeapObject& object) {
    object.visit_references([](Object& reference) { reference = {}; });
}

}  // namespace

void Heap::adopt(HeapObject* object, bool is_container) {
    std::shared_ptr<HeapObject> owner(object, delete_object);
    if (is_container) {
        containers_.emplace_back(owner);
        pressure_ += container_pressure;
    }
    temporaries_.push_back(std::move(owner));
}

Object Heap::make_string(std::string_view text) {
    auto storage = std::make_shared<const std::string>(text);
    Object string = std::string_view(*storage);
    string.owner = std::move(storage);
    return retain(std::move(string));
}

void Heap::release_temporaries(size_t kept_count) {
    temporaries_.resize(kept_count);
    if (pressure_ > pressure_limit_) collect_cycles();
}

/// A container is reachable if it has more references than other containers account for, or if such a one leads to it.
void Heap::collect_cycles() {
    std::vector<std::shared_ptr<HeapObject>> live;
    llvm::DenseMap<const HeapObject*, long> external_counts;
    std::erase_if(containers_, [&](const std::weak_ptr<HeapObject>& container) {
        std::shared_ptr<HeapObject> object = container.lock();
        if (!object) return true;
        external_counts[object.get()] = object.use_count() - 1;
        live.push_back(std::move(object));
        return false;
    });
    size_t reference_count = 0;
    for (const auto& object : live) {
        object->visit_references([&](Object& reference) {
            ++reference_count;
            const auto found =
                reference.owner ? external_counts.find(reference.as<HeapObject>()) : external_counts.end();
            if (found != external_counts.end()) --found->second;
        });
    }
    std::vector<HeapObject*> reachable;
    for (const auto& object : live) {
        if (external_counts[object.get()] > 0) reachable.push_back(object.get());
    }
    for (size_t index = 0; index < reachable.size(); ++index) {  // NOLINT(modernize-loop-convert): the list grows.
        reachable[index]->visit_references([&](Object& reference) {
            const auto found = external_counts.find(reference.as<HeapObject>());
            if (found == external_counts.end() || found->second > 0) return;
            found->second = 1;
            reachable.push_back(reference.as<HeapObject>());
        });
    }
    for (const auto& object : live) {
        if (external_counts[object.get()] <= 0) clear_references(*object);
    }
    pressure_ = 0;
    pressure_limit_ = min_pressure_limit + container_pressure * (reachable.size() + reference_count / 8);
}

void Heap::clear() {
    for (const std::weak_ptr<HeapObject>& container : std::exchange(containers_, {})) {
        if (const std::shared_ptr<HeapObject> object = container.lock()) clear_references(*object);
    }
    temporaries_.clear();
    permanent_.clear();
}

}  // namespace weft::frontend
