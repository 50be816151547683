"""Parametrised and async fixtures, and other plugins' expectations of a test."""

import pytest

BACKENDS = """
    import pytest

    @pytest.fixture(params=["sqlite", "redis"])
    def store(request):
        return [request.param]

    @pytest.fixture
    def log(request):
        return lambda *words: print(*words, file=(request.config.rootpath / "log").open("a"), flush=True)
"""
GROUP = """
    ```python {.contract #first group="g" fixtures="store,log"}
    store.append(1)
    log("first", *store)
    ```

    ```python {.contract #second group="g"}
    store.append(2)
    log("second", *store)
    ```
"""


@pytest.fixture
def backends(sample):
    sample.write("conftest.py", BACKENDS)
    return sample


@pytest.mark.parametrize(
    ("command", "ending"), [(["pytest"], "4 passed"), (["docwire", "check"], "docwire: 2 passed")]
)
def test_a_group_runs_once_for_each_parameter(backends, command, ending):
    backends.write("docs/page.md", GROUP)

    assert ending in backends.run(*command).stdout.splitlines()[-1]
    assert sorted(backends.read("log").splitlines()) == [
        "first redis 1",
        "first sqlite 1",
        "second redis 1 2",
        "second sqlite 1 2",
    ]


def test_one_failing_or_crashing_parameter_fails_its_contract_once(backends):
    backends.contract("fails", 'assert store == ["sqlite"]', 'fixtures="store"')
    backends.contract("crashes", 'import os\nif "redis" in store: os.abort()', 'fixtures="store"')
    backends.contract("function", 'def test_it(store):\n    assert store == ["redis"]')

    done = backends.docwire("check", "-j", "1")

    assert done.stdout.endswith("docwire: 3 failed\n")
    assert "docs/fails.md::contract[redis]" in done.stdout
    assert "docs/function.md::contract[sqlite]" in done.stdout


def test_output_that_depends_on_the_parameter_is_not_rewritten(backends):
    backends.contract("varies", "print(*store)\n#> old", 'fixtures="store"')
    backends.contract("same", "print(len(store))\n#> old", 'fixtures="store"')

    assert backends.docwire("update", "-j", "1").code == 1

    assert "#> old" in backends.read("docs/varies.md")
    assert backends.read("docs/same.md").endswith("))\n#> 1\n```\n")


def test_a_parametrised_contract_is_evidence(backends):
    backends.configure('[tool.docwire.catalog]\nsymbols = ["shop.repeat"]')
    backends.write("shop.py", "def repeat(text, times=1):\n    return text * times\n")
    code = "import shop\nassert shop.repeat(store, times=2) == store + store"
    backends.contract("page", code, 'fixtures="store"')

    assert backends.verdicts("-j", "1")["shop.repeat.times"] == "proven"


def test_the_ids_that_list_shows_select_contracts(backends):
    backends.write("docs/page.md", GROUP)
    backends.contract("other", "assert 0", "#second")
    wanted = backends.docwire("list", "--json").json()[-1]["id"]

    done = backends.docwire("check", "--", "-k", wanted)

    assert (wanted, done.stdout.splitlines()[-1]) == ("docs/page.md::second", "docwire: 1 passed")


@pytest.mark.parametrize(
    ("plugin", "decorator", "parameters"),
    [
        ("anyio.pytest_plugin", "pytest.fixture", "anyio_backend"),
        ("pytest_asyncio.plugin", "pytest_asyncio.fixture", ""),
    ],
)
def test_an_async_fixture_shares_the_blocks_loop(sample, plugin, decorator, parameters):
    pytest.importorskip(plugin)
    sample.write(
        "conftest.py",
        f"""
        import asyncio, pytest, {decorator.partition(".")[0]}

        @pytest.fixture
        def anyio_backend():
            return "asyncio"

        @{decorator}
        async def order({parameters}):
            yield asyncio.get_running_loop().create_future()
        """,
    )
    code = """
        import asyncio
        asyncio.get_running_loop().call_soon(order.set_result, "tea")
        assert await order == "{}"
    """
    sample.contract("right", code.format("tea"), 'fixtures="order" timeout="10"')
    sample.contract("wrong", code.format("milk"), 'fixtures="order" timeout="10"')

    done = sample.pytest("-p", plugin)

    assert "1 failed, 1 passed" in done.output, done.output
    assert "docs/wrong.md:4: AssertionError" in done.output


def test_a_plugin_may_take_a_contract_for_a_test_function(sample):
    sample.write(
        "conftest.py",
        """
        def pytest_collection_modifyitems(items):
            for item in items:
                assert callable(item.obj) and item.function.__name__ and item.module.__name__
                assert (item.cls, item.instance, item.originalname) == (None, None, "contract")
                assert isinstance(item.funcargs, dict) and "db" not in item.fixturenames
        """,
    )
    sample.contract("plain", "assert 1")
    sample.contract("with-fixture", "assert tmp_path", 'fixtures="tmp_path"')

    assert sample.docwire("check").stdout.endswith("docwire: 2 passed\n")


def test_a_spawned_child_finds_functions_that_are_defined_after_a_fixture_is_used(sample):
    sample.write(
        "docs/page.md",
        """
        ```python {.contract group="g" fixtures="tmp_path"}
        from __future__ import annotations
        assert tmp_path.exists()
        def square(n: Undefined):
            return n * n
        ```

        ```python {.contract group="g" timeout="30"}
        import multiprocessing
        file = tmp_path / "a"
        def cube(n):
            return n * square(n)
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.map(cube, [2]) == [8]
        ```
        """,
    )

    assert "2 passed" in sample.pytest().output
