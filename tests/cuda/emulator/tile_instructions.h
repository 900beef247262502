#pragma once

// Models of `ldmatrix`, `mma` and `cp.async`, by the PTX manual. Part of device.h.

inline void emulator_require_shared(const char* address, unsigned alignment) {
    const unsigned long long offset = address - emulator_machine->shared;
    if (offset >= 228 << 10 || offset % alignment != 0) __builtin_trap();
}

// Lanes 8m to 8m + 7 name the rows of matrix m. Lane 4g + t receives, in its register m, columns 2t and 2t + 1 of row g
// of that matrix or of its transpose.
inline void emulator_load_matrices(unsigned* registers, const char* row, bool is_transposed) {
    emulator_require_shared(row, 16);
    const emulator::Meeting* meeting = emulator_machine->meet(~0u, (unsigned long long)row);
    if (meeting->present != ~0u) return;
    const unsigned group = threadIdx.x % 32 / 4, first = threadIdx.x % 4 * 2;
    for (int matrix = 0; matrix < 4; ++matrix) {
        const auto get = [&](unsigned column) -> unsigned {
            const unsigned long long address = meeting->values[8 * matrix + (is_transposed ? column : group)];
            return ((const unsigned short*)address)[is_transposed ? group : column];
        };
        registers[matrix] = get(first) | get(first + 1) << 16;
    }
    // The instruction is synchronous: no lane goes on to write until all have read.
    emulator_machine->meet(~0u, 0);
}
inline void hw_load_matrices(unsigned* registers, const char* row) { emulator_load_matrices(registers, row, false); }
inline void hw_load_transposed_matrices(unsigned* registers, const char* row) {
    emulator_load_matrices(registers, row, true);
}

// For lane 4g + t: element i of A is in row g + 8 * (i / 2 % 2) and column 2t + i % 2 + 8 * (i / 4); element i of B is
// in row 2t + i % 2 + 8 * (i / 2) and column g; sum i is in row g + 8 * (i / 2) and column 2t + i % 2.
template <int depth, class Widen>
void emulator_mma(float* sums, const unsigned* a_registers, const unsigned* b_registers, Widen widen) {
    unsigned short a[16][depth], b[depth][8];
    for (int index = 0; index < depth / 8; ++index) {
        const unsigned long long both = a_registers[2 * index] | (unsigned long long)a_registers[2 * index + 1] << 32;
        const emulator::Meeting* meeting = emulator_machine->meet(~0u, both);
        for (int lane = 0; lane < 32; ++lane) {
            for (int i = 0; i < 4; ++i)
                a[lane / 4 + 8 * (i / 2)][lane % 4 * 2 + i % 2 + 8 * index] = meeting->values[lane] >> 16 * i;
        }
        meeting = emulator_machine->meet(~0u, b_registers[index]);
        for (int lane = 0; lane < 32; ++lane) {
            for (int i = 0; i < 2; ++i) b[lane % 4 * 2 + i + 8 * index][lane / 4] = meeting->values[lane] >> 16 * i;
        }
    }
    const unsigned group = threadIdx.x % 32 / 4, first = threadIdx.x % 4 * 2;
    for (int i = 0; i < 4; ++i) {
        for (int k = 0; k < depth; ++k) sums[i] += widen(a[group + 8 * (i / 2)][k]) * widen(b[k][first + i % 2]);
    }
}
inline void hw_mma_f16_k8(float* sums, unsigned top, unsigned bottom, unsigned right) {
    const unsigned left[] = {top, bottom};
    emulator_mma<8>(sums, left, &right, hw_from_half);
}
inline void hw_mma_f16(float* sums, const unsigned* pairs) { emulator_mma<16>(sums, pairs, pairs + 4, hw_from_half); }
inline void hw_mma_bf16(float* sums, const unsigned* pairs) {
    emulator_mma<16>(sums, pairs, pairs + 4,
                     [](unsigned short x) { return __builtin_bit_cast(float, unsigned(x) << 16); });
}

// A copy may complete at any time until its group is awaited. So its destination is filled with NaNs at once, and gets
// the data as late as possible.
struct EmulatorCopy {
    EmulatorCopy* next;
    char* destination;
    int size;
    /// The number of commits since the copy started.
    int age;
    char data[16];
};
struct EmulatorCopyQueue {
    EmulatorCopyQueue* next;
    char* shared;
    EmulatorCopy* newest;
};

inline EmulatorCopy*& emulator_get_copies() {
    static EmulatorCopyQueue* queues[1024];
    EmulatorCopyQueue** queue = &queues[threadIdx.x];
    while (*queue && (*queue)->shared != emulator_machine->shared) queue = &(*queue)->next;
    if (!*queue) {
        *queue = (EmulatorCopyQueue*)__builtin_calloc(1, sizeof **queue);
        (*queue)->shared = emulator_machine->shared;
    }
    return (*queue)->newest;
}

template <int size>
void hw_copy_async(char* destination, const char* source, unsigned source_size) {
    emulator_require_shared(destination, size);
    if (source_size > size || (source_size > 0 && (unsigned long long)source % size != 0)) __builtin_trap();
    EmulatorCopy*& newest = emulator_get_copies();
    const EmulatorCopy copy{newest, destination, size, 0, {}};
    *(newest = (EmulatorCopy*)__builtin_malloc(sizeof copy)) = copy;
    memcpy(newest->data, source, source_size);
    memset(destination, 0xff, size);
}
inline void hw_commit_copies() {
    for (EmulatorCopy* copy = emulator_get_copies(); copy; copy = copy->next) ++copy->age;
}
inline void emulator_complete_copies(int min_age) {
    for (EmulatorCopy** link = &emulator_get_copies(); *link;) {
        EmulatorCopy* const copy = *link;
        if (copy->age < min_age) {
            link = &copy->next;
            continue;
        }
        memcpy(copy->destination, copy->data, copy->size);
        *link = copy->next;
        __builtin_free(copy);
    }
}
template <int pending_count>
void hw_wait_for_copies() {
    emulator_complete_copies(pending_count + 1);
}
