// Runs a kernel and a mesh query in a process that has first loaded an LLVM of its own, if one is given.
#include <dlfcn.h>
#include <weft/weft.h>

#include <cstdio>

int main(int argc, char** argv) {
    if (dlsym(RTLD_DEFAULT, "LLVMContextCreate")) return std::puts("Weft exports LLVM's symbols");
    if (argc > 1) {
        if (!dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL)) return std::puts(dlerror());
        reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, "LLVMInitializeX86TargetInfo"))();
        reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, "LLVMInitializeX86Target"))();
    }
    const weft::Device cpu;
    const weft::Array x = cpu.array<float>({1, 2, 3});
    const weft::Module module = weft::compile_file(cpu, KERNELS);
    module["square"].launch(x.shape(), x);
    if (x.to_vector<float>() != std::vector<float>{1, 4, 9}) return std::puts("the kernel's result is wrong");

    const weft::Mesh mesh(cpu.array<std::array<float, 3>>({{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}),
                          cpu.array<int>({0, 1, 2}));
    module["cast_ray"].launch(1, mesh.id(), x);
    if (x.to_vector<float>()[0] != 2) return std::puts("the mesh query's result is wrong");

    try {
        module["square"].launch(4, x);
    } catch (const weft::KernelFault&) {
        // The count is wrong if the library has an exception run time of its own.
        return std::uncaught_exceptions();
    }
    return std::puts("an index out of range was not reported");
}
