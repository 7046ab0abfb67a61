"""Every verdict is compared with distributions that are counted by brute force."""

import json
import random
from collections import Counter
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from support import ROOT

from char2 import bristol
from char2.circuit import Circuit, Gate, Op
from char2.mask import enumeration
from char2.mask.builtin import BUILTINS
from char2.mask.composition import Flaw, find_flaw
from char2.mask.gadget import parse
from char2.mask.probing import Property, Verdict, verify
from char2.mask.refresh import refreshed


class BruteForce:
    """The definitions, applied to the value of every wire for all shares and randoms."""

    def __init__(self, gadget):
        self.gadget, self.width = gadget, gadget.input_shares
        points = np.arange(1 << (self.width + gadget.randoms))
        self.wires = wires = [points >> bit & 1 for bit in range(self.width + gadget.randoms)]
        for op, inputs in gadget.gates:
            a, b = wires[inputs[0]], wires[inputs[-1]]
            wires.append(a ^ b if op is Op.XOR else a & b if op is Op.AND else a ^ 1)
        self.sharings = np.arange(self.width).reshape(-1, gadget.shares)
        self.shares = points % (1 << self.width)
        self.secrets = sum(sum(wires[w] for w in s) % 2 << i for i, s in enumerate(self.sharings))
        self.outputs = {wire for shares in gadget.outputs.values() for wire in shares}
        self.needed = cache(self._needed)

    def distributions(self, probes, given):
        view = given
        for wire in probes:
            view = 2 * view + self.wires[wire]
        rows = given.max() + 1
        return np.bincount(view, minlength=rows << len(probes)).reshape(rows, -1)

    def breaks(self, wanted, probes, order):
        if wanted is Property.PROBING:
            counts = self.distributions(probes, self.secrets)
            return (counts != counts[0]).any()
        allowed = order if wanted is Property.NI else len(set(probes) - self.outputs)
        return self.needed(tuple(probes)) > allowed

    def _needed(self, probes):
        """The most shares of one input that the probes' distribution depends on."""
        counts, values = self.distributions(probes, self.shares), np.arange(1 << self.width)
        return max(
            sum((counts != counts[values ^ 1 << share]).any() for share in sharing)
            for sharing in self.sharings
        )

    def holds(self, wanted, order):
        sets = (s for k in range(order) for s in combinations(range(len(self.wires)), k + 1))
        return not any(self.breaks(wanted, probes, order) for probes in sets)


def random_gadget(rng):
    shares, inputs = rng.choice([(2, "a"), (2, "ab"), (3, "a"), (3, "ab"), (4, "a")])
    randoms = [f"r{i}" for i in range(rng.randint(1, 3))]
    names = [f"{name}{i}" for name in inputs for i in range(shares)] + randoms
    lines = [f"#SHARES {shares}", f"#IN {' '.join(inputs)}", f"#RANDOMS {' '.join(randoms)}"]
    for step in range(rng.randint(2, 7)):
        x, y = rng.choice(names), rng.choice(names + randoms)
        lines.append(
            f"t{step} = " + rng.choice([f"{x} + {y}"] * 4 + [f"{x} * {y}"] * 2 + [f"~{x}"])
        )
        names.append(f"t{step}")
    lines += [f"c{i} = {rng.choice(names[len(inputs) * shares :])}" for i in range(shares)]
    return "\n".join([*lines, "#OUT c"])


def mutated_gadget(rng):
    name, shares = rng.choice([("isw", 2), ("isw", 2), ("isw", 3), ("refresh", 3), ("refresh", 3)])
    lines = [line.split() for line in BUILTINS[name](shares).splitlines()]
    words = rng.choice([words for words in lines if len(words) == 5 and words[1] == "="])
    if rng.random() < 0.3:
        words[3] = "*" if words[3] == "+" else "+"
    else:
        words[rng.choice([2, 4])] = rng.choice(lines[3][1:] + [f"a{i}" for i in range(shares)])
    return "\n".join(map(" ".join, lines))


def test_verdicts_and_probes_agree_with_brute_force():
    rng, patterns = random.Random(1), Counter()
    for make in [random_gadget] * 400 + [mutated_gadget] * 100:
        text = make(rng)
        gadget = parse(text, "gadget")
        truth, order = BruteForce(gadget), rng.choice([gadget.shares - 1] * 3 + [1])
        expected = tuple(truth.holds(wanted, order) for wanted in Property)
        patterns[sum(expected)] += 1
        for wanted, holds in zip(Property, expected, strict=True):
            result = verify(gadget, wanted, order)
            assert result.verdict is (Verdict.HOLDS if holds else Verdict.BROKEN), (wanted, text)
            if not holds:
                assert truth.breaks(wanted, result.probes, len(result.probes)), (wanted, text)
    # Gadgets with none of the properties, with one, with two and with all three were met.
    assert set(patterns) == {0, 1, 2, 3}


