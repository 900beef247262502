import _native

defaultdict = _native.create_default_dictionary
