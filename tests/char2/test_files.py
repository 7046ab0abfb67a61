"""What the commands' readers share: encodings, limits and names in capitals."""

import pytest

from char2.mask.builtin import BUILTINS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_gadget_saved_on_windows_reads_the_same(char2_json, encoding):
    text = BUILTINS["isw"](2) + "# Ishai, Sahai … and Wagner, déjà vu\n"
    report = char2_json("mask", "verify", "-", stdin=text.replace("\n", "\r\n").encode(encoding))
    assert (report["computes"], report["sni"]["verdict"]) == ({"c": "a * b"}, "holds")


@pytest.mark.parametrize("command", ["sbox profile", "agcode cost", "mask verify"])
def test_a_file_without_end_is_refused(char2, command):
    status, _, err = char2(*command.split(), "/dev/zero")
    assert (status, err) == (2, "char2: error: /dev/zero is over the limit of 4 MiB\n")


@pytest.mark.parametrize("form", ["{}", '{{"table": [{}]}}'])
def test_a_huge_table_is_refused(char2, form):
    status, _, err = char2("sbox", "profile", stdin=form.format("0," * (1 << 17)))
    assert status == 2 and "more than 65536 entries" in err


def test_a_comment_that_never_ends_does_not_shorten_a_table(char2):
    status, _, err = char2("sbox", "profile", stdin="1 0\n/* 3 2")
    assert status == 2 and "'/*' (line 2)" in err


def test_choices_may_be_in_capitals(char2_json):
    assert char2_json("sbox", "profile", "1 0 3 2", "--base", "HEX")["base"] == "hex"
    assert char2_json("agcode", "build", "Reed-Solomon")["curve"] == "reed-solomon"
