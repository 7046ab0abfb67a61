"""Runs `python -m ctaudit` in a fork of an interpreter that has done the imports already.

The tests start the command a thousand times, and importing would be a third of their work. Each
command still has a process of its own, in which nothing has run before.
"""

import functools
import gc
import importlib
import json
import os
import pkgutil
import runpy
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

# Beside ctaudit's own modules, which load these only when they need them.
_PRELOADED = ("capstone", "jinja2", "rich.console")
_RARELY_USED = ("ctaudit.__main__", "ctaudit.pytest_plugin", "ctaudit.report.compare.plot")
# An interpreter reads these as it starts, so a command that changes one needs its own.
_READ_AT_START = ("PYTHON", "LC_", "LANG", "LD_", "TMPDIR", "HOME")


def run(arguments, folder, env=None):
    env = dict(os.environ if env is None else env)
    command = [sys.executable, "-m", "ctaudit", *arguments]
    server, its_settings = _server()
    if _settings(env) != its_settings:
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [Path(scratch, name) for name in ("stdout", "stderr")]
        request = [arguments, Path(folder).absolute(), env, outputs]
        print(json.dumps(request, default=str), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        return subprocess.CompletedProcess(command, status, *(o.read_text() for o in outputs))


def _settings(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


@functools.cache
def _server():
    # A fork has no copy of the threads that numpy would start.
    env = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYDANTIC_DISABLE_PLUGINS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-P", __file__], env=env, **pipes), _settings(env)


def _serve():
    gc.disable()
    package = importlib.import_module("ctaudit")
    own = {module.name for module in pkgutil.walk_packages(package.__path__, "ctaudit.")}
    for name in (*sorted(own.difference(_RARELY_USED)), *_PRELOADED):
        if not name.endswith("._core"):  # It is a library, but no module of Python's.
            importlib.import_module(name)
    gc.freeze()
    gc.enable()
    for line in sys.stdin:
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        else:
            os._exit(_become(*json.loads(line)))


def _become(arguments, folder, env, outputs):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in enumerate(outputs, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["ctaudit", *arguments]
    try:
        os.chdir(folder)
        runpy.run_module("ctaudit", run_name="__main__")
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.close()
        sys.stderr.close()
    return 0


if __name__ == "__main__":
    _serve()
