from typing import Any


class SimpleNamespace:
    def __init__(self, **attributes: Any) -> None:
        for name, value in attributes.items():
            setattr(self, name, value)

    def __repr__(self) -> str:
        fields = ", ".join([f"{name}={value!r}" for name, value in vars(self).items()])
        return f"{'namespace' if type(self) is SimpleNamespace else type(self).__name__}({fields})"
