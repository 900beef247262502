#!/usr/bin/env python3
"""The `weft` on the PATH. It becomes the executable in the package, which it finds without importing the package."""

import importlib.util
import os
import sys

package = importlib.util.find_spec("weft")
if package is None or package.origin is None:
    sys.exit(f"weft: the package 'weft' is not installed for {sys.executable}")
os.execv(os.path.join(os.path.dirname(package.origin), "weft"), ["weft", *sys.argv[1:]])
