#include <cstdlib>

#define CATCH_CONFIG_RUNNER
#include "tests/support/catch.h"

int main(int argc, char** argv) {
    setenv("WEFT_VERIFY_IR", "1", 0);
    return Catch::Session().run(argc, argv);
}
