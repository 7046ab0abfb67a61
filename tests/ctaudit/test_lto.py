"""Link-time optimisation acts on the code under test, and specialises none for a harness."""

import json
import re
import shlex
import subprocess

import pytest
from support import PRELUDE, check_files, ctaudit, keyed

# `look_up` leaks exactly if the compiler has seen into `seven`, which is in another file.
CODE = """\
#include <stdint.h>
volatile uint8_t table[256];
uint8_t plain[256];
static uint8_t last;
int seven(void);
uint8_t look_up(uint8_t key) {
    int value = seven();
    return __builtin_constant_p(value) ? table[key] : key + value;
}
uint8_t by_size(uint8_t key, int size) { return __builtin_constant_p(size) ? table[key] : key; }
uint8_t remember(uint8_t key) { last = plain[key]; return key; }
uint8_t recall(void) { return last; }
"""
HARNESS = (
    PRELUDE
    + "uint8_t by_size(uint8_t, int), remember(uint8_t), other(uint8_t);\n"
    + keyed("constant", "CT_RUN(out[0] = by_size(key[0], 16))")
    + keyed("unread", "CT_RUN(out[0] = remember(key[0]))")
    + keyed("other", "CT_RUN(out[0] = other(key[0]))")
)
# Clang answers __builtin_constant_p before it links, but makes a branch of this mask.
MOVE = "void move(short *r, short v, unsigned short bit) { *r ^= (unsigned short)-bit & (*r ^ v); }"
EXPAND = """\
void move(short *r, short v, unsigned short bit);
void expand(short *poly, const unsigned char *message) {
    for (int i = 0; i < 32; i++)
        for (int j = 0; j < 8; j++) {
            poly[8 * i + j] = 0;
            move(poly + 8 * i + j, 1665, message[i] >> j & 1);
        }
}
"""
CLANG = ("--call=expand(out[512], secret[32])", "--cc=clang-19", "--opt=Os", "--engine=prove")
GCC = ("--call=look_up(secret)", "--cc=gcc", "--opt=O2", "--engine=prove")


@pytest.fixture
def project(tmp_path):
    files = {"code.c": CODE, "seven.c": "int seven(void) { return 7; }", "h.c": HARNESS}
    for name, text in (files | {"move.c": MOVE, "expand.c": EXPAND}).items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    ("flags", "status"),
    [("-flto -fno-lto", 0), ("-flto", 1), ("-flto=thin", 1), ("-flto=full -fuse-ld=lld", 1)],
)
def test_clang_optimises_across_files(project, flags, status):
    assert check_files(project, "move.c", "expand.c", *CLANG, "--", *flags.split()).status == status


@pytest.mark.parametrize(("flag", "status"), [("-fno-lto", 0), ("-flto=auto", 1)])
def test_gcc_does_so_by_the_flags_of_a_database(project, flag, status):
    files = ["code.c", "seven.c"]
    database = [{"directory": ".", "file": f, "command": f"cc {flag} -c {f}"} for f in files]
    (project / "c.json").write_text(json.dumps(database))
    assert check_files(project, *files, *GCC, "--compile-commands=c.json").status == status


@pytest.mark.parametrize("cc", ["gcc", "clang-19"])
def test_the_harness_neither_specialises_nor_drops_code(project, cc):
    (project / "seven.c").write_text(
        "int seven(void) { return 7; } char other(char k) { return k; }"
    )
    options = f"--cc={cc}", "--opt=O2", "--engine=prove,msan"
    run = check_files(
        project, "h.c", "code.c", "seven.c", *options, "--", "-flto", "-fvisibility=hidden"
    )
    expected = {"constant": "proved", "unread": "leak", "other": "proved"}
    assert {name: run.engine_check(name, "prove")["verdict"] for name in expected} == expected
    if cc == "gcc":
        assert run.verdicts() == expected
    else:
        assert run.verdicts() == {"constant": "unknown", "unread": "leak", "other": "unknown"}
        assert "cannot honour -flto" in run.engine_check("other", "msan")["reason"]


@pytest.mark.parametrize(("cc", "opt"), [("gcc", "O2"), ("clang-19", "Os")])
def test_it_acts_on_code_in_the_file_of_a_harness_or_a_main(project, cc, opt):
    code, other, call = {
        "gcc": (CODE, "seven.c", "key[0] = look_up(key[0])"),
        "clang-19": (EXPAND, "move.c", "expand(poly, key)"),
    }[cc]
    code = re.sub(r"(?m)^(?=\w+ (look_up|expand))", "__attribute__((noinline)) ", code)
    code += "#include <ctaudit.h>\n#include <ctgrind.h>\nshort poly[256]; uint8_t key[32];\n"
    (project / "own.c").write_text(f"{code}CT_TARGET(t) {{ ct_secret(key, 32); CT_RUN({call}); }}")
    (project / "whole.c").write_text(f"{code}int main(void) {{ ct_poison(key, 32); {call}; }}")
    options = f"--cc={cc}", f"--opt={opt}", "--engine=prove"
    run = check_files(project, "own.c", "whole.c", other, *options, "--", "-flto")
    assert run.verdicts() == {"t": "leak", "whole": "leak"}
    assert all("optimised" in run.findings(name)[0]["detail"] for name in ("t", "whole"))


def test_prebuilt_bitcode_is_optimised_by_its_own_compiler(project):
    command = "clang-19 -Os -g -flto -c move.c expand.c && ar rc move.a move.o"
    subprocess.run(command, shell=True, cwd=project, check=True)
    assert check_files(project, "expand.o", "move.o", *CLANG).status == 1
    run = check_files(project, "move.a", *GCC)
    assert run.status == 2
    assert "move.a holds Clang's -flto bitcode" in run.output


def test_the_runtime_s_flags_leave_it_on_in_the_user_s_own_build(project):
    source = PRELUDE + "uint8_t by_size(uint8_t, int), remember(uint8_t), look_up(uint8_t);\n"
    source += keyed("across", "CT_RUN(out[0] = look_up(key[0]))")
    (project / "h.c").write_text(
        source + HARNESS[HARNESS.index("CT_TARGET") :].rpartition("CT_TARGET")[0]
    )
    ours = shlex.split(ctaudit(project, "runtime", "--cflags", "--libs").stdout)
    command = ["gcc", "-O2", "-flto", "h.c", "code.c", "seven.c", *ours, "-o", "own"]
    subprocess.run(command, cwd=project, check=True)
    run = check_files(project, "--binary=own", "--engine=prove")
    assert run.verdicts() == {"across": "leak", "constant": "proved", "unread": "leak"}
