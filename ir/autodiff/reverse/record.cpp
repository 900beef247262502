#include "ir/autodiff/reverse/record.h"

#include "ir/autodiff/reverse/loop_stack.h"
#include "ir/autodiff/reverse/race_checks.h"
#include "ir/passes/build_ssa.h"
#include "ir/passes/remove_dead_code.h"

namespace weft::ir::autodiff {
namespace {

using enum Opcode;

class ForwardWriter : public SliceCloner {
public:
    ForwardWriter(const Analysis& of, Builder& into, const Request& request)
        : SliceCloner(of, into), request(request), race_check_bytes_(race_check_bytes(of)) {}

    void run(ValueList params) {
        bind(source.body.params, params);
        write_ops(source.body);
    }

protected:
    void write(const Op& op) override {
        if (!slice && needs_race_check(analysis, op)) {
            const WorkspaceTerms workspace(b.function().body.params);
            const auto [first_in_row, place] = workspace.thread(b, request.grid_rank);
            emit_race_check(b, workspace, source, op, map(op.operands[0]), b.add(first_in_row, place),
                            race_check_bytes_);
        }
        SliceCloner::write(op);
    }

    const Request& request;

private:
    uint32_t race_check_bytes_;
};

/// Tracks the loop stack's position in pre-SSA variables.
class Recorder : public ForwardWriter {
public:
    Recorder(const Analysis& of, Builder& into, const Request& asked, const CheckpointPlan& plan,
             const BackwardSlice* only)
        : ForwardWriter(of, into, asked), plan_(plan), frames_(into, of, plan, asked), used_(b.variable(Scalar::I64)) {
        slice = only;
    }

    void report_stack_usage() {
        if (plan_.get_max_loop_frame_bytes() == 0 || request.layout == LoopStackLayout::Pool) return;
        const Value used = b.get(used_);
        update(AtomicOp::Max, frames_.workspace.max_thread_bytes, used);
        update(AtomicOp::Add, frames_.workspace.total, used);
    }

private:
    struct Progress {
        Value start;
        Variable latest;
    };

    Value update(AtomicOp op, const TypedValue& counter, Value amount) {
        return b.atomic(op, counter.scalars[0], counter.type.element().scalars(), amount)[0];
    }

    void write(const Op& op) override {
        const Frame* frame = plan_.frame(&op);
        if (frame) progress_[&op] = {b.get(used_), b.variable(Scalar::I32)};
        ForwardWriter::write(op);
        if (frame && frame->anchor) {
            const Progress progress = progress_.lookup(&op);
            const Value handle = frame->link ? b.get(progress.latest) : b.convert(progress.start, Scalar::I32);
            frames_.write(frames_.parent(op), *frame->anchor, handle);
        }
        save(op.results);
    }

    void save(ValueList values) {
        for (const Values& run : frames_.find_saved_runs(values)) frames_.write(run, map(run));
    }

    void begin_iteration(const Op& loop, Value iteration) override {
        const Frame* frame = plan_.frame(&loop);
        if (!frame) return;
        const Progress progress = progress_.lookup(&loop);
        const Value bytes = b.integer(Scalar::I64, frame->bytes);
        Value start, size = bytes;
        if (request.layout == LoopStackLayout::Pool) {
            const Value unit = b.integer(Scalar::I64, pool_unit);
            start = b.div(update(AtomicOp::Add, frames_.workspace.total, bytes), unit);
            size = b.div(bytes, unit);
        } else {
            // Where it can be, this is a function of the iteration, which is the same in every lane.
            const Value steps = b.convert(b.convert(iteration, Scalar::U32), Scalar::I64);
            start = frame->link ? b.get(used_) : b.add(progress.start, b.mul(steps, bytes));
            b.set(used_, b.add(start, bytes));
        }
        const Value max_start = b.sub(b.convert(frames_.workspace.frames.scalars[1], Scalar::I64), size);
        const Value handle = b.convert(b.min(start, max_start), Scalar::I32);
        frames_.enter(loop, handle);
        if (frame->link) {
            frames_.write(&loop, *frame->link, b.get(progress.latest));
            b.set(progress.latest, handle);
        }
        save(loop.regions[0].params);
    }

    const CheckpointPlan& plan_;
    LoopStack frames_;
    /// The bytes of frames that the thread has taken.
    Variable used_;
    llvm::DenseMap<const Op*, Progress> progress_;
};

}  // namespace

Function write_forward(const Analysis& analysis, const Request& request) {
    Function fn = rebuild(analysis.fn, [&](Builder& b, ValueList params) {
        ForwardWriter(analysis, b, request).run(params);
        return Values{};
    });
    remove_dead_code(fn);
    return fn;
}

Function write_recording(const Analysis& analysis, const Request& request, const CheckpointPlan& plan,
                         const BackwardSlice* slice) {
    Function fn = build_ssa(rebuild(analysis.fn, [&](Builder& b, ValueList params) {
        Recorder recorder(analysis, b, request, plan, slice);
        recorder.run(params);
        recorder.report_stack_usage();
        return Values{};
    }));
    if (slice) fn.info.name += "_recorder";
    remove_dead_code(fn);
    return fn;
}

}  // namespace weft::ir::autodiff
