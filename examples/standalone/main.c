/* Runs kernels that were compiled when this program was built. It links neither Weft nor LLVM. */
#include "orbits.h"

enum { count = 1000 };

int main(void) {
    static orbits_Body storage[count];
    float radius = 0;
    const weft_view bodies = weft_view_1d(storage, sizeof *storage, count);
    const weft_view farthest = weft_view_1d(&radius, sizeof radius, 1);

    weft_fault fault;
    bool is_well = orbits_place(count, bodies, &fault);
    for (int n = 0; is_well && n < 628; ++n) is_well = orbits_step(count, bodies, 0.01f, farthest, &fault);
    if (!is_well) {
        fprintf(stderr, "%s\n", fault.message);
        return EXIT_FAILURE;
    }
    printf("after one turn the first body is at (%.2f, %.2f), and none has strayed beyond %.3f\n",
           storage[0].position.c[0], storage[0].position.c[1], radius);
    return storage[0].position.c[0] > 0.99f && radius > 1 && radius < 1.01f ? EXIT_SUCCESS : EXIT_FAILURE;
}
