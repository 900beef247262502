#include "runtime/kernel/object_access.h"

#include <cstring>

#include "ir/analysis/alias.h"
#include "ir/core/rewriter.h"
#include "ir/passes/inline_calls.h"
#include "runtime/array/object_table.h"

namespace weft::runtime {
namespace {

bool is_object_table(const ir::Op& op) { return op.code == ir::Opcode::ObjectTable; }

/// Inlining shows which pointers come from the object table.
ir::Function inline_object_accesses(const ir::Kernel& kernel) {
    return ir::inline_calls(*kernel.entry, [](const ir::Function& callee) {
        return callee.info.native || (!any_op(callee.body, is_object_table) &&
                                      !llvm::is_contained(callee.types(callee.body.params), ir::Scalar::Ptr));
    });
}

bool has_object_writes(const ir::Function& fn) {
    const ir::Specialization nothing;
    const ir::AliasAnalysis aliases(fn, nothing);
    bool writes = false;
    walk(fn.body, [&](const ir::Op& op) {
        aliases.for_each_access(op, [&](ir::UnderlyingObject object, bool is_write) {
            writes |= is_write && (object.space == ir::AddressSpace::ObjectData || !object.base ||
                                   fn.defined_by(object.base, ir::Opcode::ObjectTable));
        });
    });
    return writes;
}

class AliasDispatcher : public Executable {
public:
    AliasDispatcher(Device& device, const ir::Kernel& kernel, const CodeOptions& options)
        : disjoint_(device.load(set_object_aliasing(kernel, false), options)),
          aliasing_(device.load(set_object_aliasing(kernel, true), options)) {
        const ir::Function inlined = inline_object_accesses(kernel);
        const bool conflicts_with_reads = has_object_writes(inlined);
        const std::vector<bool> is_written = ir::find_written_arrays(inlined);
        for (const auto& [n, array] : llvm::enumerate(ir::get_array_arguments(inlined))) {
            if (!is_fabric(array.type.array_kind()) && (conflicts_with_reads || is_written[n]))
                arrays_.push_back(array);
        }
    }

    void prepare() override { disjoint_->prepare(); }
    void prepare(const Dispatch& dispatch) override { select_executable(dispatch).prepare(dispatch); }

    std::shared_ptr<const void> select_code(const Dispatch& dispatch) override {
        const uint64_t version = object_arrays_version;
        Executable& executable = select_executable(dispatch);
        return std::make_shared<const Selection>(executable, executable.select_code(dispatch), version);
    }

    void run(const Dispatch& dispatch) override {
        const auto* selection = static_cast<const Selection*>(dispatch.selected_code);
        if (!selection) return select_executable(dispatch).run(dispatch);
        Executable* executable = &selection->executable;
        if (const uint64_t version = object_arrays_version; version != selection->checked_version) {
            executable = &select_executable(dispatch);
            if (executable == &selection->executable) selection->checked_version = version;
        }
        Dispatch selected = dispatch;
        selected.selected_code = executable == &selection->executable ? selection->code.get() : nullptr;
        executable->run(selected);
    }

private:
    struct Selection {
        Executable& executable;
        std::shared_ptr<const void> code;
        /// The last `object_arrays_version` for which `executable` was found to be the right one.
        mutable std::atomic<uint64_t> checked_version;
    };

    Executable& select_executable(const Dispatch& dispatch) const {
        const bool may_alias = std::ranges::any_of(arrays_, [&](const ir::ArrayArgument& array) {
            ir::ArrayDescriptor descriptor{};
            std::memcpy(&descriptor, &dispatch.arguments[array.offset], sizeof descriptor);
            return overlaps_object_arrays(dispatch.stream.device, ir::get_byte_range(descriptor, array.type));
        });
        return may_alias ? *aliasing_ : *disjoint_;
    }

    std::shared_ptr<Executable> disjoint_, aliasing_;
    /// The arguments that must not overlap an object's arrays for `disjoint_` to run.
    std::vector<ir::ArrayArgument> arrays_;
};

}  // namespace

bool uses_objects(const ir::Kernel& kernel) { return any_op(kernel.entry->body, is_object_table); }

bool writes_objects(const ir::Kernel& kernel) {
    return uses_objects(kernel) && has_object_writes(inline_object_accesses(kernel));
}

ir::Kernel set_object_aliasing(ir::Kernel kernel, bool may_alias) {
    if (!uses_objects(kernel)) return kernel;
    kernel.entry = ir::transform_all(kernel.entry, [&](const ir::Function& fn) {
        ir::Function copy = ir::rewrite_with<ir::Rewriter>(fn);
        walk_mutable(copy.body, [&](ir::Op& op) {
            if (is_object_table(op)) op.immediate = may_alias;
        });
        return copy;
    });
    return kernel;
}

std::shared_ptr<Executable> load_kernel(Device& device, const ir::Kernel& kernel, const CodeOptions& options) {
    if (!uses_objects(kernel)) return device.load(kernel, options);
    allocate_object_table(device);
    return std::make_shared<AliasDispatcher>(device, kernel, options);
}

}  // namespace weft::runtime
