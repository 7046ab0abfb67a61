from pathlib import Path

from char2.circuits import generate, tables

for name, box in tables().items():
    path = Path(__file__).with_name(f"{name}.bristol")
    path.write_text(generate(box), encoding="utf-8")
    print(path)
