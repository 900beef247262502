"""`warp.autograd`, loaded from the installed Warp."""

import sys

from weft._compat.importer import import_warp_module

sys.modules[__name__] = import_warp_module("autograd")
