"""Runs a Python program in which `import warp` gives Weft.

usage: python -m weft [--check-races] (SCRIPT | -m MODULE | -c CODE) [ARGUMENT...]

--check-races  Warn of each data race in a CPU launch, and exit with status 3 if there was any.
"""

import os
import runpy
import sys

from weft import config
from weft._compat.importer import install
from weft._errors import reported_races

_KERNEL_FAULT_STATUS = 3


def run_program(arguments: list[str]) -> None:
    option = arguments.pop(0) if arguments[:1] in (["-m"], ["-c"]) else None
    if not arguments or (not option and arguments[0].startswith("-")):
        asked = arguments[:1] in (["-h"], ["--help"])
        print(__doc__, end="", file=sys.stdout if asked else sys.stderr)
        sys.exit(0 if asked else 2)
    if not option and not os.path.exists(arguments[0]):
        sys.exit(f"weft: cannot open '{arguments[0]}': there is no such file")
    install()
    sys.argv = arguments
    if option == "-m":
        runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
    elif option == "-c":
        code, sys.argv[0] = arguments[0], "-c"
        exec(code, {"__name__": "__main__"})
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(arguments[0]))
        runpy.run_path(arguments[0], run_name="__main__")


def main(arguments: list[str]) -> None:
    if arguments[:1] != ["--check-races"]:
        return run_program(arguments)
    config.check_races = "warn"
    try:
        run_program(arguments[1:])
    except SystemExit as request:
        if request.code not in (None, 0):
            raise
    if reported_races:
        sys.exit(_KERNEL_FAULT_STATUS)


if __name__ == "__main__":
    main(sys.argv[1:])
