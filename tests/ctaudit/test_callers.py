"""The search for relative references in machine code."""

import random

from ctaudit.isa.x86.references import displacements_to


def test_every_displacement_to_a_goal_is_found_and_no_other():
    generator = random.Random(1)
    for size in [4, 5, 255, 256, 257, 260, 1500] * 20:
        goal = generator.randrange(-600, size + 600)
        code = bytearray(generator.choices([0, 1, 254, 255], k=size))
        for at in [*generator.choices(range(size - 3), k=size // 16), 0, size - 4]:
            code[at : at + 4] = (goal - at - 4).to_bytes(4, "little", signed=True)
        expected = [
            at
            for at in range(size - 3)
            if at + 4 + int.from_bytes(code[at : at + 4], "little", signed=True) == goal
        ]
        assert expected
        assert [*displacements_to(bytes(code), goal)] == expected
