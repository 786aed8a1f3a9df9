"""The manual's shell blocks run as they are written, or are listed with the reason that they cannot."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from manual import commands, output
from manual.exceptions import DOWNLOADS, EXCEPTIONS, reason_for
from manual.pages import ROOT, Block, manual_pages, shell_blocks
from manual.reader import Reader

BLOCKS = [block for page in manual_pages() for block in shell_blocks(page)]


def by_page(reason):
    chosen = [block for block in BLOCKS if reason_for(block) == reason]
    pages = dict.fromkeys(block.page for block in chosen)
    return [pytest.param([block for block in chosen if block.page == page], id=page) for page in pages]


@pytest.fixture
def follow(command, cache_with, tmp_path):
    def run(blocks, may_download=False):
        larissa = Path(shutil.which(command[0])).resolve()
        with Reader(larissa, tmp_path, cache_with("onnx"), may_download) as reader:
            for block in blocks:
                reader.follow(block)
            reader.stop_server()

    return run


def refusals(program, script):
    """What the real parser says about each of the script's `larissa` commands. --help stops it before it acts."""
    for command in commands.split(script):
        for name, *words in commands.invocations(commands.without_cargo(command)):
            if Path(name).name == "larissa":
                end = words.index("--") if "--" in words else len(words)
                for arguments in (words[:end], ["serve", *words[end + 1 :]]):
                    yield subprocess.run([program, *arguments, "--help"], capture_output=True, text=True).stderr


@pytest.mark.parametrize("blocks", by_page(None))
def test_a_page_works_as_written(follow, blocks):
    follow(blocks)


@pytest.mark.full
@pytest.mark.parametrize("blocks", by_page(DOWNLOADS))
def test_a_page_works_with_the_hub(follow, blocks):
    follow(blocks, may_download=True)


def test_the_blocks_that_are_not_run_have_real_flags(command):
    said = {str(block): "".join(refusals(command[0], block.text)) for block in BLOCKS if reason_for(block)}
    assert {place: text for place, text in said.items() if text} == {}


def test_every_xtask_command_exists():
    usage = (ROOT / "xtask/src/main.rs").read_text()
    named = {
        name for page in manual_pages() for name in re.findall(r"cargo xtask ([a-z-]+)", (ROOT / page).read_text())
    }
    assert "test" in named and [name for name in named if f'["{name}"' not in usage] == []


def test_no_exception_is_stale():
    unused = [
        (page, text) for page, text, _ in EXCEPTIONS if not any(text in it.text for it in BLOCKS if it.page == page)
    ]
    files = [file for *_, reason in EXCEPTIONS for file in re.findall(r"[\w/-]+\.(?:py|rs)", reason)]
    assert unused + [file for file in files if not (ROOT / file).is_file()] == []


@pytest.mark.parametrize(
    ("script", "shown", "complaint"),
    [
        ("some-other-tool --version", None, "command not found"),
        ("larissa serve absent", None, "exited"),
        ("curl localhost:8000/v2/models/absent", None, "exited with 22"),
        ("curl localhost:8000/v2/health/live", '{"live": false}', "but printed"),
    ],
)
def test_a_wrong_block_fails(follow, script, shown, complaint):
    with pytest.raises(AssertionError, match=complaint):
        follow([Block("page.md", 1, "sh", script, shown)])


@pytest.mark.parametrize("script", ["larissa serve models --hots=x", "larissa tune model -- --hots=x"])
def test_a_wrong_flag_is_found_without_running(command, script):
    assert "--hots" in "".join(refusals(command[0], script))


@pytest.mark.parametrize(
    "script",
    [
        "larissa serve s3://bucket/models",
        "larissa serve models --otlp-endpoint=http://localhost:4318",
        "larissa infer iris 1 --url elsewhere",
        "curl elsewhere/v2",
    ],
)
def test_an_outside_address_is_found_without_running(script):
    assert commands.outside_addresses(script)


def test_outputs_may_differ_only_in_spaces_and_last_digits():
    assert output.agree('{"a": [0.978384, 2]}', '{"a":[0.9783841,2]}\n')
    assert not any(output.agree("a 0.97 2", other) for other in ("b 0.97 2", "a 0.87 2", "a 0.97 3", "a 0.97 2 0.1"))
