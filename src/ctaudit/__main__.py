"""The command's entry point, which sets the interpreter up before anything is imported."""

import gc

# Imports and results make many objects that live to the end. Looking among them for cycles, every
# 700 objects and again at exit, would take a sixth of a cached run.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from ctaudit import cli

    try:
        cli.main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
