"""Random libraries whose wired members are known must get exactly those verdicts."""

import random

import pytest

BODY = "    def run(self):\n        return {total}\n"
SHAPES = {
    "dataclass": "@dataclasses.dataclass(frozen=True, slots=True)\nclass {name}:\n{fields}" + BODY,
    "attrs": "@attrs.define\nclass {name}:\n{fields}" + BODY,
    "pydantic": "class {name}(pydantic.BaseModel):\n{fields}" + BODY,
    "plain": "class {name}:\n    def __init__(self, {parameters}):\n{assignments}" + BODY,
    "function": "def {name}({parameters}):\n    return {total}\n",
    "decorator": "def {name}({parameters}):\n    return lambda function: lambda: {total}\n",
}
READ_BACKS = ["made.{m} == {v}", "getattr(made, '{m}') == {v}", "[made][0].{m} + 0 == {v}"]
FATES = {"wired": "proven", "ignored": "no-effect", "unset": "unverified", "default": "unverified"}


def make_symbol(rng, name):
    shape = rng.choice(list(SHAPES))
    fates = {f"m{n}": rng.choice(list(FATES)) for n in range(rng.randint(1, 4))}
    is_class = shape not in ("function", "decorator")
    acting = [m for m, fate in fates.items() if fate != "ignored"]
    source = SHAPES[shape].format(
        name=name,
        fields="".join(f"    {m}: int = 1\n" for m in fates),
        parameters=", ".join(f"{m}=1" for m in fates),
        assignments="".join(f"        self.{m} = {m}\n" for m in fates),
        total=" + ".join(["1000", *("self." * is_class + m for m in acting)]),
    )
    given = {
        m: 1 if fate == "default" else rng.randint(2, 99)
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
    return source, "\n".join(lines), {f"lib.{name}.{m}": FATES[fate] for m, fate in fates.items()}


@pytest.mark.parametrize("seed", [1, 2])
def test_verdicts_are_exactly_the_known_ones(sample, seed):
    rng = random.Random(seed)
    sources, expected = ["import dataclasses, attrs, pydantic"], {}
    for number in range(30):
        source, contract, verdicts = make_symbol(rng, f"S{number}")
        sources.append(source)
        sample.contract(f"page{number}", contract)
        expected |= verdicts
    sample.write("lib.py", "\n".join(sources))
    sample.configure('[tool.docwire.catalog]\nsymbols = ["lib"]')

    measured = sample.verdicts()

    assert {path: verdict for path, verdict in measured.items() if path.count(".") == 2} == expected
