#include "tests/tools/process.h"

using namespace weft;
using namespace weft::test;

namespace {

struct Repl : TemporaryDirectory {
    ProcessResult feed(std::string_view input) const { return run_weft(*this, {"repl"}, text(input)); }

    /// Checks that the input prints this, and no error.
    void says(std::string_view input, std::string_view expected) const {
        const ProcessResult outcome = feed(input);
        CHECK_THAT(outcome.err, Catch::Matchers::Equals(""));
        CHECK(outcome.out == text(expected));
        CHECK(outcome.status == 0);
    }
};

}  // namespace

TEST_CASE_METHOD(Repl, "expressions are evaluated at once", "[repl]") {
    says(R"(
        wp.cross(wp.vec3(1.0, 0.0, 0.0), wp.vec3(0.0, 1.0, 0.0))
        n = -3
        n += 1
        print(n ** 2, 7 / 2, f"n is {n}", [n * n for n in range(3)])
        @wp.func
        def halves(x: float):
            return wp.floor(x), wp.frac(x)
        whole, rest = halves(2.25)
        wp.sqrt(rest) + whole
        v = wp.normalize(wp.vec2d(3.0, 4.0))
        v.y
        wp.printf("%d!\n", n)
        halves
        size: int = 2
        print(wp.zeros(size, dtype=wp.vec3).numpy().shape, size, sep=";")
    )",
         R"(
        [0. 0. 1.]
        4 3.5 n is -2 [0, 1, 4]
        2.5
        0.8
        -2!
        <wp.func halves>
        (2, 3);2
    )");
}

TEST_CASE_METHOD(Repl, "arrays are made, changed, launched on and saved in Warp's spelling", "[repl]") {
    says(R"(
        import warp as wp
        import numpy as np
        @wp.kernel
        def scale(x: wp.array2d[float], by: float):
            i, j = wp.tid()

            x[i, j] *= by
        a = wp.array([[1.0, 2.0],
                      [3.0, 4.0]], dtype=float)
        for step in range(1, 4):
            if step > 1:
                wp.launch(scale, dim=a.shape, inputs=[a, step])
        a[0, 0] += 0.5
        a[1].fill_(-1)
        print(a.numpy())
        wp.atomic_max(a, 1, 1, a[0, 1])
        np.save("a", a[:, ::-1])
        wp.array(np.load("a.npy"), dtype=wp.vec2d)[1] * wp.float64(2.0)
        print(wp.ones(2, dtype=wp.vec2i).size, wp.full(2, 7), len(a), a.dtype)
    )",
         R"(
        [[ 6.5 12. ]
         [-1.  -1. ]]
        -1.0
        [24. -2.]
        2 [7 7] 2 float32
    )");
}

TEST_CASE_METHOD(Repl, "what depends on a definition follows it", "[repl]") {
    says(R"(
        GAIN = 2.0
        Row = wp.types.vector(2, float)
        @wp.struct
        class Model:
            rows: wp.array[Row]
        @wp.func
        def f(x: float):
            return x * GAIN
        @wp.kernel
        def k(m: Model):
            print(f(wp.max(m.rows[0])))
        m = Model()
        m.rows = wp.array([[1.0, 2.0]], dtype=Row)
        wp.launch(k, 1, [m])
        GAIN = 3.0
        wp.launch(k, 1, [m])
        @wp.func
        def f(x: float):
            return x + GAIN
        wp.launch(k, 1, [m])
        Row = wp.vec3
        wp.launch(k, 1, [Model(rows=wp.ones(1, dtype=Row))])
    )",
         "4\n6\n5\n4\n");
}

TEST_CASE_METHOD(Repl, "a tape gives gradients", "[repl]") {
    says(R"(
        @wp.kernel
        def squares(x: wp.array[float], total: wp.array[float]):
            total[0] += x[wp.tid()] ** 2.0
        x = wp.array([1.0, 2.0], dtype=float, requires_grad=True)
        loss = wp.zeros(1, dtype=float, requires_grad=True)
        tape = wp.Tape()
        with tape:
            wp.launch(squares, dim=2, inputs=[x], outputs=[loss])
        tape.backward(loss)
        print(loss[0], x.grad)
        tape.zero()
        with wp.Tape() as other:
            wp.launch(squares, 1, [x, loss])
        other.backward(grads={loss: wp.full(1, 10.0)})
        x.grad
    )",
         "5.0 [2. 4.]\n[20.  0.]\n");
}

