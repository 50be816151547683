"""attrs and tenacity, unmodified, measured from contracts of ours."""

import pytest

PAGE = """
    ```python {.contract}
    import attrs, pytest

    @attrs.define(frozen=True, order=True, kw_only=True, weakref_slot=False, slots=True)
    class Box:
        size: int = attrs.field(default=3, converter=int, metadata={"unit": "cm"})
        secret: str = attrs.field(default="", repr=False)

    assert Box(size="2") < Box()
    assert "secret" not in repr(Box())
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        Box().size = 4
    with pytest.raises(TypeError):
        Box(1)
    ```

    ```python {.contract}
    import pytest, tenacity

    waits = []

    @tenacity.retry(
        stop=tenacity.stop_after_attempt(4),
        wait=tenacity.wait_exponential(multiplier=2, max=5, min=1),
        sleep=waits.append,
        reraise=True,
        after=lambda state: None,
    )
    def fail():
        assert len(waits) < 9, "it never stopped"
        raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert waits == [2, 4, 5]
    ```
"""
EXPECTED = {
    "attrs.define": "partial",
    "attrs.define.maybe_cls": None,
    "attrs.define.frozen": "proven",
    "attrs.define.order": "proven",
    "attrs.define.kw_only": "proven",
    "attrs.define.weakref_slot": "unverified",
    "attrs.define.slots": "unverified",
    "attrs.field.default": "proven",
    "attrs.field.converter": "proven",
    "attrs.field.repr": "proven",
    "attrs.field.validator": "unverified",
    "tenacity.retry.stop": "proven",
    "tenacity.retry.wait": "proven",
    "tenacity.retry.sleep": "proven",
    "tenacity.retry.reraise": "proven",
    "tenacity.retry.after": "unverified",
    "tenacity.stop_after_attempt": "wired",
    "tenacity.wait_exponential.multiplier": "proven",
    "tenacity.wait_exponential.max": "proven",
    "tenacity.wait_exponential.min": "no-effect",
    "tenacity.wait_exponential.exp_base": "unverified",
}


@pytest.mark.slow
def test_verdicts(sample):
    names = ["attrs.define", "attrs.field"]
    names += ["tenacity.retry", "tenacity.stop_after_attempt", "tenacity.wait_exponential"]
    sample.configure(f"[tool.docwire.catalog]\nsymbols = {names}")
    sample.write("docs/page.md", PAGE)

    measured = sample.verdicts()

    assert {path: measured.get(path) for path in EXPECTED} == EXPECTED
