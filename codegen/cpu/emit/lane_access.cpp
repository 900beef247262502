#include "codegen/cpu/emit/lane_access.h"

#include <llvm/Analysis/VectorUtils.h>

namespace weft::cpu {
namespace {

/// The words in 128 bits.
constexpr int quad = 4;
using Quad = std::array<llvm::Value*, quad>;

/// Fields that move together: one field, or two to four adjacent 32-bit fields.
struct FieldGroup {
    size_t first, count;
};

/// With `may_overlap`, the last group of a run of more than four fields extends backwards to be a whole quad.
llvm::SmallVector<FieldGroup> group_fields(const SimdBuilder& b, FieldLayouts fields, bool may_overlap) {
    const auto continues_run = [&](size_t n) {
        return b.width >= quad && n > 0 && n < fields.size() && bytes_of(fields[n - 1]) == 4 &&
               bytes_of(fields[n]) == 4 && fields[n].offset == fields[n - 1].offset + 4;
    };
    llvm::SmallVector<FieldGroup> groups;
    for (size_t first = 0, count = 0; first < fields.size(); first += count) {
        count = 1;
        while (count < quad && continues_run(first + count)) ++count;
        const bool extends = may_overlap && count == 3 && continues_run(first);
        groups.push_back({first - extends, count + extends});
    }
    return groups;
}

/// The same shuffle in each 128 bits. From 4 up, a pick is from `y`.
llvm::Value* shuffle_quads(SimdBuilder& b, llvm::Value* x, llvm::Value* y, std::array<int, quad> picks) {
    llvm::SmallVector<int, 32> all;
    for (int lane = 0; lane < b.width; ++lane)
        all.push_back(lane / quad * quad + picks[lane % quad] % quad + picks[lane % quad] / quad * b.width);
    return b.CreateShuffleVector(x, y, all);
}

/// Transposes the 4 by 4 matrix in each 128 bits of four vectors of floats.
Quad transpose_quads(SimdBuilder& b, const Quad& rows) {
    Quad columns{};
    for (const int pair : {0, 2}) {
        const std::array<int, quad> zip{pair, pair + 4, pair + 1, pair + 5};
        llvm::Value* low = shuffle_quads(b, rows[0], rows[1], zip);
        llvm::Value* high = shuffle_quads(b, rows[2], rows[3], zip);
        columns[pair] = shuffle_quads(b, low, high, {0, 1, 4, 5});
        columns[pair + 1] = shuffle_quads(b, low, high, {2, 3, 6, 7});
    }
    return columns;
}

llvm::Type* get_float_vector_type(SimdBuilder& b, size_t count) {
    return llvm::FixedVectorType::get(b.getFloatTy(), count);
}

/// A vector of the `type` at `offset` from each of `addresses`.
llvm::Value* load_scalars(SimdBuilder& b, llvm::ArrayRef<llvm::Value*> addresses, llvm::Type* type, uint32_t offset) {
    llvm::Value* vector = llvm::PoisonValue::get(llvm::FixedVectorType::get(type, addresses.size()));
    for (const auto [n, address] : llvm::enumerate(addresses))
        vector = b.CreateInsertElement(vector, b.load(type, b.at(address, offset)), n);
    return vector;
}

Quad load_pairs(SimdBuilder& b, llvm::ArrayRef<llvm::Value*> lane_addresses, uint32_t offset) {
    std::array<llvm::Value*, 2> halves{};
    for (const int half : {0, 1}) {
        Values addresses;
        for (int lane = 2 * half; lane < b.width; lane += quad)
            llvm::append_range(addresses, lane_addresses.slice(lane, 2));
        halves[half] =
            b.CreateBitCast(load_scalars(b, addresses, b.getDoubleTy(), offset), b.vector_type(b.getFloatTy()));
    }
    llvm::Value* first = shuffle_quads(b, halves[0], halves[1], {0, 2, 4, 6});
    return {first, shuffle_quads(b, halves[0], halves[1], {1, 3, 5, 7})};
}

Quad load_quads(SimdBuilder& b, llvm::ArrayRef<llvm::Value*> lane_addresses, uint32_t offset, size_t count) {
    Quad rows{};
    for (int n = 0; n < quad; ++n) {
        Values pieces;
        for (int lane = n; lane < b.width; lane += quad) {
            // Three words take two loads, since a masked one would not start the prefetcher.
            llvm::Value* row = b.load(get_float_vector_type(b, count), b.at(lane_addresses[lane], offset));
            pieces.push_back(count == quad ? row : b.CreateShuffleVector(row, {0, 1, 2, -1}));
        }
        rows[n] = pieces.size() == 1 ? pieces[0] : llvm::concatenateVectors(b, pieces);
    }
    return transpose_quads(b, rows);
}

/// For each lane, a vector of four floats that starts with the lane's `columns`.
Values transpose_to_lanes(SimdBuilder& b, llvm::ArrayRef<llvm::Value*> columns) {
    Quad padded{};
    for (size_t n = 0; n < quad; ++n) {
        padded[n] = n < columns.size() ? reinterpret(b, b.splat(columns[n]), b.getFloatTy())
                                       : llvm::PoisonValue::get(b.vector_type(b.getFloatTy()));
    }
    const Quad rows = transpose_quads(b, padded);
    Values lanes;
    for (int lane = 0; lane < b.width; ++lane)
        lanes.push_back(
            b.CreateShuffleVector(rows[lane % quad], llvm::createSequentialMask(lane / quad * quad, quad, 0)));
    return lanes;
}

}  // namespace

Values load_lanes(SimdBuilder& b, llvm::ArrayRef<llvm::Value*> lane_addresses, FieldLayouts fields,
                  bool allows_overread) {
    Values values(fields.size());
    for (const auto [first, count] : group_fields(b, fields, true)) {
        const uint32_t offset = fields[first].offset;
        if (count == 1) {
            values[first] = load_scalars(b, lane_addresses, fields[first].type, offset);
            continue;
        }
        const Quad columns = count == 2 ? load_pairs(b, lane_addresses, offset)
                                        : load_quads(b, lane_addresses, offset, allows_overread ? quad : count);
        for (size_t n = 0; n < count; ++n) {
            if (!values[first + n]) values[first + n] = reinterpret(b, columns[n], fields[first + n].type);
        }
    }
    return values;
}

void store_lanes(SimdBuilder& b, llvm::ArrayRef<llvm::Value*> lane_addresses, FieldLayouts fields,
                 llvm::ArrayRef<llvm::Value*> values) {
    for (const auto [first, count] : group_fields(b, fields, true)) {
        const Values rows = count > 1 ? transpose_to_lanes(b, values.slice(first, count)) : Values();
        for (int lane = 0; lane < b.width; ++lane) {
            llvm::Value* part = count == 1 ? b.CreateExtractElement(b.splat(values[first]), lane)
                                           : b.CreateShuffleVector(rows[lane], llvm::createSequentialMask(0, count, 0));
            b.store(part, b.at(lane_addresses[lane], fields[first].offset));
        }
    }
}

void unroll_lane_parts(SimdBuilder& b, llvm::ArrayRef<llvm::Value*> lane_addresses, FieldLayouts fields,
                       llvm::ArrayRef<llvm::Value*> values, PartVisitor visit) {
    for (const auto [first, count] : group_fields(b, fields, false)) {
        const size_t row_count = std::bit_floor(count);
        const Values rows = count > 1 ? transpose_to_lanes(b, values.slice(first, count)) : Values();
        for (int lane = 0; lane < b.width; ++lane) {
            const auto get_address = [&](size_t n) { return b.at(lane_addresses[lane], fields[first + n].offset); };
            if (count == 1) {
                visit(get_address(0), b.CreateExtractElement(b.splat(values[first]), lane));
                continue;
            }
            llvm::Value* row = b.CreateBitCast(rows[lane], llvm::FixedVectorType::get(fields[first].type, quad));
            visit(get_address(0), b.CreateShuffleVector(row, llvm::createSequentialMask(0, row_count, 0)));
            if (count == 3) visit(get_address(2), b.CreateExtractElement(row, 2));
        }
    }
}

void for_each_lane_part(SimdBuilder& b, llvm::Value* base, llvm::Value* offsets, FieldLayouts fields,
                        llvm::ArrayRef<llvm::Value*> values, llvm::Value* mask, PartVisitor visit) {
    // The transposition of a group of three or four fields goes through the stack.
    const llvm::SmallVector<FieldGroup> groups = group_fields(b, fields, false);
    llvm::Type* row_type = get_float_vector_type(b, quad);
    Values inputs{base, offsets ? offsets : b.getInt32(0), b.ramp(b.getInt32Ty(), 1)};
    for (const auto [first, count] : groups) {
        if (count < 3) {
            llvm::append_range(inputs, values.slice(first, count));
            continue;
        }
        llvm::Value* rows = inputs.emplace_back(b.variable(llvm::ArrayType::get(row_type, b.width)));
        for (const auto [lane, row] : llvm::enumerate(transpose_to_lanes(b, values.slice(first, count))))
            b.CreateStore(row, b.CreateConstGEP1_32(row_type, rows, lane));
    }
    b.for_each_lane(mask, inputs, [&](llvm::ArrayRef<llvm::Value*> lane) {
        llvm::Value* address = b.CreatePtrAdd(lane[0], lane[1]);
        llvm::ArrayRef<llvm::Value*> remaining = lane.drop_front(3);
        for (const auto [first, count] : groups) {
            if (count < 3) {
                for (size_t n = first; n < first + count; ++n)
                    visit(b.at(address, fields[n].offset), remaining.consume_front());
                continue;
            }
            llvm::Value* row = b.CreateGEP(row_type, remaining.consume_front(), lane[2]);
            const size_t head_count = std::bit_floor(count);
            llvm::Type* element = fields[first].type;
            visit(b.at(address, fields[first].offset), b.load(llvm::FixedVectorType::get(element, head_count), row));
            if (count == 3) visit(b.at(address, fields[first + 2].offset), b.load(element, b.at(row, 8)));
        }
        return Values{};
    });
}

}  // namespace weft::cpu
