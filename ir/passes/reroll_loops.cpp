#include "ir/passes/reroll_loops.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/Sequence.h>

#include "ir/analysis/packs.h"
#include "ir/core/matrix_product.h"
#include "ir/core/op_views.h"
#include "ir/core/rewriter.h"
#include "ir/core/typed_value.h"
#include "ir/passes/color_stack_slots.h"
#include "ir/passes/remove_dead_code.h"

namespace weft::ir {
namespace {

using enum Opcode;

/// The scalars that one iteration moves. Back ends access consecutive scalars together.
constexpr int unroll_factor = 4;
/// The independent sums in the inner loop of a product, which hide the latency of additions.
constexpr int accumulator_count = 8;

/// Copies all scalar code too. Dead code elimination then removes what only the replaced ops used.
class Reroller : public Rewriter {
public:
    Reroller(const Function& from, Builder& into, const PackAnalysis& packs, bool has_fma, std::vector<Op*>& allocas)
        : Rewriter(from, into), packs_(packs), has_fma_(has_fma), allocas_(allocas) {}

    Values run(ValueList params) {
        bind(source.body.params, params);
        fill_buffers(0);
        rewrite_ops(source.body);
        return map(source.body.yields);
    }

private:
    /// `count` consecutive scalars from the i32 index `first` on, which is a multiple of the chunk size.
    struct Chunk {
        Value first;
        int count;
    };
    using ChunkValues = llvm::DenseMap<const Pack*, Values>;

    void rewrite_ops(const Region& region) {
        for (const Op* op : region.ops) {
            if (op->location) b.location = op->location;
            rewrite(*op);
        }
    }

    void rewrite(const Op& op) override {
        if (op.code == MatrixProduct) {
            rewrite_product(op);
        } else if (op.code == If) {
            rewrite_branch(op);
        } else if (op.code == Loop) {
            rewrite_loop(op);
        } else if (packs_.accesses.contains(&op)) {
            rewrite_access(op);
        } else {
            copy(op);
        }
        if (!op.results.empty()) fill_buffers(packs_.get_definition_point(op.result()));
    }

    // Buffers.

    Value allocate(const Pack& pack) {
        const auto bytes = static_cast<uint32_t>(pack.values.size() * size_of(pack.type));
        allocas_.push_back(b.function().add_op(
            {.code = Alloca, .flags = OpFlag::Uninitialized, .immediate = bytes, .location = b.location}, Scalar::Ptr));
        return allocas_.back()->result();
    }

    static PackLayout get_dense_layout(const Pack& pack) {
        return {0, static_cast<int>(pack.values.size()), 0, size_of(pack.type)};
    }

    /// Runs `body` for each chunk of `size` scalars of `total`, and then for the remainder.
    void emit_chunks(int total, int size, llvm::function_ref<void(Chunk)> body) {
        if (total / size == 1) body({b.i32(0), size});
        if (total / size > 1) {
            b.loop(b.i32(total / size), {}, [&](Value iteration, ValueList) {
                body({b.mul(iteration, b.i32(size)), size});
                return Values{b.boolean(true)};
            });
        }
        if (total % size != 0) body({b.i32(total - total % size), total % size});
    }

    /// Loads `count` scalars of one row of `layout`.
    Values load_row(Value base, const PackLayout& layout, Scalar type, Value row, Value column, int count) {
        // A load's offsets are distinct and ascending.
        if (count > 1 && layout.column_stride <= 0) {
            return Values(llvm::map_range(llvm::seq(count), [&](int n) {
                return load_row(base, layout, type, row, b.add(column, b.i32(n)), 1)[0];
            }));
        }
        const Value start = b.element(offset_address(b, base, layout.offset), row, b.i32(layout.row_stride));
        return b.load(b.element(start, column, b.i32(layout.column_stride)),
                      make_strided_fields(type, count, layout.column_stride));
    }

