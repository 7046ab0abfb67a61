"""What the default engines answer on other people's whole schemes, and what that costs.

The sources come from crates.io, through Cargo.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from ctaudit.report.saved import read_run

HARNESSES = Path(__file__).resolve().with_name("schemes")
MANIFEST = """
package = { name = "schemes", version = "0.0.0" }
lib.path = "none.rs"
[dependencies]
mldsa-native-rs = "=0.0.1-alpha.6"
pqcrypto-falcon = "=0.4.1"
pqcrypto-hqc = "=0.2.2"
secp256k1-sys = "=0.14.1"
"""
MLDSA = "mldsa-native-rs/mldsa-build-harness/mldsa"
SECP256K1 = "secp256k1-sys/depend/secp256k1/src"
# By name: the patterns of the sources within the crates, and the compiler's flags.
SCHEMES = {
    "mldsa": (
        [f"{MLDSA}/mldsa_native.c"],
        "-DMLD_CONFIG_PARAMETER_SET=65 -DMLD_CONFIG_NAMESPACE_PREFIX=mldsa"
        f" -DMLD_CONFIG_CT_TESTING_ENABLED -I{MLDSA}",
    ),
    "secp256k1": (
        [f"{SECP256K1}/{name}.c" for name in ("ctime_tests", "secp256k1", "precomputed_*")],
        "-DVALGRIND",
    ),
    "hqc": (
        ["pqcrypto-hqc/pqclean/*/hqc-128/clean/*.c", "pqcrypto-hqc/pqclean/common/[fr]*.c"],
        "-Ipqcrypto-hqc/pqclean/common",
    ),
    "falcon": (
        ["pqcrypto-falcon/pqclean/*/falcon-512/clean/*.c", "pqcrypto-falcon/pqclean/*/fips202.c"],
        "-Ipqcrypto-falcon/pqclean/common",
    ),
    "openssl": ([], "-lcrypto"),
}


def measure(name: str, crates: Path) -> None:
    patterns, flags = SCHEMES[name]
    sources = [path for pattern in patterns for path in sorted(crates.glob(pattern))]
    results = crates / "results.json"
    options = ["--cc=gcc", "--opt=O2", "--no-cache", "--jobs=1", f"--json={results}"]
    files = map(str, [*HARNESSES.glob(f"{name}.c"), *sources])
    command = [sys.executable, "-m", "ctaudit", "check", *files, *options, "--", *flags.split()]
    subprocess.run(command, cwd=crates, stdout=subprocess.DEVNULL)
    for result in read_run(results).results:
        seconds = {check.engine: check.seconds for check in result.checks}
        prove, taint = seconds.get("prove", 0), seconds.get("taint", 0)
        is_partial = any(check.incomplete for check in result.checks if check.engine == "prove")
        findings = f"{len(result.findings())}{'+' * is_partial}"
        print(f"{result.target:<18}{result.verdict:>8}{findings:>10}{prove:>8.1f}{taint:>8.1f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Cargo.toml").write_text(MANIFEST)
        vendor = ["cargo", "vendor", "--quiet", "--respect-source-config", "crates"]
        subprocess.run(vendor, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        print("\nWhole schemes; seconds of each engine. A + means that there may be more findings.")
        print("target             verdict  findings   prove   taint", flush=True)
        for name in sys.argv[1:] or SCHEMES:
            measure(name, Path(folder, "crates"))


if __name__ == "__main__":
    main()