@pytest.mark.parametrize("shares", [2, 3, 4, 5])
def test_built_in_gadgets(char2, shares):
    for name, function, expected in [
        ("isw", "a * b", "holds holds holds"),
        ("refresh", "a", "holds holds holds"),
        ("refresh-linear", "a", "holds holds " + ("holds" if shares == 2 else "broken")),
        ("isw-reassociated", "a * b", "broken broken broken"),
    ]:
        status, out, _ = char2("mask", "verify", name, "--shares", shares, "--json")
        report = json.loads(out)
        assert " ".join(report[wanted]["verdict"] for wanted in Property) == expected
        assert (status, report["computes"]) == (int("broken" in expected), {"c": function})


def test_a_break_names_its_probes(char2):
    _, text, _ = char2("mask", "show", "isw-reassociated", "--shares", 2)
    status, out, _ = char2("mask", "verify", "-", stdin=text.replace("\n", "\r\n").encode("utf-16"))
    assert status == 1
    assert f"line {text.splitlines().index('t = p + q') + 1}: t = p + q" in out


def test_a_gadget_past_the_limit_is_unknown_unless_a_small_set_breaks_it(char2):
    status, out, _ = char2("mask", "verify", "isw", "--shares", 20, "--property", "sni")
    assert status == 3
    assert "unknown: holds at order" in out
    assert char2("mask", "verify", "refresh-linear", "--shares", 20, "--property", "sni")[0] == 1


def test_too_large_an_enumeration_is_unknown(monkeypatch):
    text = "#SHARES 2\n#IN a\n#RANDOMS r s\n#OUT c\nt = a0 + r\nt = t + a1\nc0 = t * s\nc1 = s"
    assert verify(parse(text, "gadget"), Property.SNI, 1).verdict is Verdict.HOLDS
    monkeypatch.setattr(enumeration, "MAX_VARIABLES", 3)
    assert verify(parse(text, "gadget"), Property.SNI, 1).verdict is Verdict.UNKNOWN


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("#FORMAT 1", "#FORMAT 2", "only #FORMAT 1"),
        ("#FORMAT 1", "#FIELD 3329", "line 1: #FIELD is not among"),
        ("#SHARES 2", "#SHARES 1", "from 2 to 20"),
        ("#SHARES 2", "", "#SHARES is missing"),
        ("#RANDOMS", "#RANDOMS a0", "a0 is declared twice"),
        ("#OUT c", "#OUT d", "d0 is never assigned"),
        ("t + q", "t + q + p", "one operation"),
        ("t + q", "t + a2", "a2 is no input share"),
    ],
)
def test_bad_gadgets_are_refused(char2, old, new, message):
    status, out, err = char2("mask", "verify", "-", stdin=BUILTINS["isw"](2).replace(old, new))
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    "arguments", ["isw --order 3", "isw --order 0", "isw --refresh", "- --shares 2", "absent"]
)
def test_bad_usage_is_refused(char2, arguments):
    status, _, err = char2("mask", "verify", *arguments.split())
    assert status == 2
    assert err.startswith("char2: error: ")


def as_gadget(circuit, shares):
    """Spell a masked circuit out, share by share. Wire n has the shares wn_0, wn_1 and so on."""
    lines, randoms = [], []
    for wire, (op, inputs) in enumerate(circuit.gates, circuit.input_bits):
        names = {"a": f"w{inputs[0]}_", "b": f"w{inputs[-1]}_", "c": f"w{wire}_", "r": f"r{wire}_"}
        if op is Op.XOR:
            body = [f"c{i} = a{i} + b{i}" for i in range(shares)]
        elif op is Op.INV:
            body = [f"c{i} = {'~ ' * (i == 0)}a{i}" for i in range(shares)]
        else:
            body = BUILTINS["isw" if op is Op.AND else "refresh"](shares).splitlines()[5:]
            randoms += [f"r{wire}_{i}_{j}" for i, j in combinations(range(shares), 2)]
        lines += [" ".join(names.get(w[0], w[0]) + w[1:] for w in line.split()) for line in body]
    header = [
        f"#SHARES {shares}",
        "#IN " + " ".join(f"w{bit}_" for bit in range(circuit.input_bits)),
        "#RANDOMS " + " ".join(randoms),
        f"#OUT w{circuit.outputs[0]}_",
    ]
    return parse("\n".join(header + lines), "circuit")


