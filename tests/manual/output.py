"""Compares what a command printed with what the manual shows."""

import math
import re

FRACTION = r"(-?\d+\.\d+(?:e[-+]?\d+)?|-?\d+e[-+]?\d+)"


def agree(shown, printed):
    """White space does not count, nor do the last digits of a fraction, which differ between processors."""
    shown, printed = (re.split(FRACTION, text) for text in (shown, printed))
    words = [["".join(part.split()) for part in parts[::2]] for parts in (shown, printed)]
    pairs = zip(shown[1::2], printed[1::2], strict=True)
    return words[0] == words[1] and all(math.isclose(float(a), float(b), rel_tol=1e-3, abs_tol=2e-6) for a, b in pairs)
