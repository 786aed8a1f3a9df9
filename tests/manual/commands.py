"""Takes a shell block apart, without running it."""

import re
import shlex
import subprocess

DEFAULT_PORTS = (8000, 8001, 8002, 8080, 8081, 8082, 8085, 7070, 7071)
LOOPBACK = ("localhost", "127.0.0.1")


def split(script):
    """Each whole command, which may take several lines."""
    pending = ""
    for line in script.splitlines():
        if pending or (line.strip() and not line.startswith("#")):
            pending += f"{line}\n"
            if not line.endswith("\\") and not _syntax_error(pending):
                yield pending.strip()
                pending = ""
    assert not pending, f"{pending}{_syntax_error(pending)}"


def _syntax_error(script):
    return subprocess.run(["bash", "-n"], input=script, capture_output=True, text=True).stderr


def without_cargo(command):
    """Names the built program, in place of having Cargo build and run it."""
    command = re.sub(r"\bcargo build( --release)? -p [\w-]+ && ", "", command)
    command = re.sub(r"\bcargo run( --release)? -p [\w-]+ --bin ([\w-]+)( --(?= ))?", r"\2", command)
    command = re.sub(r"\bcargo run( --release)? -p ([\w-]+)( --(?= ))?", r"\2", command)
    return re.sub(r"\bcargo run( --release)? --(?= )", "larissa", command)


def invocations(command):
    """The words of each program that a command runs, without variables and redirections."""
    lexer = shlex.shlex(command.split("<<")[0].replace("\\\n", " "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    found, tokens = [[]], iter(lexer)
    for token in tokens:
        if token in ("|", "||", "&", "&&", ";"):
            found.append([])
        elif token in ("<", ">", ">>"):
            next(tokens)
        elif found[-1] or not re.match(r"\w+=", token):
            found[-1].append(token)
    return [words for words in found if words]


def outside_addresses(command):
    """What it names that is not one of the server's own ports on this machine."""
    named = re.findall(r"""\b\w+://[^\s'"]*|\b[a-z][\w.-]*:\d+\b|\b\d+(?:\.\d+){3}(?::\d+)?""", command)
    named += re.findall(r"(?:--url|-u|_URL)[ =](\S+)", command)
    own = rf"((https?|grpcs?)://)?({'|'.join(map(re.escape, LOOPBACK))})(:({'|'.join(map(str, DEFAULT_PORTS))}))(/.*)?"
    outside = [it for it in named if it not in ("0.0.0.0", *LOOPBACK) and not re.fullmatch(own, it)]
    for program, *arguments in invocations(command):
        stays = "--unix-socket" in arguments or any(re.fullmatch(own, it) for it in arguments)
        outside += [shlex.join(arguments)] if program == "curl" and not stays else []
    return outside
