"""A model's config, as the dictionary that its JSON gives."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

Config = dict[str, Any]

_UNSET: tuple[Any, ...] = (None, [], "TYPE_INVALID", False)


def _find(config: Mapping[str, Any], side: str, name: str) -> Config | None:
    return next((tensor for tensor in config.get(side, ()) if tensor["name"] == name), None)


def get_input_config_by_name(model_config: Mapping[str, Any], name: str) -> Config | None:
    return _find(model_config, "input", name)


def get_output_config_by_name(model_config: Mapping[str, Any], name: str) -> Config | None:
    return _find(model_config, "output", name)


def using_decoupled_model_transaction_policy(model_config: Mapping[str, Any]) -> bool:
    return bool(model_config.get("model_transaction_policy", {}).get("decoupled"))


class ModelConfig:
    """What `auto_complete_config` fills in. A value that contradicts config.pbtxt raises ValueError."""

    def __init__(self, model_config: str) -> None:
        self._model_config: Config = json.loads(model_config)

    def as_dict(self) -> Config:
        return self._model_config

    def __str__(self) -> str:
        return json.dumps(self._model_config)

    def set_max_batch_size(self, max_batch_size: int) -> None:
        written = self._model_config.get("max_batch_size", 0)
        if written > max_batch_size:
            raise ValueError(f"the config has max_batch_size {written}, but the model takes only {max_batch_size}")
        self._model_config["max_batch_size"] = max_batch_size

    def set_dynamic_batching(self) -> None:
        if "sequence_batching" in self._model_config:
            raise ValueError("the config has sequence_batching, but the model asks for dynamic_batching")
        self._model_config.setdefault("dynamic_batching", {})

    def add_input(self, input: Mapping[str, Any]) -> None:
        self._add("input", input, {"optional"})

    def add_output(self, output: Mapping[str, Any]) -> None:
        self._add("output", output, set())

    def set_model_transaction_policy(self, transaction_policy_dict: Mapping[str, bool]) -> None:
        policy = self._model_config.setdefault("model_transaction_policy", {})
        for key, value in transaction_policy_dict.items():
            if key != "decoupled":
                raise ValueError(f"a transaction policy has only 'decoupled', not {key!r}")
            if policy.setdefault(key, value) != value:
                raise ValueError(f"the config has decoupled: {policy[key]}, but the model says {value}")

    def _add(self, side: str, tensor: Mapping[str, Any], optional_keys: set[str]) -> None:
        required = {"name", "data_type", "dims"}
        if not required <= tensor.keys() <= required | optional_keys:
            raise ValueError(f"an {side} has the keys {sorted(required | optional_keys)}, not {sorted(tensor)}")
        given = {**tensor, "dims": [int(size) for size in tensor["dims"]]}
        written = _find(self._model_config, side, given["name"])
        if written is None:
            self._model_config.setdefault(side, []).append(given)
            return
        for key, value in given.items():
            if written.get(key) not in _UNSET and written[key] != value:
                raise ValueError(
                    f"{side} {given['name']!r}: the config has {key} {written[key]}, but the model says {value}"
                )
        written.update(given)
