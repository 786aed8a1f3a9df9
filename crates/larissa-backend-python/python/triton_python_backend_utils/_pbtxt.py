"""Reads a config.pbtxt for `testing`. It checks only the syntax; `larissa check` does the rest."""

from __future__ import annotations

import ast
import codecs
import collections
import re
from pathlib import Path
from typing import Any

from ._config import Config
from ._errors import TritonModelException

_TOKEN = re.compile(r"""\#.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[\w.+-]+|\S""")
_NUMBER = re.compile(r"[+-]?\.?\d.*")
_MAPS = {"parameters", "input_map", "output_map", "metric_tags", "cc_model_filenames", "inputs"}
_LISTS = {"input", "output", "dims", "shape", "instance_group", "gpus", "preferred_batch_size", "step", "model_warmup"}
_LISTS |= {"control_input", "control", "state", "initial_state", "versions", "batch_input", "batch_output"}
_WORDS = {"true": True, "True": True, "false": False, "False": False}


def read(path: Path) -> Config:
    data = path.read_bytes()
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return _Parser(path, data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")).message("")


class _Parser:
    def __init__(self, path: Path, text: str) -> None:
        lines = enumerate(re.split(r"\r\n?|\n", text), 1)
        tokens = [(token, number) for number, line in lines for token in _TOKEN.findall(line) if token[0] not in "#,;"]
        self._path, self._tokens = path, collections.deque([*tokens, ("", tokens[-1][1] if tokens else 1)])

    def message(self, closer: str) -> Config:
        fields: Config = {}
        while not self._accept(closer):
            if not self._tokens[0][0].isidentifier():
                raise self._unexpected("a field's name")
            name = self._tokens.popleft()[0]
            self._accept(":")
            is_list = self._accept("[")
            values = [] if is_list else [self._value()]
            while is_list and not self._accept("]"):
                values.append(self._value())
            if name in _MAPS:
                fields.setdefault(name, {}).update((entry.get("key", ""), entry.get("value")) for entry in values)
            elif is_list or name in _LISTS:
                fields.setdefault(name, []).extend(values)
            else:
                fields[name] = values[0]
        return fields

    def _value(self) -> Any:
        for opener, closer in ("{", "}"), ("<", ">"):
            if self._accept(opener):
                return self.message(closer)
        pieces = []
        while len(self._tokens[0][0]) > 1 and self._tokens[0][0][0] in "\"'":
            pieces.append(ast.literal_eval(self._tokens.popleft()[0]))
        if pieces:
            return "".join(pieces)
        token = self._tokens[0][0]
        if not token.isidentifier() and not _NUMBER.fullmatch(token):
            raise self._unexpected("a value")
        self._tokens.popleft()
        if token.isidentifier():
            return _WORDS.get(token, token)
        return int(token) if token.lstrip("+-").isdigit() else float(token.rstrip("fF"))

    def _accept(self, token: str) -> bool:
        return self._tokens[0][0] == token and bool(self._tokens.popleft())

    def _unexpected(self, expected: str) -> TritonModelException:
        token, line = self._tokens[0]
        return TritonModelException(f"{self._path}:{line}: expected {expected}, but found {token or 'the end'!r}")
