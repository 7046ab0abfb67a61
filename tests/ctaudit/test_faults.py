"""Interruptions, killed workers, full disks, damaged caches and rival runs."""

import contextlib
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil
import pytest
from support import PRELUDE, TABLE, check_files, ctaudit, keyed

ONE_BUILD = ("--cc=gcc", "--opt=O2")
LEAKY = keyed("leaky", "CT_RUN(out[0] = table[key[0]])")
SOUND = keyed("sound", "CT_RUN(out[0] = key[0] ^ in[0])")
# It leaves a child of its own, says that it got there, and waits.
STUCK = "#include <unistd.h>\n" + keyed(
    "stuck", 'if (fork()) { sleep(1); fclose(fopen("reached", "w")); } for (;;) pause()'
)
# Natively the loop ends at once, unless `in` holds one value. The proof must take that path too.
LONG_AFTER_A_LEAK = """
__attribute__((noinline)) uint8_t slow(const uint8_t *key, const uint8_t *in) {
    uint8_t sum = table[key[0]];
    sum ^= table[key[1]];
    uint32_t word;
    memcpy(&word, in, 4);
    if (word == 0x1badcafe)
        for (volatile uint64_t turn = 0; turn < 1ULL << 36; turn++) sum ^= key[2];
    return sum;
}
""" + keyed("long", "CT_RUN(out[0] = slow(key, in))")
SOUND_CALL = (
    "__attribute__((noinline)) void copy(uint8_t *to, uint8_t *from) { *to = *from; }"
    + keyed("sound", "CT_RUN(copy(out, key))")
)
ACCEPTS_THE_FIRST = """
[[accept]]
target = "long"
kind = "address"
function = "slow"
source = "uint8_t sum = table[key[0]];"
status = "known-leak"
reason = "For the test."
"""
SLOW_COMPILER = """#!/bin/sh
case "$*" in *harness.c*) : > reached; sleep 1000;; esac
exec gcc "$@"
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Started:
    """A run in the background. All that it starts inherits a mark, by which survivors are found."""

    def __init__(self, folder, *arguments, stdout=subprocess.PIPE, largest_file=None):
        def prepare():
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # A background job ignores it.
            if largest_file:
                resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

        self.folder, self.mark = folder, str(uuid.uuid4())
        self.process = subprocess.Popen(
            [sys.executable, "-m", "ctaudit", "check", "harness.c", *arguments],
            cwd=folder,
            env={**os.environ, "TEST_MARK": self.mark},
            stdout=stdout,
            stderr=subprocess.PIPE,
            preexec_fn=prepare,
            text=True,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.survivors():
            process.kill()
        self.process.communicate()

    def await_target(self):
        wait_until((self.folder / "reached").exists)
        (self.folder / "reached").unlink()

    def finish(self):
        _, errors = self.process.communicate(timeout=120)
        assert "Traceback" not in errors
        wait_until(lambda: not self.survivors())
        return self.process.returncode, errors

    def survivors(self):
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                found += [process] * (process.environ().get("TEST_MARK") == self.mark)
        return found


def write_harness(folder, *targets):
    (folder / "harness.c").write_text(PRELUDE + TABLE + "".join(targets))


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("send", "number", "status"),
    [
        (os.killpg, signal.SIGINT, 130),
        (os.kill, signal.SIGTERM, 143),
        (os.kill, signal.SIGKILL, -9),
    ],
)
def test_a_signal_ends_every_program(tmp_path, send, number, status):
    write_harness(tmp_path, STUCK)
    (tmp_path / "out.json").write_text("old")
    with Started(tmp_path, *ONE_BUILD, "--timeout=1000", "--json=out.json") as run:
        run.await_target()
        send(run.process.pid, number)
        assert run.finish() == (status, "")
    report = (tmp_path / "out.json").read_text()
    if number == signal.SIGKILL:
        assert report == "old"
    else:
        assert [result["verdict"] for result in json.loads(report)["results"]] == ["unknown"]
    assert names_in(tmp_path) == {"harness.c", "out.json"}


def test_a_long_proof_tells_what_it_has_and_an_interruption_keeps_that(tmp_path):
    write_harness(tmp_path, SOUND_CALL, LONG_AFTER_A_LEAK, LEAKY)
    # An entry for the target makes the proof go on to its end.
    (tmp_path / "ctaudit-baseline.toml").write_text(ACCEPTS_THE_FIRST)
    formats = [f"--{name}=out.{name}" for name in ("json", "html", "sarif", "junit", "markdown")]
    options = *ONE_BUILD, "--engine=prove", "--budget=1000", "--timeout=1000", "--progress=0"
    with Started(tmp_path, *options, *formats, "-j1") as run:
        log = [run.process.stderr.readline()]
        while "at instruction" not in log[-1] or not any("found" in line for line in log):
            log.append(run.process.stderr.readline())
            assert log[-1], log
        os.killpg(run.process.pid, signal.SIGTERM)
        os.killpg(run.process.pid, signal.SIGINT)
        assert run.finish()[0] in (130, 143)
    (found,) = [line for line in log if "prove found" in line]
    assert "a memory address depends on secret `key`" in found
    assert "prove on long (gcc -O2)" in log[-1]

    results = {r["target"]: r for r in json.loads((tmp_path / "out.json").read_text())["results"]}
    verdicts = {name: result["verdict"] for name, result in results.items()}
    assert verdicts == {"sound": "proved", "long": "leak", "leaky": "unknown"}
    (check,) = results["long"]["checks"]
    assert check["interrupted"]
    assert [bool(finding["accepted"]) for finding in check["findings"]] == [True, False]
    assert all("interrupted" in (tmp_path / each.partition("=")[2]).read_text() for each in formats)
    assert ctaudit(tmp_path, "report", "out.json").stdout.endswith(
        "failed, interrupted: 1 leak, 1 unknown, 1 proved\n"
    )
    again = check_files(tmp_path, "harness.c", *options, "--target=leaky")
    assert not again.engine_check("leaky")["cached"]


def test_an_interruption_does_not_wait_for_the_compiler(tmp_path):
    write_harness(tmp_path, SOUND)
    (tmp_path / "slow").write_text(SLOW_COMPILER)
    (tmp_path / "slow").chmod(0o755)
    with Started(tmp_path, "--cc=gcc,./slow", "--opt=O2", "--json=out.json") as run:
        run.await_target()
        run.process.send_signal(signal.SIGINT)
        assert run.finish() == (130, "")
    saved = ctaudit(tmp_path, "report", "out.json")
    assert saved.returncode == 3
    assert "the run was interrupted by SIGINT" in saved.stdout


def test_an_alarm_is_not_told_as_a_leak_while_a_proof_may_dismiss_it(tmp_path):
    cancels = "volatile uint8_t copy = key[0]; CT_RUN(out[0] = table[key[0] ^ copy])"
    write_harness(tmp_path, keyed("cancels", cancels))
    checked = check_files(tmp_path, "harness.c", *ONE_BUILD, "--no-cache", "--progress=0")
    assert checked.status == 0
    assert "taint suspects" in checked.output
    assert "found" not in checked.output


def test_a_killed_worker_costs_only_the_target_that_it_was_on(tmp_path):
    write_harness(tmp_path, SOUND, STUCK, LEAKY)
    with Started(
        tmp_path, *ONE_BUILD, "--engine=prove", "--timeout=1000", "--json=out.json", "-j1"
    ) as run:
        for _ in ("in its batch", "alone"):
            run.await_target()
            (worker,) = psutil.Process(run.process.pid).children()
            worker.kill()
        assert run.finish()[0] == 1
    results = {r["target"]: r for r in json.loads((tmp_path / "out.json").read_text())["results"]}
    verdicts = {name: result["verdict"] for name, result in results.items()}
    assert verdicts == {"sound": "proved", "stuck": "error", "leaky": "leak"}
    assert "worker process was ended" in results["stuck"]["reason"]


@pytest.mark.parametrize("name", ["report.html", "link.html"])
def test_a_report_that_does_not_fit_leaves_the_old_one(tmp_path, name):
    write_harness(tmp_path, SOUND)
    check_files(tmp_path, "harness.c", *ONE_BUILD, "--engine=prove")
    (tmp_path / "report.html").write_text("old")
    (tmp_path / "link.html").symlink_to("report.html")
    before = names_in(tmp_path)

    with Started(tmp_path, *ONE_BUILD, "--engine=prove", "--html", name, largest_file=4096) as run:
        assert run.finish() == (2, f"ctaudit: error: cannot write {name}: File too large\n")
    assert (tmp_path / "report.html").read_text() == "old"
    assert names_in(tmp_path) == before


def test_a_report_may_go_to_a_redirected_standard_output(tmp_path):
    write_harness(tmp_path, SOUND)
    with (tmp_path / "log").open("a+") as log:
        options = *ONE_BUILD, "--engine=prove", "--junit=/dev/stdout"
        with Started(tmp_path, *options, stdout=log) as run:
            assert run.finish() == (0, "")
        log.seek(0)
        assert "<testsuite" in log.read()


def test_a_full_standard_output_is_an_error(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    write_harness(tmp_path, SOUND)
    with (
        Path("/dev/full").open("w") as full,
        Started(tmp_path, *ONE_BUILD, "--engine=prove", stdout=full) as run,
    ):
        assert run.finish() == (2, "ctaudit: error: [Errno 28] No space left on device\n")


def test_a_log_of_valgrind_that_is_cut_short_hides_no_alarm(tmp_path):
    write_harness(tmp_path, LEAKY)
    check_files(tmp_path, "harness.c", *ONE_BUILD, "--engine=prove")
    (tmp_path / "bin").mkdir()
    wrapper = tmp_path / "bin" / "valgrind"
    wrapper.write_text(
        f'#!/bin/bash\ntrap "" XFSZ; ulimit -f 1; exec {shutil.which("valgrind")} "$@"\n'
    )
    wrapper.chmod(0o755)
    env = {**os.environ, "PATH": f"{wrapper.parent}:{os.environ['PATH']}"}
    checked = check_files(tmp_path, "harness.c", *ONE_BUILD, "--engine=taint", env=env)
    assert checked.verdicts() == {"leaky": "unknown"}
    assert "log was cut short" in checked.output


def test_two_runs_at_once_agree_and_no_damage_to_their_cache_changes_a_verdict(
    tmp_path, monkeypatch
):
    cache = tmp_path / "cache"
    monkeypatch.setenv("CTAUDIT_CACHE", str(cache))
    write_harness(tmp_path, LEAKY, SOUND)
    options = *ONE_BUILD, "--engine=prove"
    with (
        Started(tmp_path, *options, "--json=both.json") as first,
        Started(tmp_path, *options, "--json=both.json") as second,
    ):
        assert first.finish() == second.finish() == (1, "")
    assert len(json.loads((tmp_path / "both.json").read_text())["results"]) == 2

    def cached():
        checked = check_files(tmp_path, "harness.c", *options)
        assert checked.verdicts() == {"leaky": "leak", "sound": "proved"}
        return {checked.engine_check(target)["cached"] for target in ("leaky", "sound")}

    def swap_names(data):
        return data.replace(b"leaky", b"@").replace(b"sound", b"leaky").replace(b"@", b"sound")

    assert cached() == {True}
    for damage in (swap_names, lambda data: data[:-10], lambda data: bytes(len(data))):
        for path in (*cache.glob("results/*"), *cache.glob("*/*/harness*")):
            path.write_bytes(damage(path.read_bytes()))
        assert cached() == {False}
    assert cached() == {True}


def test_a_library_rebuilt_during_a_run_is_not_remembered_under_its_old_hash(tmp_path):
    for name, body in {"leaky": "table[x]", "sound": "x + 1"}.items():
        (tmp_path / "f.c").write_text(
            f"volatile char table[256]; int f(int x) {{ return {body}; }}"
        )
        build = ["gcc", "-O2", "-shared", "-fPIC", "f.c", "-o", f"{name}.so"]
        subprocess.run(build, cwd=tmp_path, check=True)
    write_harness(tmp_path, "int f(int);", keyed("t", "CT_RUN(out[0] = f(key[0]))"))
    # The dry run sees the leaky library, and Valgrind the sound one.
    (tmp_path / "bin").mkdir()
    wrapper = tmp_path / "bin" / "valgrind"
    swap = '[ "$1" != --version ] && [ -e sound.so ] && mv sound.so libf.so'
    wrapper.write_text(f'#!/bin/sh\n{swap}\nexec {shutil.which("valgrind")} "$@"\n')
    wrapper.chmod(0o755)
    env = {**os.environ, "PATH": f"{wrapper.parent}:{os.environ['PATH']}"}
    for verdict in ("clean", "leak"):
        shutil.copy(tmp_path / "leaky.so", tmp_path / "libf.so")
        checked = check_files(
            tmp_path, "harness.c", "libf.so", *ONE_BUILD, "--engine=taint", env=env
        )
        assert checked.verdicts() == {"t": verdict}
