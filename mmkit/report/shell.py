"""Commands and other lines for the reader to paste."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath

from mmkit.report.words import without_full_paths

# What sh, cmd.exe and PowerShell make of a word. PowerShell takes curly quotes for straight ones.
NEEDS_NO_QUOTES = re.compile(r"(~/)?[\w./:-]+")
SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$`%!\n\u201c-\u201e]|\\\\|\\$')
SPECIAL_IN_CMD = re.compile(r'[()%!^"<>&|]')
POWERSHELL_SINGLE_QUOTES = re.compile(r"['\u2018-\u201b]")


class Code:
    """A part of a page: lines to copy, such as a recipe's."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text

    def to_share(self) -> str:
        """With no full path, since pages get passed around."""
        return without_full_paths(self.text)


class Command(Code):
    """A command, from its words. Among those a file is a `Path`."""

    def __init__(self, *words: object) -> None:
        super().__init__(command_line(*words))
        self.words = words

    def to_share(self) -> str:
        """Its paths start from the working folder, so it still works there."""
        words = [relative(word) if isinstance(word, Path) else word for word in self.words]
        return command_line(*words)


def relative(path: Path) -> Path:
    """The path from the working folder; or from home, if that would spell out the user's name."""
    home = Path.home()
    if path.absolute().is_relative_to(home) and not Path.cwd().is_relative_to(home):
        return "~" / path.absolute().relative_to(home)
    with suppress(ValueError):  # it is on another drive
        return Path(os.path.relpath(path))
    return path


def repeated(option: str, values: Iterable[object]) -> list[object]:
    """The words that give an option once for each value."""
    return [word for value in values for word in (option, value)]


def command_line(*arguments: object) -> str:
    """A command for the reader to paste into a shell.

    It is one line that sh, cmd.exe and PowerShell all read alike, if there is such a line.
    Otherwise it is for this system's shells.
    """
    words = [_shell_word(argument) for argument in arguments]
    if not any(SPECIAL_IN_DOUBLE_QUOTES.search(word) for word in words):
        return " ".join(word if NEEDS_NO_QUOTES.fullmatch(word) else f'"{word}"' for word in words)
    if sys.platform != "win32":
        return shlex.join(words)

    for_cmd = SPECIAL_IN_CMD.sub(r"^\g<0>", subprocess.list2cmdline(words))
    for_powershell = " ".join(_quoted_for_powershell(word) for word in words)
    return f"In cmd.exe: {for_cmd}\nIn PowerShell: {for_powershell}"


def _shell_word(argument: object) -> str:
    """Every shell takes a path with forward slashes. One must not look like an option."""
    if not isinstance(argument, PurePath):
        return str(argument)
    path = argument.as_posix()
    return f"./{path}" if path.startswith("-") else path


def _quoted_for_powershell(word: str) -> str:
    if NEEDS_NO_QUOTES.fullmatch(word):
        return word
    quotes_doubled = POWERSHELL_SINGLE_QUOTES.sub(r"\g<0>\g<0>", word)
    return f"'{quotes_doubled}'"
