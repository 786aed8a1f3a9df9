"""The repository's Markdown files: their code blocks, links and anchors."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]

FENCE = re.compile(r"^(?P<indent> *)```(?P<language>[\w,-]*)\n(?P<text>.*?)^ *```$", re.M | re.S)
SHELLS = ("sh", "bash", "shell", "console")
OUTPUTS = ("json", "text")


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str
    output: str | None

    def __str__(self):
        return f"{self.page}:{self.line}"


def all_pages():
    found = []
    for folder, folders, files in os.walk(ROOT):
        folders[:] = [name for name in folders if name not in ("target", "node_modules") and name[0] != "."]
        found += [str(Path(folder, name).relative_to(ROOT)) for name in files if name.endswith(".md")]
    return sorted(found)


def manual_pages():
    return [page for page in all_pages() if re.fullmatch(r"README\.md|docs/.*|examples/(.*/)?README\.md", page)]


def blocks(page):
    source = (ROOT / page).read_text()

    def text(fence):
        return re.sub(f"(?m)^{fence['indent']}", "", fence["text"])

    fences = list(FENCE.finditer(source))
    for fence, after in zip(fences, [*fences[1:], None], strict=False):
        follows = after and after["language"] in OUTPUTS and not source[fence.end() : after.start()].strip()
        line = source.count("\n", 0, fence.start()) + 1
        yield Block(page, line, fence["language"], text(fence), text(after) if follows else None)


def shell_blocks(page):
    return [block for block in blocks(page) if block.language in SHELLS]


def prose(page):
    return FENCE.sub("", (ROOT / page).read_text())


def links(page):
    text = re.sub(r"`[^`\n]*`", "code", prose(page))
    return re.findall(r"\]\(([^)\s]+)[^)]*\)", text) + re.findall(r"(?m)^\[[^\]]+\]: +(\S+)", text)


def anchors(page):
    """As GitHub makes them from headings."""
    seen, found = Counter(), set()
    for heading in re.findall(r"(?m)^#+ +(.+)$", prose(page)):
        words = re.sub(r"\[([^\]]*)\]\([^)]*\)", r"\1", heading)
        slug = re.sub(r"[^\w -]", "", words.strip().lower()).replace(" ", "-")
        found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
        seen[slug] += 1
    return found
