#pragma once

#include "tests/support/catch.h"
#include "weft/c_api.h"

namespace weft::test {

/// A fixture that releases whatever the C API returns.
struct Objects {
    ~Objects() {
        for (void* object : held) weft_release(object);
    }

    template <class Object, class... Parameters, class... Arguments>
    Object* make(weft_status (*function)(Parameters...), Arguments... arguments) {
        Object* made = get<Object*>(function, arguments...);
        held.push_back(made);
        return made;
    }

    /// Calls a function whose last parameter receives a `Result`.
    template <class Result, class... Parameters, class... Arguments>
    static Result get(weft_status (*function)(Parameters...), Arguments... arguments) {
        Result result{};
        require_ok(function(arguments..., &result));
        return result;
    }

    template <class... Parameters, class... Arguments>
    std::string get_text(weft_status (*function)(Parameters...), Arguments... arguments) {
        const weft_text* text = make<weft_text>(function, arguments...);
        return {weft_text_get_data(text), weft_text_get_size(text)};
    }

    static void require_ok(weft_status status) {
        INFO(weft_last_error());
        REQUIRE(status == WEFT_OK);
    }

    std::vector<void*> held;
};

}  // namespace weft::test
