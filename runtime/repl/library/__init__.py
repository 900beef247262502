"""The modules that programs can import in a `Session`. They are compiled into the library and run by its interpreter.

A file `a_b.py` is the module `a.b`. Where the front end has a module of the same name, the file adds to it. `_native`
is the table of C++ functions in runtime/repl/native.h.
"""
