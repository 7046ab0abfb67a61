"""What every reader of files shares: encodings, limits, pipes and devices."""

import json
import os
from pathlib import Path

import pytest

from ctaudit.config import baseline as baseline_file
from ctaudit.config import suites as config
from ctaudit.config import text
from ctaudit.model.errors import UsageError
from ctaudit.report.compare import groups
from ctaudit.report.saved import read_run
from ctaudit.toolchain.arguments import sort_arguments
from ctaudit.toolchain.calls import parse_calls
from ctaudit.toolchain.project_flags import CompileCommands

LIMITS = [
    (config.load, 16),
    (baseline_file.load, 16),
    (groups.load, 16),
    (text.read_flags, 16),
    (CompileCommands, 512),
    (read_run, 1024),
]


@pytest.mark.parametrize(("read", "limit"), LIMITS)
def test_a_file_over_its_limit_or_without_end_is_refused(tmp_path, read, limit):
    with (tmp_path / "large").open("wb") as file:
        file.truncate((limit << 20) + 1)
    with pytest.raises(UsageError, match=f"large is over {limit} MiB"):
        read(tmp_path / "large")
    with pytest.raises(UsageError, match="/dev/zero: it is a device"):
        read(Path("/dev/zero"))


def test_a_file_at_its_limit_is_read_whole(tmp_path):
    (tmp_path / "full").write_text("a" * (2 << 20))
    assert len(text.read_text(tmp_path / "full", 2)) == 2 << 20


def test_the_null_device_is_an_empty_baseline():
    assert baseline_file.load(Path(os.devnull)) == []


@pytest.mark.parametrize("limit", [0, 1])
def test_a_pipe_is_read_up_to_the_limit(limit):
    reader, writer = os.pipe()
    os.write(writer, b"a\r\nb")
    os.close(writer)
    with os.fdopen(reader):
        path = Path(f"/dev/fd/{reader}")
        if limit:
            assert text.read_text(path, limit) == "a\nb"
        else:
            with pytest.raises(UsageError, match="is over 0 MiB"):
                text.read_text(path, limit)


def test_a_pipe_without_a_writer_is_not_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_SECONDS_FOR_A_WRITER", 0)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UsageError, match="nothing was written to this pipe"):
        text.read_text(tmp_path / "pipe", 1)


def test_a_legacy_encoding_is_told_by_line(tmp_path):
    (tmp_path / "old").write_bytes("one\ntwo\ncafé\n".encode("latin-1"))
    with pytest.raises(UsageError, match="old:3: this is not UTF-8"):
        text.read_text(tmp_path / "old", 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_response_file_from_windows_gives_its_flags(tmp_path, encoding):
    (tmp_path / "flags").write_text('-DA\n"-Imy é"\n', encoding=encoding, newline="\r\n")
    assert sort_arguments(tmp_path, [], ["@flags"]).compile_flags == ("-DA", "-Imy é")


@pytest.mark.parametrize("flag", ["-DA -DB", "-DA=1 -DB=2", "-Isrc -DB", "-DA -mavx2"])
def test_two_flags_in_one_word_are_refused(tmp_path, flag):
    with pytest.raises(UsageError, match="each flag as a word of its own"):
        sort_arguments(tmp_path, [], [flag])


@pytest.mark.parametrize("flag", ["-DA=x - D", '-DA="-DB -DC"', "-Imy -files"])
def test_one_flag_may_hold_spaces(tmp_path, flag):
    assert sort_arguments(tmp_path, [], [flag]).compile_flags == (flag,)


def test_a_database_from_windows_does_not_lose_a_files_flags_in_silence(tmp_path):
    command = {"directory": r"C:\project", "file": r"src\aes.c", "command": "cc -fwrapv aes.c"}
    (tmp_path / "compile_commands.json").write_text(json.dumps([command]))
    with pytest.raises(UsageError, match="make it again in this folder"):
        CompileCommands(tmp_path).ways(tmp_path, ["src/aes.c"])


@pytest.mark.parametrize(
    "words", [{"arguments": ["cc -DA a.c"]}, {"command": "cc -c\u00a0-DA a.c"}]
)
def test_a_command_whose_words_run_together_is_refused(tmp_path, words):
    command = {"directory": ".", "file": "a.c", **words}
    (tmp_path / "compile_commands.json").write_text(json.dumps([command]))
    with pytest.raises(UsageError, match="its words run together"):
        CompileCommands(tmp_path)


def test_the_words_of_a_call_may_be_in_capitals():
    upper, lower = parse_calls(["f(OUT[0X10], Secret:U8, null)", "f(out[16], secret:u8, NULL)"])
    assert upper.arguments == lower.arguments


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(f"out[{1 << 40}]", "from 1 to 67108864"), ("out[0x4000000]," * 17 + "0", "together")],
    ids=["one", "many"],
)
def test_the_buffers_of_a_call_have_limits(arguments, message):
    with pytest.raises(UsageError, match=message):
        parse_calls([f"f({arguments})"])