TEST_CASE_METHOD(Repl, "launches compute tangents once an array has one", "[repl]") {
    says(R"(
        @wp.kernel
        def cubes(x: wp.array[float], total: wp.array[float]):
            total[0] += x[wp.tid()] ** 3.0
        x = wp.array([1.0, 2.0], dtype=float, requires_grad=True)
        loss = wp.zeros(1, dtype=float, requires_grad=True)
        x.tangent.assign([1.0, -1.0])
        with wp.Tape() as tape:
            wp.launch(cubes, 2, [x, loss])
        tape.backward(loss.tangent)
        print(loss.tangent, x.grad)
    )",
         "[-9.] [  6. -12.]\n");
}

TEST_CASE_METHOD(Repl, "no error loses a definition", "[repl]") {
    const ProcessResult outcome = feed(R"(
        @wp.kernel
        def k(x: wp.array[int]):
            x[wp.tid()] += 1
        a = wp.zeros(2, dtype=int)
        @wp.kernel
        def k(x: wp.array[int]):
            x[0] = absent
        a = wp.zeros(-1)
        wp.launch(k, 3, [wp.clone(a)])
        wp.launch(k, 2, [a, a])
        a[2]
        b = (1 +
        :nothing
        wp.launch(k, 2, [a])
        print(a)
    )");
    CHECK(outcome.out == "[1 1]\n");
    CHECK(outcome.status == 1);
    for (const char* said :
         {"'absent'", "note: the earlier definition stands\n", "an extent is from 0 to 2147483647, not -1\n",
          "x[wp.tid()] += 1", "kernel 'k' takes 'x', but was given 2 arguments\n",
          "index 2 is out of range for an extent of 2\n", "b = (1 +", "no command is called :nothing"}) {
        INFO(said << " in\n" << outcome.err);
        CHECK(has(outcome.err, said));
    }
}

TEST_CASE_METHOD(Repl, "commands load, list, time and draw", "[repl]") {
    write("lib/sizes.py", "STEP = 0.5\n");
    write("lib/ramp.py", text(R"(
        import warp as wp
        import torch
        from sizes import STEP
        data = torch.ones(3)
        @wp.kernel
        def ramp(image: wp.array2d[float]):
            i, j = wp.tid()
            image[i, j] = STEP * float(i + j)
        print("host code")
    )"));
    const ProcessResult outcome = feed(R"(
        :load lib/ramp.py
        image = wp.zeros((2, 3))
        :device cpu
        :time wp.launch(ramp, image.shape, [image])
        :picture ramp.png image
        image[1]
        :ir ramp
        :asm ramp
        help(wp.atomic_sub)
        :quit
        print("after")
    )");
    CHECK_THAT(outcome.err, Catch::Matchers::Equals(""));
    for (const char* said : {" ms running kernels, ", "[0.5 1.  1.5]\n", "@ramp(", "ret", "atomic_sub("}) {
        INFO(said);
        CHECK(has(outcome.out, said));
    }
    CHECK(!has(outcome.out, "host code"));
    CHECK(!outcome.out.ends_with("after\n"));
    CHECK(read("ramp.png").substr(12, 12) == std::string("IHDR\0\0\0\3\0\0\0\2", 12));
}

TEST_CASE_METHOD(Repl, "loops, f-strings and the last value work as in Python", "[repl]") {
    const ProcessResult result = run_weft(*this, {"repl"}, text(R"(
        a = wp.array([0.25, 2.0], dtype=float)
        n = 0
        while n < 9:
            n += 1
            if n == 1:
                continue
            if n == 3:
                break
            print(f"{n:2d} {a[0]:.{n}f}")
        a[1]
        _ * 4.0
        a["mass"]
        exit
        n
    )"));
    CHECK(result.out == " 2 0.25\n2.0\n8.0\n");
    CHECK(result.err == text(R"(
        <repl>:1:1: error: invalid array index 'mass'; expected an integer or a slice
            1 | a["mass"]
              | ^~~~~~~~~
    )"));
}

TEST_CASE_METHOD(Repl, "a session is reloaded, saved and restored", "[repl]") {
    write("bodies.py", text(R"(
        import warp as wp
        @wp.struct
        class Body:
            mass: float
        @wp.struct
        class Scene:
            gravity: wp.vec2
            bodies: wp.array[Body]
        @wp.kernel
        def grow(scene: Scene):
            scene.bodies[0].mass = scene.bodies[0].mass + scene.gravity.y
    )"));
    const ProcessResult saved = run_weft(*this, {"repl", "bodies.py"}, text(R"(
        scene = Scene(gravity=wp.vec2(0.0, 2.0))
        scene.bodies = wp.zeros(1, dtype=Body)
        tape = wp.Tape()
        import math
        :reload
        wp.launch(grow, dim=1, inputs=[scene])
        :variables
        :save session.py
        :save bodies.py
    )"));
    CHECK(saved.out == "scene: Scene\ntape: Tape\n'tape' is not saved: Tape has no source form\n");
    CHECK(saved.err == "error: cannot write 'bodies.py': it is a loaded file, whose host code would be lost\n");
    const ProcessResult restored = run_weft(
        *this, {"repl"}, read("session.py") + "wp.launch(grow, dim=1, inputs=[scene])\nscene.bodies[0].mass\n");
    CHECK(restored.out + restored.err == "4.0\n");
}

TEST_CASE_METHOD(Repl, "volumes and textures are values in the REPL and on the command line", "[repl]") {
    write("sample.py", text(R"(
        import warp as wp
        @wp.kernel
        def sample(volume: wp.uint64, texture: wp.Texture1D, out: wp.array[float]):
            out[0] = wp.volume_sample_f(volume, wp.vec3(0.0, 0.0, 0.5), wp.Volume.LINEAR)
            out[1] = wp.texture_sample(texture, 1.0, dtype=float)
    )"));
    save_nvdb(Volume::from_dense(Device().array(Scalar::Float32, {1, 1, 2}, std::vector{1, 2}), 0), path("fog.nvdb"));
    const ProcessResult launched =
        run_weft(*this, {"run", "sample.py", "sample", "volume=volume('fog.nvdb')",
                         "texture=wp.Texture1D([2.0, 4.0], address_mode=wp.TextureAddressMode.WRAP)", "out=zeros(2)",
                         "--dim", "1"});
    CHECK(launched.out + launched.err == "out = [1.5 3. ]\n");
    const ProcessResult typed = run_weft(*this, {"repl", "sample.py"}, text(R"(
        volume = wp.Volume.load_from_numpy(wp.ones((1, 1, 1)), bg_value=4.0)
        texture = wp.Texture1D(wp.array([2.0, 4.0], dtype=float))
        out = wp.zeros(2)
        wp.launch(sample, dim=1, inputs=[volume.id, texture, out])
        out
    )"));
    CHECK(typed.out + typed.err == "[2.5 4. ]\n");
}

TEST_CASE_METHOD(Repl, "arrays have arithmetic and reductions, and host functions launch kernels", "[repl]") {
    says(R"(
        @wp.struct
        class Body:
            position: wp.vec2
        @wp.kernel
        def advance(x: wp.array[float], step: float):
            x[wp.tid()] += step
        def simulate(x, count=2):
            for _ in range(count):
                wp.launch(advance, len(x), [x, 0.5])
            return x
        x = simulate(wp.array(np.linspace(0.0, 1.0, 3), dtype=float))
        x *= 2
        1.0 - x * x
        print(x.sum(), sum(x), (1, "a"), f"{x.max():.2f}", wp.map(lambda v, n: wp.vec2(v, n), x[:1], 7.0))
        x.numpy()
        bodies = wp.zeros(2, dtype=Body)
        bodies[1].position.y += 3.0
        bodies.numpy()["position"][1]
        for text in "ab": text
        [] * 10**18
    )",
         R"(
        [ -3.  -8. -15.]
        9.0 9.0 (1, 'a') 4.00 [[2. 7.]]
        array([2., 3., 4.], dtype=float32)
        array([0., 3.], dtype=float32)
        'a'
        'b'
        []
    )");
}

TEST_CASE_METHOD(Repl, "kernels follow constants however they are changed", "[repl]") {
    says(R"(
        class Settings:
            gain = 1
        OFFSET = 0
        @wp.func
        def combine(a, b):
            return a + b
        @wp.kernel
        def show():
            print(combine(Settings.gain, OFFSET))
        for OFFSET in (10, 20):
            wp.launch(show, 1)
        Settings.gain = 2
        wp.launch(show, 1)
        @wp.func
        def combine(a, b):
            return a * b
        wp.launch(show, 1)
    )",
         "11\n21\n22\n40\n");
}

TEST_CASE_METHOD(Repl, "errors point into the loaded file, and show no library code", "[repl]") {
    write("model.py", text(R"(
        import warp as wp
        state = wp.zeros(2)
        @wp.kernel
        def shift(x: wp.array[float]):
            x[wp.tid() + 1] = 1.0
        def step(x):
            wp.launch(shift, len(x), [x])
    )"));
    const ProcessResult result = run_weft(*this, {"repl", "model.py"}, text(R"(
        state
        state = wp.full(1, 5.0)
        :reload
        step(state)
        np.stack([state, [1, 2]])
        state
    )"));
    CHECK(result.out == "[5.]\n");
    CHECK(result.err == text(R"(
        model.py:2:9: error: this is host code, which is not run when a file is loaded
            2 | state = wp.zeros(2)
              |         ^~~~~~~~~~~
        note: so 'state' was not loaded
        model.py:5:5: error: index 1 is out of range for 'x', which has 1 element
            5 |     x[wp.tid() + 1] = 1.0
              |     ^~~~~~~~~~~~~~~
        note: in thread 0
        model.py:7:5: note: called from here
            7 |     wp.launch(shift, len(x), [x])
              |     ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~
        <repl>:1:1: note: in the call of 'step'
            1 | step(state)
              | ^~~~~~~~~~~
        <repl>:1:1: error: cannot concatenate arrays of shapes (1, 1) and (1, 2) along axis 0
            1 | np.stack([state, [1, 2]])
              | ^~~~~~~~~~~~~~~~~~~~~~~~~
    )"));
}

TEST_CASE_METHOD(Repl, "pictures and plots are drawn as text", "[repl]") {
    const ProcessResult picture = feed(":picture [[0, 1, 2]]\n");
    CHECK(picture.out + picture.err == "    ++++@@@@\n    ++++@@@@\n");
    const ProcessResult plot = feed(":plot [2.5, np.nan, -1.0]\n:plot [np.nan]\n:plot 3\n");
    CHECK(plot.out.starts_with("2.5 ┤⠁\n    │\n"));
    CHECK(has(plot.out, " -1 ┤" + std::string(73, ' ') + "⢀\n    └──"));
    CHECK(plot.err == "error: the array has no finite value to plot\nerror: expected an array, got int32\n");
}

TEST_CASE_METHOD(Repl, "a file is edited, reloaded and plotted at a terminal", "[repl][terminal]") {
    const auto save = [&](const std::string& height) {
        write("wave.py",
              "import warp as wp\n@wp.struct\nclass Node:\n    height: float\n@wp.kernel\n"
              "def shape(nodes: wp.array[Node]):\n    i = wp.tid()\n    nodes[i].height += " +
                  height + "\n");
    };
    save("float(i)");
    Terminal terminal(*this, {"repl", "wave.py"});
    const auto enter = [&](std::string_view keys, std::string_view answer, std::string_view prompt = ">>> ") {
        terminal.wait_for_text(prompt);
        terminal.type(keys);
        return terminal.wait_for_text(answer);
    };
    enter("nodes = wp.zeros(8, dtype=Node)\r", "\r\n");
    // The REPL indents each line, and one Backspace removes a level.
    enter("def run():\r", "\r\n");
    enter("for _ in range(2):\r", "\r\n", "...     ");
    enter("wp.launch(shape, 8, [nodes])\r", "\r\n", "...         ");
    enter("\x7freturn nodes.numpy()['height']\r", "\r\n", "...         ");
    enter("\r", "\r\n", "...     ");
    CHECK(has(enter(":plot run()\r", "└"), "14 ┤"));

    save("oops");
    enter(":reload\r", "\r\n");
    enter(":plot run()\r", "wave.py:8:24");
    save("-float(i * i)");
    enter(":reload\r", "\r\n");
    CHECK(has(enter(":plot run()\r", "└"), "-84 ┤"));
    enter(":picture np.eye(2)\r", "\x1b[38;2;255;255;255m");

    enter("count = 0\r", "\r\n");
    enter("while True: count += 1; print('loop', 'ing') if count == 2 else None\r", "\r\n");
    terminal.wait_for_text("loop ing");
    terminal.type("\x03");
    terminal.wait_for_text("interrupted");
    enter("count > 1 and nodes[7].height\r", "-84.0\r\n");
    enter("exit\r", "\r\n");
    CHECK(terminal.wait_for_exit() == 0);
}

TEST_CASE_METHOD(Repl, "a script has its arguments and exit status, and names what it cannot run", "[repl][script]") {
    write("model.py",
          "\xEF\xBB\xBFimport sys\r\nimport torch\r\nSIZE = 1\r\nprint(sys.argv, SIZE)\r\nif len(sys.argv) > 1:\r\n"
          "\tsys.exit(7)\r\ntry:\r\n\ttorch.ones(3)\r\nexcept Exception:\r\n\tprint('hidden')");
    const ProcessResult exited = run_weft(*this, {"script", "-D", "SIZE=SIZE*4", "model.py", "--threads", "-x", "a b"});
    CHECK(exited.out + exited.err == "['model.py', '--threads', '-x', 'a b'] 4\n");
    CHECK(exited.status == 7);
    const ProcessResult failed = run_weft(*this, {"script", "model.py"});
    CHECK(failed.out == "['model.py'] 1\n");
    CHECK(failed.err.starts_with("model.py:8:2: error: 'torch.ones' is not available without Python\n"));
    CHECK(failed.status == 1);
}

TEST_CASE_METHOD(Repl, "a terminal has editing, completion, history and Ctrl-C", "[repl][terminal]") {
    Terminal terminal(*this, {"repl"});
    const auto enter = [&](std::string_view keys, std::string_view answer) {
        terminal.wait_for_text(">>> ");
        terminal.type(keys);
        terminal.wait_for_text(answer);
    };
    enter("wp.length_s\t(wp.vec2(3.0, 4.0))\r", "25.0\r\n");
    enter("\x1b[A\x01-\r", "-25.0\r\n");  // The last line again, with a minus at its start.
    enter("wp.atomic_m\t", "wp.atomic_max  wp.atomic_min");
    enter("\x03", "\r\n");
    enter("flag = wp.zeros(1, dtype=int)\r", "\r\n");
    // A paste, with an empty line in the middle of a kernel.
    enter(
        "@wp.kernel\rdef spin(flag: wp.array[int]):\r\tflag[0] = 1\r\r\twhile wp.atomic_add(flag, 0, 0) == "
        "1:\r\t\tpass\r",
        "pass\r\n... ");
    terminal.type("\r");
    enter("print('go', 'ing'); wp.launch(spin, 1, [flag])\r", "go ing\r\n");
    terminal.type("\x03");
    terminal.wait_for_text("error:");
    enter("flag.size + 41\r", "42\r\n");
    enter("\x04", "\r\n");
    CHECK(terminal.wait_for_exit() == 0);

    Terminal later(*this, {"repl"});
    later.wait_for_text(">>> ");
    later.type("\x1b[A");
    later.wait_for_text("flag.size + 41");
}

TEST_CASE_METHOD(TemporaryDirectory, "the reload example follows its file", "[examples][terminal]") {
    const auto save = [&](const std::string& level) {
        write("pattern.py",
              "import warp as wp\n@wp.kernel\ndef shade(time: float, a: wp.array2d[float]):\n"
              "    i, j = wp.tid()\n    a[i, j] = " +
                  level + "\n");
    };
    save("1.0");
    Terminal terminal(*this, {"pattern.py"}, RELOAD_EXAMPLE);
    terminal.wait_for_text("@@@@\r\nversion 1");
    save("oops");
    terminal.wait_for_text("@@@@\r\npattern.py:5:15: error:");
    save("0.5");
    terminal.wait_for_text("====\r\nversion 2");
}