    Values load_chunk(Value base, const PackLayout& layout, const Pack& pack, Chunk chunk) {
        if (std::cmp_equal(layout.column_count, pack.values.size()))
            return load_row(base, layout, pack.type, b.i32(0), chunk.first, chunk.count);
        const int count = layout.column_count % unroll_factor == 0 ? chunk.count : 1;
        Values values;
        for (int n = 0; n < chunk.count; n += count) {
            const Value index = b.convert(b.add(chunk.first, b.i32(n)), Scalar::U32);
            const Value column_count = b.integer(Scalar::U32, layout.column_count);
            values.append(load_row(base, layout, pack.type, b.convert(b.div(index, column_count), Scalar::I32),
                                   b.convert(b.rem(index, column_count), Scalar::I32), count));
        }
        return values;
    }

    Values compute_chunk(const Pack& pack, Chunk chunk, ChunkValues& computed) {
        if (const auto found = computed.find(&pack); found != computed.end()) return found->second;
        const Op* op = source.definition(pack.first);
        Values values;
        if (pack.kind == Pack::Kind::Broadcast) {
            values.assign(chunk.count, map(pack.first));
        } else if (const Value buffer = buffers_.lookup(&pack)) {
            values = load_chunk(buffer, get_dense_layout(pack), pack, chunk);
        } else if (pack.kind != Pack::Kind::Arithmetic) {
            const Value base = pack.kind == Pack::Kind::View ? buffers_.at(pack.operands[0]) : map(op->operands[0]);
            values = load_chunk(base, pack.layout, pack, chunk);
        } else {
            llvm::SmallVector<Values, 3> columns;
            for (const Pack* operand : pack.operands) columns.push_back(compute_chunk(*operand, chunk, computed));
            for (int n = 0; n < chunk.count; ++n) {
                const Values operands(llvm::map_range(columns, [&](ValueList column) { return column[n]; }));
                values.push_back(b.emit({.code = op->code, .operands = operands}, pack.type)[0]);
            }
        }
        return computed[&pack] = values;
    }

    /// Writes the scalars of `pack` at `address`, by a store or by the same atomic as `access`.
    void write_pack(const Pack& pack, Value address, const Op& access = {.code = Store}) {
        const int size = size_of(pack.type);
        emit_chunks(static_cast<int>(pack.values.size()), unroll_factor, [&](Chunk chunk) {
            ChunkValues computed;
            Op write{.code = access.code, .atomic = access.atomic, .mode = access.mode};
            write.operands = compute_chunk(pack, chunk, computed);
            write.operands.insert(write.operands.begin(), b.element(address, chunk.first, b.i32(size)));
            for (int n = 0; n < chunk.count; ++n) write.offsets.push_back(n * size);
            b.emit(std::move(write), std::vector(access.code == Atomic ? chunk.count : 0, pack.type));
        });
    }

    void fill_buffers(uint32_t point) {
        for (const Pack* pack : packs_.fills.lookup(point)) {
            const Value buffer = allocate(*pack);
            if (pack->kind != Pack::Kind::Insertion) {
                write_pack(*pack, buffer);
            } else {
                if (!pack->operands.empty()) write_pack(*pack->operands[0], buffer);
                llvm::SmallVector<ScalarField> fields;
                Values values;
                for (const auto [index, value] : llvm::enumerate(pack->values)) {
                    if (!pack->is_inserted(index)) continue;
                    fields.push_back({pack->type, static_cast<uint32_t>(index * size_of(pack->type))});
                    values.push_back(map(value));
                }
                b.store(buffer, fields, values);
            }
            buffers_[pack] = buffer;
        }
    }

    /// Loads the whole buffer of `pack`, for the ops that use single scalars.
    Values load_scalars(const Pack& pack) {
        return b.load(buffers_.at(&pack), make_strided_fields(pack.type, pack.values.size(), size_of(pack.type)));
    }

    // Ops.

