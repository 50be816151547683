"""Random libraries whose members have known fates must get exactly those verdicts."""

import random

import pytest

BODY = (
    "    def run(self):\n        print({shown})\n        return {total}\n"
    "    def other(self):\n        return {elsewhere}\n"
)
WORK = "print({shown}) or ({total} if time.time() else\n        {elsewhere})"
SHAPES = {
    "dataclass": "@dataclasses.dataclass(frozen=True, slots=True)\nclass {name}:\n{fields}" + BODY,
    "attrs": "@attrs.define\nclass {name}:\n{fields}" + BODY,
    "pydantic": "class {name}(pydantic.BaseModel):\n{fields}" + BODY,
    "plain": "class {name}:\n    def __init__(self, {parameters}):\n{assignments}" + BODY,
    "function": "def {name}({parameters}):\n    return " + WORK + "\n",
    "decorator": "def {name}({parameters}):\n    return lambda function: lambda: " + WORK + "\n",
}
READ_BACKS = ["made.{m} == {v}", "getattr(made, '{m}') == {v}", "[made][0].{m} + 0 == {v}"]
FATES = ["asserted", "acts", "unchanged", "ignored", "unset", "unusable"]


def make_symbol(rng, name):
    shape = rng.choice(list(SHAPES))
    fates = {f"m{n}": rng.choice(FATES) for n in range(rng.randint(1, 4))}
    is_class = shape not in ("function", "decorator")
    acting = [m for m, fate in fates.items() if fate in ("asserted", "unset", "unusable")]

    def sum_of(members):
        return " + ".join(["1000", *("self." * is_class + m for m in members)])

    source = SHAPES[shape].format(
        name=name,
        fields="".join(f"    {m}: int = 1\n" for m in fates),
        parameters=", ".join(f"{m}=1" for m in fates),
        assignments="".join(f"        self.{m} = {m}\n" for m in fates),
        total=sum_of(acting),
        shown=sum_of(m for m, fate in fates.items() if fate == "acts"),
        elsewhere=sum_of(m for m, fate in fates.items() if fate == "unchanged"),
    )
    given = {
        m: 1 if fate == "unusable" else rng.randint(2, 99)
        for m, fate in fates.items()
        if fate != "unset"
    }
    spellings = [", ".join(f"{m}={v}" for m, v in given.items()), f"**{given}"]
    if shape != "pydantic":
        spellings.append(", ".join(str(given.get(m, 1)) for m in fates))
    call = f"{rng.choice([f'lib.{name}', 'alias'])}({rng.choice(spellings)})"
    use = {"function": f"result = {call}", "decorator": f"@{call}\ndef f(): ...\nresult = f()"}
    lines = [
        f"import lib\nalias = lib.{name}",
        use.get(shape, f"made = {call}\nresult = made.run()"),
    ]
    lines += [
        f"assert {rng.choice(READ_BACKS).format(m=m, v=v)}" for m, v in given.items() if is_class
    ]
    lines.append(f"assert result == {1000 + sum(given.get(m, 1) for m in acting)}")
    if shape == "pydantic":  # Its base class may read any field, so only the audit says "ignored".
        fates = {m: "no-effect" if fate == "ignored" else fate for m, fate in fates.items()}
    return source, "\n".join(lines), {f"lib.{name}.{m}": fate for m, fate in fates.items()}


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_verdicts_are_exactly_the_known_ones(sample, seed):
    rng = random.Random(seed)
    sources, expected = ["import dataclasses, time, attrs, pydantic"], {}
    for number in range(30):
        source, contract, verdicts = make_symbol(rng, f"S{number}")
        sources.append(source)
        sample.contract(f"page{number}", contract)
        expected |= verdicts
    sample.write("lib.py", "\n".join(sources))
    sample.configure('[tool.docwire.catalog]\nsymbols = ["lib"]')

    measured = sample.claims()

    # A value equal to the default is no evidence, whether or not docwire can see it passed.
    not_tried = {"unusable": "unset"}
    details = {path: each["detail"] for path, each in measured.items() if "detail" in each}
    details |= {x: measured[x]["verdict"] for x, fate in expected.items() if fate == "no-effect"}
    assert {path: not_tried.get(each, each) for path, each in details.items()} == {
        path: not_tried.get(each, each) for path, each in expected.items()
    }
