#pragma once

// What a kernel that was compiled for the host sees of the emulated GPU. Kernels are compiled by the hundred, so
// this and device.h include no standard header.
namespace emulator {

struct Index {
    unsigned x, y, z;
};

/// What the lanes of a warp brought to a meeting.
struct Meeting {
    unsigned long long values[32];
    unsigned present;
    unsigned nonzero;
};

struct Machine {
    // The running thread.
    Index thread, block, block_dim, grid_dim;
    char* shared;

    void (*exit)();
    /// May let other threads run.
    void (*interleave)();
    /// Lets other threads run, since this one waits for them.
    void (*pause)();
    void (*barrier)();
    /// The lanes that come to the same `site` together.
    unsigned (*active_lanes)(const void* site);
    /// Waits for the lanes in the mask that have not exited.
    const Meeting* (*meet)(unsigned mask, unsigned long long value);
    unsigned (*match)(unsigned mask, unsigned long long value);
    bool (*is_local)(const void* address);
    float (*from_half)(unsigned short bits);
    unsigned short (*to_half)(float number);
};

/// Each `__global__` function NAME comes with one of these, called emulator_NAME.
struct Entry {
    void (*run)(void** parameters);
    int parameter_count;
    const unsigned* sizes;
    const unsigned* alignments;
};

}  // namespace emulator
