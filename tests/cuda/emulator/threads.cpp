// A GPU's threads as fibers, with real barriers and warp meetings.
#include "threads.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <random>
#include <span>
#include <utility>
#include <vector>

// The C library's swapcontext makes a system call each time, and a test switches millions of times.
extern "C" void emulator_switch(void** from, void* to);
asm(R"(
    .pushsection .text
emulator_switch:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    pop %rax
    jmp *%rax
    .popsection
)");

namespace emulator {
namespace {

constexpr unsigned warp_size = 32;
constexpr size_t saved_registers = 6;
/// Not a power of two, or the tops of all stacks would share their cache sets.
constexpr size_t stack_bytes = (1 << 20) + 4096 + 320;
constexpr size_t max_resident_threads = 16 << 10;
/// More are let in while threads wait for each other.
constexpr size_t default_resident_blocks = 3;
constexpr char poison = '\xcd';
constexpr size_t shared_margin = 1024;

enum class State : uint8_t { Ready, AtBarrier, AtMeeting, AskingWhoIsActive, Exited };

struct Thread {
    State state = State::Ready;
    unsigned mask = 0;
    unsigned long long value = 0;
    char* stack = nullptr;
    void* resume = nullptr;
};

struct Block {
    unsigned index;
    std::vector<Thread> threads;
    std::vector<Meeting> meetings;
    std::vector<char> shared;
    size_t live = threads.size();
    size_t at_barrier = 0;
};

class Stacks {
public:
    char* take() {
        if (spare_.empty()) return memory_ + used_++ * stack_bytes;
        char* stack = spare_.back();
        spare_.pop_back();
        return stack;
    }
    void give_back(char* stack) { spare_.push_back(stack); }
    bool hold(const void* address) const { return address >= memory_ && address < memory_ + used_ * stack_bytes; }

private:
    char* memory_ = static_cast<char*>(mmap(nullptr, max_resident_threads* stack_bytes, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    size_t used_ = 0;
    std::vector<char*> spare_;
};

/// The driver runs one grid at a time.
struct Scheduler {  // NOLINT(bugprone-random-generator-seed): a failure must come again.
    Machine machine{};
    Stacks stacks;
    std::minstd_rand random;
    const Grid* grid = nullptr;
    Block* block = nullptr;
    Thread* thread = nullptr;
    void* resume = nullptr;
    bool is_anyone_waiting = false;
};

Scheduler& scheduler = *new Scheduler;

void suspend(State state) {
    scheduler.thread->state = state;
    emulator_switch(&scheduler.thread->resume, scheduler.resume);
}

void start_thread() {
    scheduler.grid->entry->run(scheduler.grid->parameters);
    suspend(State::Exited);
}

const Meeting* meet(unsigned mask, unsigned long long value) {
    if (!(mask >> scheduler.machine.thread.x % warp_size & 1)) {
        std::fputs("CUDA emulator: a lane is missing from its own mask\n", stderr);
        std::abort();
    }
    scheduler.thread->mask = mask;
    scheduler.thread->value = value;
    suspend(State::AtMeeting);
    return &scheduler.block->meetings[scheduler.machine.thread.x / warp_size];
}

void step(Block& block, unsigned number) {
    Thread& thread = block.threads[number];
    if (!thread.stack) {
        thread.stack = scheduler.stacks.take();
        // As if `start_thread` had been called from nowhere.
        auto** top = reinterpret_cast<void**>(thread.stack + stack_bytes);
        top[-1] = nullptr;
        top[-2] = reinterpret_cast<void*>(start_thread);
        thread.resume = static_cast<void*>(top - 2 - saved_registers);
    }
    scheduler.thread = &thread;
    scheduler.machine.thread.x = number;
    emulator_switch(&scheduler.resume, thread.resume);
    block.at_barrier += thread.state == State::AtBarrier;
    if (thread.state != State::Exited) return;
    --block.live;
    scheduler.stacks.give_back(thread.stack);
}

/// Lets go the lanes of a warp whose meeting is complete.
void release(std::span<Thread> warp, Meeting& meeting) {
    const auto lanes_where = [&](const auto& holds) {
        unsigned lanes = 0;
        for (size_t lane = 0; lane < warp.size(); ++lane) lanes |= unsigned{holds(warp[lane])} << lane;
        return lanes;
    };
    unsigned open =
        lanes_where([](const Thread& t) { return t.state == State::AtMeeting || t.state == State::AskingWhoIsActive; });
    if (!open) return;
    const unsigned live = lanes_where([](const Thread& t) { return t.state != State::Exited; });
    meeting.present = meeting.nonzero = 0;
    while (open) {
        const Thread first = warp[std::countr_zero(open)];
        const bool meets = first.state == State::AtMeeting;
        const unsigned group = lanes_where([&](const Thread& t) {
            return t.state == first.state && (meets ? t.mask == first.mask : t.value == first.value);
        });
        open &= ~group;
        if (meets && group != (first.mask & live)) continue;
        for (unsigned rest = group; rest; rest &= rest - 1) {
            const int lane = std::countr_zero(rest);
            meeting.values[lane] = warp[lane].value;
            meeting.nonzero |= unsigned{warp[lane].value != 0} << lane;
            warp[lane].mask = group;
            warp[lane].state = State::Ready;
        }
        meeting.present |= group;
    }
}

/// Runs each thread that can until it stops, and returns whether there was one.
bool advance(Block& block) {
    scheduler.block = &block;
    const Index extents = scheduler.grid->extents;
    scheduler.machine.block = {block.index % extents.x, block.index / extents.x % extents.y,
                               block.index / extents.x / extents.y};
    scheduler.machine.shared = block.shared.data();
    bool moved = false;
    const size_t warps = block.meetings.size(), shuffle = scheduler.random();
    for (size_t turn = 0; turn < warps; ++turn) {
        const size_t warp = (turn + shuffle / warp_size) % warps, first = warp * warp_size;
        const size_t count = std::min<size_t>(warp_size, block.threads.size() - first);
        for (size_t index = 0; index < warp_size; ++index) {
            const size_t lane = index ^ shuffle % warp_size;
            if (lane >= count || block.threads[first + lane].state != State::Ready) continue;
            step(block, first + lane);
            moved = true;
        }
        release(std::span(block.threads).subspan(first, count), block.meetings[warp]);
    }
    // As on a GPU, a barrier does not wait for threads that have exited.
    if (block.at_barrier == block.live) {
        block.at_barrier = 0;
        for (Thread& thread : block.threads) {
            if (thread.state == State::AtBarrier) thread.state = State::Ready;
        }
    }
    return moved;
}

void require_margin_untouched(const Block& block) {
    if (std::all_of(block.shared.end() - shared_margin, block.shared.end(), [](char byte) { return byte == poison; }))
        return;
    std::fputs("CUDA emulator: a block wrote past its shared memory\n", stderr);
    std::abort();
}

}  // namespace

Machine& machine() {
    Machine& m = scheduler.machine;
    m.exit = [] { suspend(State::Exited); };
    m.interleave = [] {
        if (scheduler.random() % 8 == 0) suspend(State::Ready);
    };
    m.pause = [] {
        scheduler.is_anyone_waiting = true;
        suspend(State::Ready);
    };
    m.barrier = [] { suspend(State::AtBarrier); };
    m.active_lanes = [](const void* site) {
        scheduler.thread->value = reinterpret_cast<uintptr_t>(site);
        suspend(State::AskingWhoIsActive);
        return scheduler.thread->mask;
    };
    m.meet = meet;
    m.match = [](unsigned mask, unsigned long long value) {
        const Meeting& meeting = *meet(mask, value);
        unsigned equal = 0;
        for (unsigned lane = 0; lane < warp_size; ++lane) equal |= unsigned{meeting.values[lane] == value} << lane;
        return equal & meeting.present & mask;
    };
    m.is_local = [](const void* address) { return scheduler.stacks.hold(address); };
    m.from_half = [](unsigned short bits) { return static_cast<float>(std::bit_cast<_Float16>(bits)); };
    m.to_half = [](float number) { return std::bit_cast<unsigned short>(static_cast<_Float16>(number)); };
    return m;
}

bool run(const Grid& grid) {
    scheduler.grid = &grid;
    scheduler.machine.block_dim = {grid.block_dim, 1, 1};
    scheduler.machine.grid_dim = grid.extents;
    const unsigned blocks = grid.extents.x * grid.extents.y * grid.extents.z;
    // CUDA promises no order of blocks, so groups of them start backwards every so often.
    const unsigned flip = scheduler.random() % 2 ? 7 : 0;
    const size_t max_blocks = grid.has_static_shared ? 1 : max_resident_threads / grid.block_dim;
    std::list<Block> resident;
    for (unsigned started = 0, rounds = 0; started < blocks || !resident.empty(); ++rounds) {
        const bool admits_block = std::exchange(scheduler.is_anyone_waiting, false) && rounds % 64 == 0;
        const size_t resident_limit =
            std::min(max_blocks, std::max(default_resident_blocks, resident.size() + admits_block));
        for (; started < blocks && resident.size() < resident_limit; ++started) {
            resident.push_back({(started | flip) < blocks ? started ^ flip : started,
                                std::vector<Thread>(grid.block_dim),
                                std::vector<Meeting>((grid.block_dim + warp_size - 1) / warp_size),
                                std::vector<char>(grid.shared_bytes + shared_margin, poison)});
        }
        for (Block& block : resident) {
            if (!advance(block)) return false;
            if (block.live == 0) require_margin_untouched(block);
        }
        resident.remove_if([](const Block& block) { return block.live == 0; });
    }
    return true;
}

}  // namespace emulator
