"""The commands that mmkit prints can be pasted into any shell."""

import os
import shlex
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmkit.report.shell import command_line


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
@given(st.lists(st.text("a é'\"$`\\!%&;|*?~#(){}<>=,@-", max_size=5), min_size=1, max_size=3))
def test_any_text_reaches_the_program_as_it_is(words):
    line = f"printf '%s\\n' {command_line(*words)}"
    done = subprocess.run(["sh", "-c", line], capture_output=True, encoding="utf-8")
    assert done.stdout.splitlines() == words


def test_ordinary_paths_use_only_quotes_that_every_shell_knows():
    on_windows = PureWindowsPath(r"C:\Ann's R&D\a.csv")
    line = command_line("kaggle", "-f", on_windows, Path("-b.csv"), "x,y")
    assert line == 'kaggle -f "C:/Ann\'s R&D/a.csv" ./-b.csv "x,y"'
    assert shlex.split(line)[2] == "C:/Ann's R&D/a.csv"


def test_windows_gets_a_line_for_each_shell_where_they_cannot_agree(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line("kaggle", "-f", "Ann's $5 & %PATH%.csv").splitlines() == [
        'In cmd.exe: kaggle -f ^"Ann\'s $5 ^& ^%PATH^%.csv^"',
        "In PowerShell: kaggle -f 'Ann''s $5 & %PATH%.csv'",
    ]