def circuit_of(input_bits, *gates):
    gates = tuple(Gate(Op(op), tuple(inputs)) for op, *inputs in gates)
    return Circuit(input_bits, gates, (input_bits + len(gates) - 1,))


def test_composition_agrees_with_brute_force_at_two_shares():
    rng, outcomes = random.Random(2), Counter()
    for _ in range(200):
        gates = []
        for wire in range(2, rng.randint(4, 8)):
            op = rng.choice(["XOR", "XOR", "AND", "AND", "INV", "REFRESH"])
            gates.append((op, *rng.sample(range(wire), 2 if op in ("XOR", "AND") else 1)))
        circuit = circuit_of(2, *gates)
        assert find_flaw(refreshed(circuit)) is None
        secure = BruteForce(as_gadget(circuit, 2)).holds(Property.PROBING, 1)
        outcomes[find_flaw(circuit) is None, secure] += 1
    # A flaw may need more than two shares, but a pass must hold at two.
    assert not outcomes[True, False]
    assert outcomes[True, True] and outcomes[False, False]


@pytest.mark.parametrize(
    ("gates", "flawed"),
    [
        ([("AND", 0, 0)], True),
        ([("INV", 0), ("AND", 0, 2)], True),
        ([("XOR", 0, 1), ("XOR", 2, 1), ("AND", 3, 0)], True),
        ([("REFRESH", 0), ("AND", 2, 0)], False),
        ([("XOR", 0, 1), ("AND", 0, 2)], False),
        ([("AND", 0, 1), ("AND", 0, 2)], False),
        ([("XOR", 0, 1), ("AND", 0, 1), ("AND", 0, 2)], True),
    ],
)
def test_composition_agrees_with_brute_force_at_three_shares(gates, flawed):
    circuit = circuit_of(2, *gates)
    assert (find_flaw(circuit) is not None) == flawed
    assert BruteForce(as_gadget(circuit, 3)).holds(Property.PROBING, 2) != flawed


def test_circuits_that_pass_are_secure_at_three_shares():
    rng, outcomes = random.Random(3), Counter()
    sums = [("XOR", 0, 1), ("XOR", 1, 2), ("XOR", 0, 2), ("XOR", 3, 2)]
    for _ in range(40):
        circuit = circuit_of(3, *sums, *(("AND", *rng.sample(range(7), 2)) for _ in range(3)))
        verdict = verify(as_gadget(circuit, 3), Property.PROBING, 2).verdict
        outcomes[find_flaw(circuit) is None, verdict] += 1
    assert {verdict for passed, verdict in outcomes if passed} == {Verdict.HOLDS}
    assert outcomes[False, Verdict.BROKEN]


def test_a_flaw_that_takes_three_ands(char2):
    """Example 2 of "Tight Private Circuits": a b, (a + b)(b + c) and c (a + b)."""
    linear = [("XOR", 0, 1), ("XOR", 1, 2)]
    ands = [("AND", 0, 1), ("AND", 3, 4), ("AND", 2, 3)]
    assert not any(find_flaw(circuit_of(3, *linear, *pair)) for pair in combinations(ands, 2))
    circuit = circuit_of(3, *linear, *ands)
    assert find_flaw(circuit) == Flaw(gate=3, operand=2, probed_gates=(3, 4, 5))
    assert verify(as_gadget(circuit, 3), Property.PROBING, 2).verdict is Verdict.HOLDS

    repaired = circuit_of(3, *linear, ("REFRESH", 1), ("AND", 0, 5), *ands[1:])
    assert find_flaw(repaired) is None

    # With five shares, four of the products inside the ANDs reveal b.
    sums = "s = a1 + b1\nt = b0 + c0\nu = a2 + b2\n"
    products = "p0 = s * t\np1 = c0 * u\np2 = a1 * b3\np3 = a2 * b4\np4 = a0"
    attack = parse(f"#SHARES 5\n#IN a b c\n#OUT p\n{sums}{products}", "attack")
    assert BruteForce(attack).breaks(Property.PROBING, attack.outputs["p"][:4], 4)

    assert char2("mask", "verify", "-", stdin=bristol.write(circuit))[0] == 1
    assert char2("mask", "verify", "-", "--refresh", stdin=bristol.write(circuit))[0] == 0


def test_the_shipped_circuits_compose(char2):
    paths = sorted((ROOT / "src/char2/circuits").glob("*.bristol"))
    assert {char2("mask", "verify", path, "--refresh")[0] for path in paths} == {0}