    void rewrite_access(const Op& op) {
        Op rest = remap_operands(op);
        for (const PackedAccess& access : llvm::reverse(packs_.accesses.at(&op))) {
            const auto first = static_cast<ptrdiff_t>(access.first_index),
                       end = first + std::ssize(access.values->values);
            write_pack(*access.values, offset_address(b, rest.operands[0], static_cast<int>(op.offsets[first])), op);
            rest.operands.erase(rest.operands.begin() + 1 + first, rest.operands.begin() + 1 + end);
            rest.offsets.erase(rest.offsets.begin() + first, rest.offsets.begin() + end);
        }
        const auto types = b.function().types(ValueList(rest.operands).drop_front());
        if (!types.empty()) b.emit(std::move(rest), op.code == Atomic ? types : llvm::ArrayRef<Scalar>());
    }

    /// Returns a function that loads consecutive scalars of a row of `pack`, a matrix with `column_count` columns.
    auto make_row_loader(const Pack& pack, size_t column_count) {
        PackLayout layout = pack.has_buffer ? get_dense_layout(pack) : pack.layout;
        if (std::cmp_equal(layout.column_count, pack.values.size()))
            layout.row_stride = layout.column_stride * static_cast<int>(column_count);
        const Value base = buffers_.at(pack.has_buffer ? &pack : pack.operands[0]);
        return [=, this, type = pack.type](Value row, Chunk columns) {
            return load_row(base, layout, type, row, columns.first, columns.count);
        };
    }

    void rewrite_product(const Op& op) {
        const MatrixProductOp product{op};
        const auto [left, right, result] = packs_.products.at(&op);
        const auto load_left = make_row_loader(*left, product.get_depth());
        const auto load_right = make_row_loader(*right, product.get_column_count());
        const Value buffer = buffers_[result] = allocate(*result), zero = b.zero(result->type);
        const int size = size_of(result->type), column_count = static_cast<int>(product.get_column_count());

        const auto emit_block = [&](Chunk rows, Chunk columns) {
            const auto add_terms = [&](Value term, ValueList sums) {
                const Values factors = load_right(term, columns);
                Values next;
                for (int row = 0; row < rows.count; ++row) {
                    const Value x = load_left(b.add(rows.first, b.i32(row)), {term, 1})[0];
                    for (Value y : factors) {
                        if (op.has(OpFlag::SkipsZeros)) y = b.select(b.eq(x, zero), zero, y);
                        next.push_back(sums.empty()                        ? b.mul(x, y)
                                       : has_fma_ && op.has(OpFlag::Fused) ? b.apply(Fma, {x, y, sums[next.size()]})
                                                                           : b.add(sums[next.size()], b.mul(x, y)));
                    }
                }
                return next;
            };
            const Values first_terms = add_terms(b.i32(0), {});
            const Value remaining_count = b.i32(static_cast<int>(product.get_depth()) - 1);
            const Values sums = b.loop(remaining_count, first_terms, [&](Value iteration, ValueList carried) {
                Values yields{b.boolean(true)};
                yields.append(add_terms(b.add(iteration, b.i32(1)), carried));
                return yields;
            });
            for (int row = 0; row < rows.count; ++row) {
                const Value start = b.element(buffer, b.add(rows.first, b.i32(row)), b.i32(column_count * size));
                b.store(b.element(start, columns.first, b.i32(size)),
                        make_strided_fields(result->type, columns.count, size),
                        ValueList(sums).slice(static_cast<size_t>(row) * columns.count, columns.count));
            }
        };
        const int block_width = std::min(column_count, unroll_factor);
        emit_chunks(static_cast<int>(product.get_row_count()), accumulator_count / block_width, [&](Chunk rows) {
            emit_chunks(column_count, block_width, [&](Chunk columns) { emit_block(rows, columns); });
        });
        bind(op.results, load_scalars(*result));
    }

    /// Allocates the buffers for the results of a branch or loop.
    llvm::ArrayRef<BufferedResults> allocate_results(const Op& op) {
        const auto found = packs_.buffered_results.find(&op);
        if (found == packs_.buffered_results.end()) return {};
        for (const BufferedResults& buffered : found->second) buffers_[buffered.result] = allocate(*buffered.result);
        return found->second;
    }

