"""The fields of a model's config, as `larissa-config` declares them and as the reference lists them."""

import re

from .pages import ROOT, prose

SOURCE = "\n".join(file.read_text() for file in sorted((ROOT / "crates/larissa-config/src/schema").glob("*.rs")))


def _declared(macro, member):
    bodies = "".join(re.findall(rf"(?ms)^{macro}! \{{\n(.*?)^\}}", SOURCE))
    types = re.findall(r"(?ms)^    (\w+)[^{\n]*\{(\}|.*?^    \})", bodies)
    return {name: dict(re.findall(member, body)) for name, body in types}


MESSAGES = _declared("message", r"(?m)^        (\w+): (.+),$")
CHOICES = _declared("choice", r'(?m)^        (\w+) = "(\w+)",$')


def inner_type(rust_type):
    return re.findall(r"\w+", rust_type)[-1]


def steps(path):
    """(message, field) for each part of a path such as `input.reshape.shape`; None if there is no such field."""
    message, found = "ModelConfig", []
    for field in path.split("."):
        if field not in MESSAGES.get(message, {}):
            return None
        found.append((message, field))
        message = inner_type(MESSAGES[message][field])
    return found


def documented():
    """(paths, result) for each field in the reference. It has a path for each name in its section's heading."""
    prefixes = []
    for line in prose("docs/config.md").splitlines():
        if line.startswith("#"):
            prefixes = [f"{name}." for name in re.findall(r"`(.+?)`", line)] or [""]
        elif line.startswith("| `"):
            _, names, result, *_ = line.split("|")
            for name in re.findall(r"`(.+?)`", names):
                yield [prefix + name for prefix in prefixes], result.strip()


def setting(path, beside):
    """Text that sets a field to something other than its default. `beside` has more for the messages on its way."""
    text = None
    for message, field in reversed(steps(path)):
        rust_type = MESSAGES[message][field]
        value = _some_value(inner_type(rust_type)) if text is None else f"{{ {text} }}"
        value = f'{{ key: "key" value: {value} }}' if rust_type.startswith("BTreeMap") else value
        text = f"{field}: {value} {beside.get(message, '')}"
    return text


def _some_value(name):
    if name in CHOICES:
        return list(CHOICES[name].values())[-1]
    return "{}" if name in MESSAGES else {"bool": "true", "String": '"text"'}.get(name, "1")
