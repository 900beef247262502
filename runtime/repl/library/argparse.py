"""Options and positional arguments, without subcommands or exclusive groups."""

import os
import sys
from types import SimpleNamespace
from typing import Any

import _native


class Namespace(SimpleNamespace): ...


class ArgumentTypeError(Exception): ...


class HelpFormatter: ...


class ArgumentDefaultsHelpFormatter(HelpFormatter): ...


class RawDescriptionHelpFormatter(HelpFormatter): ...


class RawTextHelpFormatter(HelpFormatter): ...


class BooleanOptionalAction: ...


_FLAG_ACTIONS = ("store_true", "store_false", "store_const", "count", "help", BooleanOptionalAction)


def _is_option(word: str) -> bool:
    return len(word) > 1 and word[0] == "-" and not word[1:].replace(".", "", 1).isdigit()


class ArgumentParser:
    def __init__(
        self,
        prog: Any = None,
        usage: Any = None,
        description: Any = None,
        epilog: Any = None,
        formatter_class: Any = None,
        add_help: bool = True,
    ) -> None:
        self.prog, self.description, self.epilog = prog or os.path.basename(sys.argv[0]), description, epilog
        self._shows_defaults = formatter_class is ArgumentDefaultsHelpFormatter
        self._arguments: list[Any] = []
        self._defaults: dict[str, Any] = {}
        if add_help:
            self.add_argument("-h", "--help", action="help", help="show this help message and exit")

    def add_argument(
        self,
        *names: str,
        action: Any = "store",
        nargs: Any = None,
        const: Any = None,
        default: Any = None,
        type: Any = str,
        choices: Any = None,
        required: bool = False,
        help: str = "",
        metavar: Any = None,
        dest: Any = None,
    ) -> None:
        if action not in (*_FLAG_ACTIONS, "store", "append"):
            _native.fail_unsupported(f"the argparse action {action!r}")
        is_option = names[0].startswith("-")
        long_names = [name for name in names if name.startswith("--")]
        dest = dest or ((long_names or names)[0].lstrip("-").replace("-", "_") if is_option else names[0])
        if action is BooleanOptionalAction:
            names = (*names, *["--no-" + name[2:] for name in long_names])
        if default is None and action in ("store_true", "store_false"):
            default = action == "store_false"
        argument = SimpleNamespace(names=names, action=action, nargs=nargs, const=const, default=default, type=type)
        argument.choices, argument.help, argument.dest, argument.is_option = choices, help, dest, is_option
        argument.is_required = required if is_option else nargs not in ("?", "*")
        listed = choices and "{" + ",".join([str(each) for each in choices]) + "}"
        argument.metavar = metavar or listed or (dest.upper() if is_option else dest)
        self._arguments.append(argument)

    def add_argument_group(self, title: Any = None, description: Any = None) -> Any:
        return self

    def set_defaults(self, **defaults: Any) -> None:
        self._defaults |= defaults

    def _format_argument(self, argument: Any, name: str) -> Any:
        if argument.action in _FLAG_ACTIONS:
            return name
        patterns = {None: "{0}", "?": "[{0}]", "*": "[{0} ...]", "+": "{0} [{0} ...]"}
        values = (patterns.get(argument.nargs) or " ".join(["{0}"] * argument.nargs)).format(argument.metavar)
        return f"{name} {values}" if argument.is_option else values

    def format_usage(self) -> str:
        words = [self.prog]
        for argument in sorted(self._arguments, key=lambda each: not each.is_option):
            text = self._format_argument(argument, argument.names[0])
            words.append(f"[{text}]" if argument.is_option and not argument.is_required else text)
        return f"usage: {' '.join(words)}\n"

    def format_help(self) -> str:
        sections = [self.format_usage()] + ([self.description.strip() + "\n"] if self.description else [])
        for title, is_option in (("positional arguments:\n", False), ("options:\n", True)):
            lines = []
            for argument in [each for each in self._arguments if each.is_option == is_option]:
                names = ", ".join([self._format_argument(argument, name) for name in argument.names])
                text = argument.help.replace("%(default)s", str(argument.default)).replace("%%", "%")
                if self._shows_defaults and text and is_option and argument.action != "help":
                    text += f" (default: {argument.default})"
                lines.append(f"  {names:20}{'  ' if len(names) <= 20 else chr(10) + ' ' * 24}{text}".rstrip() + "\n")
            sections += [title + "".join(lines)] if lines else []
        return "\n".join(sections + ([self.epilog + "\n"] if self.epilog else []))

    def print_help(self) -> None:
        print(self.format_help(), end="")

    def error(self, message: str) -> None:
        print(f"{self.format_usage()}{self.prog}: error: {message}", file=sys.stderr)
        sys.exit(2)

    def _convert(self, argument: Any, word: str) -> Any:
        subject = "argument " + "/".join(argument.names)
        try:
            value = argument.type(word)
        except ArgumentTypeError as failure:
            self.error(f"{subject}: {failure}")
        except (TypeError, ValueError):
            self.error(f"{subject}: invalid {argument.type.__name__} value: {word!r}")
        if argument.choices is not None and value not in argument.choices:
            choices = ", ".join([repr(each) for each in argument.choices])
            self.error(f"{subject}: invalid choice: {value!r} (choose from {choices})")
        return value

    def _find_option(self, name: str) -> Any:
        """Returns the argument and the full name for `name`, which may be an unambiguous prefix."""
        known = [(each, full) for each in self._arguments if each.is_option for full in each.names]
        found = [pair for pair in known if pair[1] == name]
        found = found or [pair for pair in known if name.startswith("--") and pair[1].startswith(name)]
        if len(found) > 1:
            self.error(f"ambiguous option: {name} could match {', '.join([full for _, full in found])}")
        return found[0] if found else (None, name)

    def _get_value_counts(self, argument: Any) -> Any:
        counts = {None: (1, 1), "?": (0, 1), "*": (0, sys.maxsize), "+": (1, sys.maxsize)}
        return counts.get(argument.nargs, (argument.nargs, argument.nargs))

    def _store(self, argument: Any, words: list[str], values: dict[str, Any]) -> None:
        value: Any = [self._convert(argument, word) for word in words]
        if argument.nargs in (None, "?"):
            value = value[0] if value else argument.const
        values[argument.dest] = [*(values[argument.dest] or []), value] if argument.action == "append" else value

    def _parse_option(self, words: list[str], values: dict[str, Any]) -> Any:
        """Removes an option and its values from the front of `words`. Returns its argument, if it is known."""
        name, equals, attached = words[0].partition("=")
        argument, full_name = self._find_option(name)
        if not argument and words[0][1] != "-":
            (argument, full_name), equals, attached = self._find_option(words[0][:2]), "", words[0][2:]
        if not argument:
            return None
        del words[0]
        if argument.action == "help":
            self.print_help()
            sys.exit(0)
        if argument.action in _FLAG_ACTIONS:
            if equals:
                self.error(f"argument {'/'.join(argument.names)}: ignored explicit argument {attached!r}")
            words[:0] = ["-" + attached] if attached else []
            fixed = {"store_true": True, "store_false": False, "store_const": argument.const}
            value = fixed.get(argument.action, not full_name.startswith("--no-"))
            values[argument.dest] = (values[argument.dest] or 0) + 1 if argument.action == "count" else value
            return argument
        min_count, max_count = self._get_value_counts(argument)
        given = [attached] if equals or attached else []
        while not (equals or attached) and words and not _is_option(words[0]) and len(given) < max_count:
            given.append(words.pop(0))
        if len(given) < min_count:
            expected = {None: "one argument", "+": "at least one argument"}.get(
                argument.nargs, f"{min_count} arguments"
            )
            self.error(f"argument {'/'.join(argument.names)}: expected {expected}")
        self._store(argument, given, values)
        return argument

    def parse_known_args(self, args: Any = None) -> Any:
        _native.require_effects_allowed()
        words = list(sys.argv[1:] if args is None else args)
        values: dict[str, Any] = {}
        for argument in [each for each in self._arguments if each.action != "help" and each.dest not in values]:
            default = self._defaults.get(argument.dest, argument.default)
            values.setdefault(argument.dest, argument.type(default) if isinstance(default, str) else default)
        values |= {name: value for name, value in self._defaults.items() if name not in values}
        seen, unknown = [], []
        operands: list[str] = []
        while words:
            if words[0] == "--":
                operands, words = operands + words[1:], []
            elif not _is_option(words[0]):
                operands.append(words.pop(0))
            elif argument := self._parse_option(words, values):
                seen.append(argument)
            else:
                unknown.append(words.pop(0))
        positionals = [each for each in self._arguments if not each.is_option]
        for index, argument in enumerate(positionals):
            min_count, max_count = self._get_value_counts(argument)
            reserved_count = sum([self._get_value_counts(later)[0] for later in positionals[index + 1 :]])
            count = min(max_count, max(len(operands) - reserved_count, min_count))
            if count <= len(operands) and (count or (argument.nargs == "*" and argument.default is None)):
                self._store(argument, operands[:count], values)
                operands = operands[count:]
                seen.append(argument)
        if missing := ["/".join(each.names) for each in self._arguments if each.is_required and each not in seen]:
            self.error(f"the following arguments are required: {', '.join(missing)}")
        return Namespace(**values), unknown + operands

    def parse_args(self, args: Any = None) -> Any:
        namespace, unknown = self.parse_known_args(args)
        if unknown:
            self.error(f"unrecognized arguments: {' '.join(unknown)}")
        return namespace