    /// Binds `olds`, which correspond to the results of a branch or loop, to `values` or to loads from their buffers.
    void bind_results(ValueList olds, ValueList values, llvm::ArrayRef<BufferedResults> all_buffered) {
        bind(olds, values);
        for (const BufferedResults& buffered : all_buffered) {
            for (const auto [index, value] : llvm::zip_equal(buffered.indices, load_scalars(*buffered.result))) {
                if (index >= 0) bind(olds[index], value);
            }
        }
    }

    void rewrite_branch(const Op& op) {
        const llvm::ArrayRef<BufferedResults> all_buffered = allocate_results(op);
        const auto rewrite_arm = [&](size_t side) {
            rewrite_ops(op.regions[side]);
            for (const BufferedResults& buffered : all_buffered)
                write_pack(*buffered.sources[side], buffers_.at(buffered.result));
            return map(op.regions[side].yields);
        };
        const Values results =
            b.if_else(map(op.operands[0]), [&] { return rewrite_arm(0); }, [&] { return rewrite_arm(1); });
        bind_results(op.results, results, all_buffered);
    }

    void rewrite_loop(const Op& op) {
        const LoopOp loop{op};
        const llvm::ArrayRef<BufferedResults> all_buffered = allocate_results(op);
        for (const BufferedResults& buffered : all_buffered)
            write_pack(*buffered.sources[0], buffers_.at(buffered.result));
        const auto rewrite_body = [&](Value iteration, ValueList carried) {
            bind(loop.get_iteration(), iteration);
            bind_results(loop.get_carried_values(), carried, all_buffered);
            fill_buffers(packs_.get_definition_point(loop.get_iteration()));
            rewrite_ops(loop.get_body());
            write_next_values(all_buffered);
            return map(loop.get_body().yields);
        };
        bind_results(op.results, b.loop(map(loop.get_count()), map(loop.get_initial_values()), rewrite_body),
                     all_buffered);
    }

    /// A parallel copy: a next value that reads a carried buffer goes through a temporary buffer.
    void write_next_values(llvm::ArrayRef<BufferedResults> all_buffered) {
        std::deque<Pack> temporaries;
        llvm::SmallVector<const Pack*> sources;
        for (const BufferedResults& buffered : all_buffered) {
            const Pack* next = buffered.sources[1];
            if (llvm::DenseSet<const Pack*> visited; reads_carried_buffer(*next, all_buffered, visited)) {
                const Value buffer = allocate(*next);
                write_pack(*next, buffer);
                next = &temporaries.emplace_back(Pack{Pack::Kind::Result, next->type, next->values});
                buffers_[next] = buffer;
            }
            sources.push_back(next);
        }
        for (const auto [buffered, next] : llvm::zip_equal(all_buffered, sources))
            write_pack(*next, buffers_.at(buffered.result));
        for (const Pack& temporary : temporaries) buffers_.erase(&temporary);
    }

    static bool reads_carried_buffer(const Pack& pack, llvm::ArrayRef<BufferedResults> all_buffered,
                                     llvm::DenseSet<const Pack*>& visited) {
        if (pack.has_buffer) return std::ranges::contains(all_buffered, &pack, &BufferedResults::result);
        return visited.insert(&pack).second && llvm::any_of(pack.operands, [&](const Pack* operand) {
                   return reads_carried_buffer(*operand, all_buffered, visited);
               });
    }

    const PackAnalysis& packs_;
    bool has_fma_;
    std::vector<Op*>& allocas_;
    /// The buffers that are filled, or that an op is filling with its results.
    llvm::DenseMap<const Pack*, Value> buffers_;
};

}  // namespace

Function reroll_loops(Function fn, const Specialization& specialization, bool has_fma) {
    if (!PackAnalysis::is_applicable(fn)) return fn;
    remove_dead_code(fn);
    const PackAnalysis packs(fn, specialization);
    std::vector<Op*> allocas;
    Function result =
        rebuild(fn, [&](Builder& b, ValueList params) { return Reroller(fn, b, packs, has_fma, allocas).run(params); });
    result.body.ops.insert_range(result.body.ops.begin(), allocas);
    remove_dead_code(result);
    color_stack_slots(result, allocas);
    return result;
}

}  // namespace weft::ir
