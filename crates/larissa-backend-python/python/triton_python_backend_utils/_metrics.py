from __future__ import annotations

import enum
import math
from collections.abc import Mapping, Sequence

from . import _host
from ._errors import TritonModelException


class MetricKind(enum.Enum):
    COUNTER, GAUGE, HISTOGRAM = "counter", "gauge", "histogram"


class Metric:
    """One series of a family. Instances and models that give the same labels share it."""

    def __init__(self, family: MetricFamily, labels: Mapping[str, str], buckets: Sequence[float] | None) -> None:
        self._name, self._kind, self._host = family._name, family._kind, _host.current
        if (buckets is None) == (self._kind is MetricKind.HISTOGRAM):
            raise TritonModelException(f"metric {self._name!r}: histograms need buckets, and other kinds have none")
        description = {
            "name": self._name,
            "help": family._description,
            "kind": self._kind.value,
            "labels": {str(key): str(value) for key, value in sorted(labels.items())},
            "buckets": [float(bound) for bound in (() if buckets is None else buckets) if math.isfinite(bound)],
        }
        self._number = self._host.metric(description)

    def increment(self, value: float) -> None:
        self._require("increment", MetricKind.COUNTER, MetricKind.GAUGE)
        if self._kind is MetricKind.COUNTER and not value >= 0:
            raise TritonModelException(f"metric {self._name!r} is a counter, and cannot go up by {value}")
        self._host.record(self._number, float(value), False)

    def set(self, value: float) -> None:
        self._require("set", MetricKind.GAUGE)
        self._host.record(self._number, float(value), True)

    def observe(self, value: float) -> None:
        self._require("observe", MetricKind.HISTOGRAM)
        self._host.record(self._number, float(value), False)

    def value(self) -> float:
        self._require("value", MetricKind.COUNTER, MetricKind.GAUGE)
        return self._host.value(self._number)

    def _require(self, method: str, *kinds: MetricKind) -> None:
        if self._kind not in kinds:
            raise TritonModelException(f"metric {self._name!r} is a {self._kind.value}, which has no {method}()")


_Series = Metric


class MetricFamily:
    """A metric that the server exports with its own."""

    COUNTER, GAUGE, HISTOGRAM = tuple(MetricKind)

    def __init__(self, name: str, description: str, kind: MetricKind) -> None:
        self._name, self._description, self._kind = str(name), str(description), MetricKind(kind)

    def Metric(self, labels: Mapping[str, str] | None = None, buckets: Sequence[float] | None = None) -> _Series:
        return _Series(self, labels or {}, buckets)
