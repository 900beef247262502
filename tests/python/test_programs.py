"""Whole processes."""

import signal

import pytest

PROGRAM = """
    from __future__ import annotations
    import sys
    import warp as wp
    from warp.optim import Adam
    from warp.types import vector

    def make(length):
        row = vector(length, float)

        @wp.kernel
        def k(x: row):
            print(x)

        return k

    print(wp.__name__, __name__, sys.argv[1:])
    wp.launch(make(2), 1, [(1, 2)], device="cpu")
"""


def test_standing_in_for_warp(python, tmp_path):
    for form in (["program.py"], ["-m", "program"]):
        assert python(PROGRAM, "-m", "weft", *form, "-x").communicate()[0] == "weft __main__ ['-x']\n1 2 \n"
    assert any((tmp_path / "cache").iterdir())


def test_a_kernel_on_the_command_line(python):
    text = "import weft as wp\n@wp.kernel\ndef k():\n    print(7)\nwp.launch(k, 1, device='cpu')"
    assert python("", "-c", text).communicate()[0] == "7\n"


def test_ctrl_c_ends_a_launch_and_the_program_goes_on(python):
    process = python("""
        import threading
        import numpy as np
        import weft as wp

        @wp.kernel
        def spin(flags: wp.array[int]):
            wp.atomic_add(flags, 0, 1)
            while wp.atomic_add(flags, 1, 0) == 0:
                pass

        def announce():
            while not flags[0]:
                pass
            print("spinning", flush=True)

        flags = np.zeros(2, np.int32)
        threading.Thread(target=announce).start()
        try:
            wp.launch(spin, 1, [flags], device="cpu")
        except KeyboardInterrupt:
            flags[1] = 1
            wp.launch(spin, 1, [flags], device="cpu")
            print("launched", flags[0], "times")
    """)
    try:
        assert process.stdout.readline() == "spinning\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "launched 2 times\n"
    finally:
        process.kill()


def test_exit_while_a_daemon_thread_launches(python):
    process = python("""
        import threading
        import weft as wp

        @wp.kernel
        def advance(x: wp.array[float]):
            x[wp.tid()] = wp.sin(x[wp.tid()])

        def run_simulation():
            while True:
                wp.launch(advance, x.size, [x], device="cpu")
                is_running.set()

        x, is_running = wp.zeros(100_000, device="cpu"), threading.Event()
        threading.Thread(target=run_simulation, daemon=True).start()
        is_running.wait()
    """)
    assert (process.communicate(timeout=60)[0], process.returncode) == ("", 0)


@pytest.mark.parametrize("statement", ["asyncio.run(run_async())", "signal.signal(signal.SIGINT, print); run()"])
def test_ctrl_c_ends_a_launch_under_other_handlers(python, statement):
    process = python(f"""
        import asyncio, os, signal, threading, time
        import weft as wp

        @wp.kernel
        def spin(x: wp.array[int]):
            wp.atomic_exch(x, 1, 1)
            while x[0] == 0:
                pass

        def interrupt():
            while not x.numpy()[1]:
                time.sleep(0.01)
            while not is_done.wait(0.05):
                os.kill(os.getpid(), signal.SIGINT)

        def run():
            try:
                wp.launch(spin, 1, [x], device="cpu")
            except KeyboardInterrupt:
                os._exit(7)

        async def run_async():
            run()

        x, is_done = wp.zeros(2, int, device="cpu"), threading.Event()
        threading.Thread(target=interrupt, daemon=True).start()
        {statement}
    """)
    assert process.wait(timeout=60) == 7


def test_install_after_warp_is_an_error(python):
    process = python("""
        import sys, types, weft
        sys.modules["warp"] = types.ModuleType("warp")
        weft.install()
    """)
    assert process.communicate()[0].endswith("call weft.install() before the first 'import warp'\n")


def test_library_of_another_warp_version_is_an_error(python, tmp_path):
    (tmp_path / "warp").mkdir()
    (tmp_path / "warp/__init__.py").touch()
    (tmp_path / "warp/config.py").write_text('version: str = "1.9.1"\n')
    assert (
        python("import warp.sparse", "-m", "weft", "program.py")
        .communicate()[0]
        .endswith("Weft runs warp.sparse of Warp 1.21, but Warp 1.9.1 is installed: pip install 'warp-lang==1.21.*'\n")
    )
