#pragma once

#include <algorithm>
#include <list>
#include <memory>

#include "ir/launch/specialization.h"
#include "runtime/core/fork.h"

namespace weft::runtime {

/// The versions of one specialization's code, which differ in what they assume about the sizes of a launch.
template <class Code>
class SizeVariants {
public:
    /// Returns the first version that `accepts`, or adds `compile(is_generic, previous)`, a `std::shared_ptr<Code>`,
    /// where `previous` points to the last version or is null. A kernel whose sizes keep changing would compile
    /// forever, so after `max_count` versions `is_generic` asks for code that assumes nothing, which `accepts` must
    /// then accept.
    template <class Accepts, class Compile>
    const std::shared_ptr<Code>& get(size_t max_count, Accepts accepts, Compile compile) {
        const std::scoped_lock lock(mutex_);
        for (const std::shared_ptr<Code>& code : versions_) {
            if (accepts(*code)) return code;
        }
        return versions_.emplace_back(
            compile(versions_.size() >= max_count, versions_.empty() ? nullptr : versions_.back().get()));
    }

private:
    Mutex mutex_;
    std::list<std::shared_ptr<Code>> versions_;
};

/// One kernel's entry for each specialization that its launches have needed. Thread-safe.
template <class Entry>
class SpecializationCache {
public:
    /// `create` returns a `std::unique_ptr<Entry>`, and is called once for each specialization. The result stays valid.
    template <class Create>
    Entry& get(const ir::Specialization& specialization, Create create) {
        const std::scoped_lock lock(mutex_);
        auto found = std::ranges::find_if(entries_, [&](const auto& entry) { return entry.first == specialization; });
        if (found == entries_.end()) found = entries_.emplace(entries_.begin(), specialization, create());
        entries_.splice(entries_.begin(), entries_, found);
        return *found->second;
    }

    bool contains(const ir::Specialization& specialization) {
        const std::scoped_lock lock(mutex_);
        return std::ranges::any_of(entries_, [&](const auto& entry) { return entry.first == specialization; });
    }

private:
    Mutex mutex_;
    /// The most recently used first.
    std::list<std::pair<ir::Specialization, std::unique_ptr<Entry>>> entries_;
};

}  // namespace weft::runtime
