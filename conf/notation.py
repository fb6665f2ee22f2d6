"""Lists and mappings as they are typed on a command line, with every word kept as text, in any alphabet.

Hydra's own grammar takes only ASCII as a mapping's keys, and turns 01 into 1. YAML needs a space after each colon.
"""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

Typed: TypeAlias = "str | Sequence[Typed] | Mapping[str, Typed] | None"

DEEPEST = 4
_QUOTED = r"""\s*(?:"([^"]*)"|'([^']*)')\s*"""
_KEY = re.compile(_QUOTED + r"(?=:)|([^,:{}\[\]]*)")
_VALUE = re.compile(_QUOTED + r"(?=[,}\]]|$)|([^,{}\[\]]*)")
_PLAIN = re.compile(r"[^\s,:{}\[\]'\"]([^,:{}\[\]\"]*[^\s,:{}\[\]\"])?")


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.place = text, 0

    def take(self, mark: str) -> bool:
        rest = self.text[self.place :].lstrip()
        if found := rest.startswith(mark):
            self.place = len(self.text) - len(rest) + len(mark)
        return found

    def expect(self, mark: str) -> None:
        if not self.take(mark):
            raise ValueError(f"expected {mark} after {self.text[: self.place]}")

    def word(self, pattern: re.Pattern[str]) -> tuple[str, bool]:
        """The next word, and whether it was in quotes."""
        found = pattern.match(self.text, self.place)
        assert found  # the empty word always matches
        self.place = found.end()
        return (found[3].strip(), False) if found[3] is not None else (found[1] or found[2] or "", True)

    def value(self, depth: int) -> Typed:
        closing = "}" if self.take("{") else "]" if self.take("[") else None
        if closing is None:
            word, quoted = self.word(_VALUE)
            return None if word == "null" and not quoted else word
        if depth == DEEPEST:
            raise ValueError("the brackets go too deep")
        entries: dict[str, Typed] = {}
        while not self.take(closing):
            key = str(len(entries))
            if closing == "}":
                key, _ = self.word(_KEY)
                self.expect(":")
            if key in entries:
                raise ValueError(f"{key} is given twice")
            entries[key] = self.value(depth + 1)
            if not self.take(","):
                self.expect(closing)
                break
        return entries if closing == "}" else list(entries.values())


def parse(text: str) -> Typed:
    """What a text such as {sex: {Niña: female}} or [-999, UNK] stands for."""
    parser = _Parser(text)
    value = parser.value(0)
    if text[parser.place :].strip():
        raise ValueError(f"nothing may follow {text[: parser.place]}")
    return value


def write(value: Typed) -> str:
    """The text that `parse` turns back into this value."""
    if value is None:
        return "null"
    if isinstance(value, str):
        quote = "'" if '"' in value else '"'
        return value if _PLAIN.fullmatch(value) and value != "null" else f"{quote}{value}{quote}"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{write(key)}: {write(own)}" for key, own in value.items()) + "}"
    return f"[{', '.join(map(write, value))}]"
