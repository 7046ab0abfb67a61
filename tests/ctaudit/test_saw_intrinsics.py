"""Each model of an intrinsic, at each width, beside the real instruction."""

import re
from pathlib import Path

import pytest
from saw_support import CLANG, for_this_cpu, needs, run

from ctaudit.engines.saw.intrinsics import MODEL_FLAGS, MODELS, is_built_in, model_of, write_models
from ctaudit.engines.saw.module import Module

pytestmark = needs(CLANG)
CPU = set(Path("/proc/cpuinfo").read_text().replace("_", "").split())
LANES = (16, 32, 64)


def calls_for(bits):
    """Expressions in the vectors a, b and c, the count n and the narrow vector `low`."""
    mm = {128: "_mm", 256: "_mm256", 512: "_mm512"}[bits]
    for way in ("sll", "srl", "sra"):
        for lane in LANES:
            yield f"{mm}_{way}i_epi{lane}(a, n)", "avx512f" * (way == "sra" and lane == 64)
            yield f"{mm}_{way}_epi{lane}(a, low)", "avx512f" * (way == "sra" and lane == 64)
            is_new = lane == 16 or (way == "sra" and lane == 64)
            yield f"{mm}_{way}v_epi{lane}(a, b)", "avx512f" * is_new
    for lane in (8, *LANES):
        vector = f"uint{lane}_t __attribute__((vector_size({bits // 8})))"
        yield f"__builtin_elementwise_sub_sat(({vector})a, ({vector})b)", ""
        yield f"{mm}_permutex2var_epi{lane}(a, b, c)", "avx512vbmi"
        if bits > 128 or lane < 32:
            yield f"{mm}_permutexvar_epi{lane}(a, b)", "avx512vbmi"
        if bits < 512 and lane < 64:
            yield f"{mm}_sign_epi{lane}(a, b)", ""
    for lane in LANES:
        yield f"{mm}_shldv_epi{lane}(a, b, c)", "avx512vbmi2"
        yield f"{mm}_shrdv_epi{lane}(a, b, c)", "avx512vbmi2"
    for name in ("shuffle_epi8", "mulhi_epi16", "mulhi_epu16"):
        yield f"{mm}_{name}(a, b)", ""
    for lane, table in ((32, 0xD2), (64, 0x2D), (64, 0x96), (32, 0xE8)):
        yield f"{mm}_ternarylogic_epi{lane}(a, b, c, {table})", "avx512f"
    for name in ("enc", "enclast", "dec", "declast"):
        narrow = f"_mm_aes{name}_si128(a, b)", "aes"
        yield narrow if bits == 128 else (f"{mm}_aes{name}_epi128(a, b)", "vaes")
    yield f"{mm}_gf2p8mul_epi8(a, b)", "gfni"
    yield f"{mm}_gf2p8affine_epi64_epi8(a, b, 0x63)", "gfni"
    yield f"{mm}_gf2p8affineinv_epi64_epi8(a, b, 0x1c)", "gfni"
    for halves in (0x00, 0x01, 0x10, 0x11) if bits > 128 else ():
        yield f"{mm}_clmulepi64_epi128(a, b, {halves})", "vpclmulqdq"
    if bits < 512:
        yield f"{mm}_blendv_epi8(a, b, c)", ""
    if bits == 256:
        yield "_mm256_permutevar8x32_epi32(a, b)", ""
        yield "(int64x4){__builtin_elementwise_sub_sat((uint32_t)a[0], (uint32_t)b[0])}", ""
        yield "(int64x4){__builtin_elementwise_sub_sat((uint64_t)a[0], (uint64_t)b[0])}", ""
    if bits == 128:
        yield "_mm_aesimc_si128(a)", "aes"
        yield "_mm_aeskeygenassist_si128(a, 0x1b)", "aes"


CALLS = [
    (bits, call, {"avx2", needed, "avx512bw" * (bits == 512 or "avx512" in needed)} - {""})
    for bits in (128, 256, 512)
    for call, needed in calls_for(bits)
]
# Half of the operands are mostly zeros, so that counts fall on both sides of every width.
MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
typedef void call(void *out, const void *in);
extern call *const calls[];
int main(void) {
    for (int number = 0; calls[number]; number++) {
        unsigned long hash = 0;
        for (int trial = 0; trial < 400; trial++) {
            _Alignas(64) unsigned char in[3 * 64], out[64] = {0};
            for (int i = 0; i < 3 * 64; i++) {
                int step = 1 << trial % 4, is_count = trial % 8 < 4 && i / 64 == 1;
                in[i] = !is_count ? random() : i % step ? 0 : random() % (10 * step);
            }
            calls[number](out, in);
            for (int i = 0; i < 64; i++) hash = hash * 1000003 + out[i];
        }
        printf("%lx\n", hash);
    }
}
"""


def source_of(calls):
    lines = ["#include <immintrin.h>\n#include <stdint.h>\ntypedef __m256i int64x4;"]
    for number, (bits, call, needed) in enumerate(calls):
        features = ",".join(sorted(needed | ({"avx512vl"} if "avx512bw" in needed else set())))
        lines += [
            f'__attribute__((target("{features}"))) void call{number}(void *out, char *in) {{',
            f"    typedef __m{bits}i v;",
            "    v a = *(v *)in, b = *(v *)(in + 64), c = *(v *)(in + 128);",
            "    __m128i low = *(__m128i *)(in + 64);",
            "    int n = *(int *)(in + 64);",
            f"    *(v *)out = (v)({call});\n}}",
        ]
    names = "".join(f"(void *)call{number}, " for number in range(len(calls)))
    return "\n".join([*lines, f"void *const calls[] = {{{names}0}};\n"])


def listing(folder, name, source, *flags):
    (folder / name).write_text(source)
    flags = ("-O1", "-w", "-S", "-emit-llvm", "-fno-vectorize", "-fno-slp-vectorize", *flags)
    return run(CLANG, *flags, name, "-o", "-", cwd=folder)


def test_the_calls_reach_every_model_and_need_nothing_else(tmp_path):
    intrinsics = Module(listing(tmp_path, "calls.c", source_of(CALLS))).intrinsics()
    assert {model_of(*each) for each in intrinsics.items()} == set(MODELS)


@pytest.mark.skipif("avx2" not in CPU, reason="needs AVX2")
def test_each_model_computes_what_the_cpu_does(tmp_path):
    calls = [each for each in CALLS if each[2] <= CPU]
    real = listing(tmp_path, "calls.c", source_of(calls))
    models = listing(tmp_path, "models.c", write_models(Module(real).intrinsics()), *MODEL_FLAGS)
    assert all(map(is_built_in, Module(models).intrinsics()))
    modelled = re.sub(
        r"@llvm\.([\w.]+)", lambda m: "@ctaudit_model_" + m[1].replace(".", "_"), real
    )
    files = {"real.ll": real, "main.c": MAIN, "models.ll": for_this_cpu(models)}
    for name, text in {**files, "modelled.ll": modelled.replace(" immarg", "")}.items():
        (tmp_path / name).write_text(text)
    run(CLANG, "-w", "main.c", "real.ll", "-o", "real", cwd=tmp_path)
    run(
        CLANG,
        "-w",
        "-march=native",
        "main.c",
        "modelled.ll",
        "models.ll",
        "-o",
        "modelled",
        cwd=tmp_path,
    )
    names = [call for _, call, _ in calls]
    hashes = (run(tmp_path / program).split() for program in ("real", "modelled"))
    assert [name for name, a, b in zip(names, *hashes, strict=True) if a != b] == []
