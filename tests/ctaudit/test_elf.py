"""Our reader of ELF tables agrees with pyelftools."""

import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from ctaudit.binary.elf import Elf, NotElfError

SOURCE = b"""int puts(const char *);
static int own(void) { return puts("needle"); }
int main(void) { return own(); }"""


@pytest.mark.parametrize("flags", [["-c"], [], ["-s"], ["-static"], ["-shared", "-fPIC"]], ids=str)
def test_symbols_and_code_are_those_that_pyelftools_sees(tmp_path, flags):
    path = tmp_path / "made"
    subprocess.run(["gcc", "-xc", "-", *flags, "-o", path], input=SOURCE, check=True)
    ours = Elf(path)
    with path.open("rb") as file:
        peer = ELFFile(file)
        tables = [*peer.iter_sections("SHT_SYMTAB"), *peer.iter_sections("SHT_DYNSYM")]
        symbols = [s for table in tables for s in table.iter_symbols() if s.name]
        code = [(s["p_vaddr"], s.data()) for s in peer.iter_segments("PT_LOAD") if s["p_flags"] & 1]
    defined = [s for s in symbols if s["st_shndx"] != "SHN_UNDEF"]
    functions = [s for s in defined if s["st_info"]["type"] in ("STT_FUNC", "STT_LOOS")]
    assert ours.defined == {s.name for s in defined}
    assert ours.undefined == {s.name for s in symbols if s["st_shndx"] == "SHN_UNDEF"}
    assert ours.exported == {s.name for s in defined if s["st_info"]["bind"] != "STB_LOCAL"}
    assert ours.functions == sorted((s["st_value"], s["st_size"], s.name) for s in functions)
    assert list(ours.code_segments()) == code
    assert ours.loads(b"needle\0") == (flags != ["-c"])


@pytest.mark.parametrize("data", [b"", b"!<arch>\n", b"\x7fELF\x02\x01" + b"\xff" * 70])
def test_another_kind_of_file_is_refused(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(NotElfError):
        Elf(tmp_path / "file")
