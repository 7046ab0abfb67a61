"""The command's entry point, which sets the interpreter up before anything is imported."""

import gc
import os

from ctaudit.audit import interruption

# Imports and results make many objects that live to the end. Looking among them for cycles, every
# 700 objects and again at exit, would take a sixth of a cached run.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Otherwise pydantic searches every installed package for plugins, and runs those that it finds.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    interruption.install()
    from ctaudit import cli

    try:
        cli.main()
    finally:
        gc.freeze()
        interruption.raise_if_signalled()  # Its status replaces that of the report.


if __name__ == "__main__":
    main()
