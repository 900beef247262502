/* A C program that steps its own array of structs with a kernel, and carries on after a fault. */
#include <stdio.h>
#include <stdlib.h>
#include <weft/c_api.h>

typedef struct Particle {
    float position[3];
    float velocity[3];
} Particle;

static const char* const source =
    "GRAVITY = 9.81\n"
    "@wp.struct\n"
    "class Particle:\n"
    "    position: wp.vec3\n"
    "    velocity: wp.vec3\n"
    "@wp.kernel\n"
    "def step(particles: wp.array[Particle], dt: float):\n"
    "    p = particles[wp.tid()]\n"
    "    p.position += p.velocity * dt\n"
    "    p.velocity += wp.vec3(0.0, -GRAVITY, 0.0) * dt\n"
    "    particles[wp.tid()] = p\n";

static void require(weft_status status) {
    if (status == WEFT_OK) return;
    fprintf(stderr, "%s\n", weft_last_error());
    exit(EXIT_FAILURE);
}

int main(void) {
    Particle particles[2] = {{{0, 10, 0}, {1, 0, 0}}, {{0, 0, 0}, {0, 4, 2}}};
    const weft_shape two = {1, {2}}, three = {1, {3}};
    const char* const constants[] = {"GRAVITY", "2.0", NULL};
    const weft_module_options options = {.name = "particles.py", .constants = constants};

    weft_module* module;
    weft_kernel* step;
    weft_type* particle;
    weft_array* array;
    require(weft_compile("cpu", source, &options, &module));
    require(weft_module_kernel(module, "step", NULL, &step));
    require(weft_module_type(module, "Particle", &particle));
    require(weft_array_wrap("cpu", particles, particle, two, NULL, &array));

    const weft_argument arguments[] = {weft_array_argument(array), weft_float_argument(0.5)};
    for (int n = 0; n < 4; ++n) require(weft_kernel_launch(step, two, arguments, 2));
    for (int n = 0; n < 2; ++n) {
        printf("(%g, %g, %g) ", particles[n].position[0], particles[n].position[1], particles[n].position[2]);
    }

    weft_diagnostic fault;
    if (weft_kernel_launch(step, three, arguments, 2) == WEFT_KERNEL_FAULT && weft_last_diagnostic(0, &fault)) {
        printf("\none thread too many faults at %s:%d: %s\n", fault.file, fault.line, fault.message);
    }

    weft_release(array);
    weft_release(particle);
    weft_release(step);
    weft_release(module);
    return EXIT_SUCCESS;
}
