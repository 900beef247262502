#include "codegen/cpu/emit/contiguous_access.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/VectorUtils.h>

namespace weft::cpu {
namespace {

using Vectors = llvm::ArrayRef<llvm::Value*>;

/// The fields of one size, seen as columns of a table in memory that has a row for each lane.
struct Table {
    llvm::Type* cell;
    uint32_t offset;
    int columns;
    /// For each column, the index of its field, or -1 for a gap.
    llvm::SmallVector<int, 16> fields;
};

llvm::SmallVector<Table, 1> tables_of(SimdBuilder& b, int stride, FieldLayouts fields) {
    llvm::SmallMapVector<int, Table, 2> by_size;
    for (const FieldLayout& field : fields) {
        const int bytes = bytes_of(field), columns = stride / bytes;
        llvm::Type* cell = field.type->isPointerTy() ? b.getInt64Ty() : field.type;
        Table& table = by_size.insert({bytes, {cell, field.offset, columns, llvm::SmallVector<int, 16>(columns, -1)}})
                           .first->second;
        table.offset = std::min(table.offset, field.offset);
    }
    for (size_t n = 0; n < fields.size(); ++n) {
        Table& table = by_size[bytes_of(fields[n])];
        table.fields[(fields[n].offset - table.offset) / bytes_of(fields[n])] = n;
    }
    return llvm::to_vector<1>(llvm::make_second_range(by_size));
}

/// A vector whose lane N is cell `requested(N)` of the sources laid end to end, taken in with one shuffle a source.
llvm::Value* pick_cells(SimdBuilder& b, Vectors sources, llvm::function_ref<int(int)> requested) {
    llvm::Value* picked = nullptr;
    llvm::SmallVector<int, 32> placed(b.width, -1);
    for (int source = 0; source < std::ssize(sources); ++source) {
        bool gives = false;
        for (int lane = 0; lane < b.width; ++lane) {
            if (requested(lane) / b.width != source) continue;
            placed[lane] = requested(lane) % b.width + (picked ? b.width : 0);
            gives = true;
        }
        if (!gives) continue;
        if (!picked) {
            picked = sources[source];
            continue;
        }
        picked = b.CreateShuffleVector(picked, sources[source], placed);
        for (int lane = 0; lane < b.width; ++lane) placed[lane] = placed[lane] < 0 ? -1 : lane;
    }
    return llvm::ShuffleVectorInst::isIdentityMask(placed, b.width) ? picked : b.CreateShuffleVector(picked, placed);
}

/// From the vectors of a table in memory order to one for each column.
Values deinterleave(SimdBuilder& b, Vectors rows) {
    const int columns = rows.size();
    Values result(columns);
    if (columns % 2 != 0) {
        for (int column = 0; column < columns; ++column) {
            result[column] = pick_cells(b, rows, [&](int lane) { return lane * columns + column; });
        }
        return result;
    }
    // Halving takes fewer shuffles.
    for (const int parity : {0, 1}) {
        Values half;
        for (int n = 0; n < columns; n += 2)
            half.push_back(pick_cells(b, rows.slice(n, 2), [&](int lane) { return 2 * lane + parity; }));
        half = deinterleave(b, half);
        for (int n = 0; n < columns / 2; ++n) result[2 * n + parity] = half[n];
    }
    return result;
}

Values columns_of(SimdBuilder& b, const Table& table, Vectors values) {
    Values columns;
    for (const int field : table.fields) {
        columns.push_back(field < 0 ? llvm::PoisonValue::get(b.vector_type(table.cell))
                                    : reinterpret(b, b.splat(values[field]), table.cell));
    }
    return columns;
}

/// Which cells of vector `row` of a table belong to a field of an active lane.
llvm::Value* cell_mask(SimdBuilder& b, const Table& table, int row, llvm::Value* mask) {
    if (table.columns == 1) return b.to_i1(mask);
    llvm::SmallVector<int, 32> owners;
    for (int cell = row * b.width; cell < (row + 1) * b.width; ++cell) {
        owners.push_back(table.fields[cell % table.columns] < 0 ? b.width : cell / table.columns);
    }
    return b.to_i1(b.CreateShuffleVector(mask, llvm::Constant::getNullValue(mask->getType()), owners));
}

llvm::Value* row_address(SimdBuilder& b, llvm::Value* first, const Table& table, int row) {
    return b.at(first, table.offset + row * b.width * (table.cell->getPrimitiveSizeInBits() / 8));
}

/// Stores the first `count` elements of `vector`, in pieces whose lengths are powers of two.
void store_prefix(SimdBuilder& b, llvm::Value* vector, int count, llvm::Value* address) {
    if (count == b.width) return store_unmasked(b, vector, address);
    for (int first = 0, length = 0; first < count; first += length) {
        length = static_cast<int>(std::bit_floor<unsigned>(count - first));
        b.store(b.CreateShuffleVector(vector, llvm::createSequentialMask(first, length, 0)),
                b.at(address, int64_t{first} * vector->getType()->getScalarSizeInBits() / 8));
    }
}

}  // namespace

int count_leading_lanes(llvm::Value* mask) {
    const auto* constant = llvm::dyn_cast<llvm::Constant>(mask);
    if (!constant) return 0;
    int count = 0;
    for (int lane = 0; const llvm::Constant* element = constant->getAggregateElement(lane); ++lane) {
        if (element->isAllOnesValue() && count == lane) {
            ++count;
        } else if (!element->isNullValue()) {
            return 0;
        }
    }
    return count;
}

llvm::Value* reinterpret(SimdBuilder& b, llvm::Value* vector, llvm::Type* element) {
    llvm::Type* words = b.vector_type(b.getInt64Ty());
    if (vector->getType()->isPtrOrPtrVectorTy()) vector = b.CreatePtrToInt(vector, words);
    if (element->isPointerTy()) return b.CreateIntToPtr(b.CreateBitCast(vector, words), b.vector_type(element));
    return b.CreateBitCast(vector, b.vector_type(element));
}

void prefetch_ahead(SimdBuilder& b, llvm::Value* first, int stride) {
    constexpr int cache_line = 64;
    constexpr int distance = 1536;
    for (int offset = 0; offset < stride * b.width; offset += cache_line) {
        b.CreateIntrinsic(llvm::Intrinsic::prefetch, b.getPtrTy(),
                          {b.at(first, distance + offset), b.getInt32(0), b.getInt32(3), b.getInt32(1)});
    }
}

Values interleave(SimdBuilder& b, Vectors columns) {
    const int count = columns.size();
    const auto weave = [&](Vectors strands, Values& woven) {
        const int size = strands.size();
        for (int n = 0; n < size; ++n) {
            woven.push_back(pick_cells(b, strands, [&](int lane) {
                const int cell = n * b.width + lane;
                return cell % size * b.width + cell / size;
            }));
        }
    };
    Values rows;
    if (count % 2 != 0) {
        weave(columns, rows);
        return rows;
    }
    std::array<Values, 2> halves;
    for (int n = 0; n < count; ++n) halves[n % 2].push_back(columns[n]);
    for (Values& half : halves) half = interleave(b, half);
    for (int n = 0; n < count / 2; ++n) weave({halves[0][n], halves[1][n]}, rows);
    return rows;
}

bool can_mask(const CpuTarget& processor, FieldLayouts fields) {
    return processor.has_mask_registers || (processor.has_fma && llvm::all_of(fields, is_word));
}

Values load_contiguous(SimdBuilder& b, llvm::Value* first, int stride, FieldLayouts fields, llvm::Value* mask) {
    Values values(fields.size());
    for (const Table& table : tables_of(b, stride, fields)) {
        llvm::Type* type = b.vector_type(table.cell);
        Values rows;
        for (int row = 0; row < table.columns; ++row) {
            rows.push_back(b.CreateMaskedLoad(type, row_address(b, first, table, row), llvm::Align(1),
                                              cell_mask(b, table, row, mask), llvm::Constant::getNullValue(type)));
        }
        const Values columns = deinterleave(b, rows);
        for (int column = 0; column < table.columns; ++column) {
            const int field = table.fields[column];
            if (field >= 0) values[field] = reinterpret(b, columns[column], fields[field].type);
        }
    }
    return values;
}

void store_unmasked(SimdBuilder& b, llvm::Value* vector, llvm::Value* address) {
    // LLVM would turn a choice between a new value and the old one into a masked store, which is slow with AVX2.
    const bool is_volatile = !b.processor.has_mask_registers && llvm::isa<llvm::SelectInst>(vector);
    b.CreateAlignedStore(vector, address, llvm::Align(1), is_volatile);
}

void store_contiguous(SimdBuilder& b, llvm::Value* first, int stride, FieldLayouts fields, Vectors values,
                      llvm::Value* mask) {
    for (const Table& table : tables_of(b, stride, fields)) {
        const Values rows = interleave(b, columns_of(b, table, values));
        for (int row = 0; row < table.columns; ++row) {
            llvm::Value *address = row_address(b, first, table, row), *cells = cell_mask(b, table, row, mask);
            const int count = count_leading_lanes(cells);
            if (count == b.width || (count > 0 && !b.processor.has_mask_registers)) {
                store_prefix(b, rows[row], count, address);
            } else {
                b.CreateMaskedStore(rows[row], address, llvm::Align(1), cells);
            }
        }
    }
}

void update_contiguous(SimdBuilder& b, llvm::Value* first, int stride, FieldLayouts fields, llvm::Value* mask,
                       llvm::function_ref<llvm::Value*(llvm::Value*, size_t)> combine) {
    const auto update = [&](llvm::Value* lanes) {
        Values values = load_contiguous(b, first, stride, fields, lanes);
        for (auto [index, value] : llvm::enumerate(values)) value = combine(value, index);
        store_contiguous(b, first, stride, fields, values, lanes);
        return Values{};
    };
    // Without mask registers, a masked store is several times slower than a plain one.
    b.if_else(
        b.processor.has_mask_registers ? b.getFalse() : b.all(mask), [&] { return update(b.splat(b.getTrue())); },
        [&] { return update(mask); });
}

bool can_stream(FieldLayouts fields, int stride) {
    const int bytes = bytes_of(fields[0]);
    return std::ssize(fields) * bytes == stride &&
           llvm::all_of(fields, [&](const FieldLayout& field) { return bytes_of(field) == bytes; });
}

void stream_contiguous(SimdBuilder& b, llvm::Value* first, int stride, FieldLayouts fields, Vectors values) {
    const Table table = tables_of(b, stride, fields)[0];
    const Values rows = interleave(b, columns_of(b, table, values));
    llvm::MDNode* flag = llvm::MDNode::get(b.getContext(), llvm::ConstantAsMetadata::get(b.getInt32(1)));
    const llvm::Align alignment(std::min(b.width * bytes_of(fields[0]), b.processor.vector_bytes));
    for (int row = 0; row < table.columns; ++row) {
        b.CreateAlignedStore(rows[row], row_address(b, first, table, row), alignment)
            ->setMetadata(llvm::LLVMContext::MD_nontemporal, flag);
    }
}

}  // namespace weft::cpu
