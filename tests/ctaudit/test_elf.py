"""Our reader of ELF and DWARF agrees with pyelftools."""

import io
import subprocess

import pytest
from elftools.dwarf import enums
from elftools.elf.elffile import ELFFile

from ctaudit.binary.debuginfo import LineTable
from ctaudit.binary.dwarf_codes import ATTRIBUTES, FORMS, TAGS
from ctaudit.binary.elf import Elf, NotElfError
from ctaudit.binary.prototypes import integer, read_prototype

SOURCE = b"""int puts(const char *);
int count[4];
static int own(void) { return puts("needle") + count[1]; }
int main(void) { return own(); }"""
BARE = "-nostdlib -e main -Wl,--defsym=puts=main"


@pytest.mark.parametrize(
    "command",
    [
        *(f"gcc {flags}" for flags in ("-c", "", "-s", "-static", "-shared -fPIC")),
        "gcc -m32 -c",
        "gcc -m32 -nostdlib -shared -fPIC",
        f"arm-none-eabi-gcc -mcpu=cortex-m4 {BARE}",
    ],
)
def test_sections_symbols_and_code_are_those_that_pyelftools_sees(tmp_path, command):
    path = tmp_path / "made"
    subprocess.run([*command.split(), "-g", "-xc", "-", "-o", path], input=SOURCE, check=True)
    ours, peer = Elf(path), ELFFile(io.BytesIO(path.read_bytes()))
    assert [(ours.name_of(s), s.offset, s.size) for s in ours.sections] == [
        (s.name, s["sh_offset"], s["sh_size"]) for s in peer.iter_sections()
    ]
    assert ours.segments == [
        (s["p_vaddr"], s.data(), s["p_memsz"], s["p_flags"] & 1, bool(s["p_flags"] & 2))
        for s in peer.iter_segments("PT_LOAD")
    ]
    tables = [*peer.iter_sections("SHT_SYMTAB"), *peer.iter_sections("SHT_DYNSYM")]
    symbols = [s for table in tables for s in table.iter_symbols() if s.name]
    defined = [s for s in symbols if s["st_shndx"] != "SHN_UNDEF"]
    assert ours.defined == {s.name for s in defined}
    assert ours.undefined == {s.name for s in symbols if s["st_shndx"] == "SHN_UNDEF"}
    assert ours.exported == {s.name for s in defined if s["st_info"]["bind"] != "STB_LOCAL"}

    def extents(*types, mask=-1):
        chosen = (s for s in defined if s["st_info"]["type"] in types)
        return sorted((s["st_value"] & mask, s["st_size"], s.name) for s in chosen)

    assert ours.functions == extents("STT_FUNC", "STT_LOOS", mask=~("arm" in command))
    assert sorted(ours.variables) == extents("STT_OBJECT")
    assert ours.loads(b"needle\0") == (not command.endswith("-c"))


@pytest.mark.parametrize("flags", ["-m64", "-m32", "-m32 -gdwarf-4 -gz"])
def test_prototypes_and_lines_are_read_at_each_word_size(tmp_path, flags):
    (tmp_path / "f.c").write_text("\nlong f(unsigned char key) { return key; }")
    command = f"gcc -g {flags} -nostdlib -shared -fPIC f.c -o f.so"
    subprocess.run(command.split(), cwd=tmp_path, check=True)
    elf = Elf(path := tmp_path / "f.so")
    parameters = [("key", integer(8, signed=False))]
    assert read_prototype(path, "f") == (integer(elf.bits, signed=True), parameters, False)
    assert LineTable(path).places(elf.addresses["f"]) == [(str(tmp_path / "f.c"), 2, "f")]


def test_the_codes_of_dwarf_are_those_of_pyelftools():
    for code, name in TAGS.items():
        assert enums.ENUM_DW_TAG[f"DW_TAG_{name}"] == code
    for code, name in ATTRIBUTES.items():
        assert enums.ENUM_DW_AT[f"DW_AT_{name}"] == code
    for code, (name, _) in FORMS.items():
        assert enums.ENUM_DW_FORM[f"DW_FORM_{name}"] == code


@pytest.mark.parametrize("data", [b"", b"!<arch>\n", b"\x7fELF\x02\x01" + b"\xff" * 70])
def test_another_kind_of_file_is_refused(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(NotElfError):
        Elf(tmp_path / "file")
