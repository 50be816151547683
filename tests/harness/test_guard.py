import socket

import pytest

from docwire.measure.trial import guard


@pytest.mark.parametrize(
    "host", [None, "", "localhost", b"LOCALHOST.", "127.0.0.9", "::1", "::ffff:127.0.0.1"]
)
def test_local_hosts(host):
    assert guard.is_local(host)


@pytest.mark.parametrize(
    "host", ["service.invalid", "localhost.invalid", "192.0.2.1", "2001:db8::1"]
)
def test_other_hosts(host):
    assert not guard.is_local(host)


def test_real_sockets_consult_the_guard(sample):
    """Loopback is declared remote here, so a guard that failed would reach only our own server."""
    sample.write(
        "attempt.py",
        """
        import asyncio, socket
        from docwire.measure.trial import guard

        address = (server := socket.create_server(("127.0.0.1", 0))).getsockname()
        refusals = []
        guard.Guard([], refusals.append).install()
        socket.create_connection(address).close()
        guard.is_local = lambda host: False
        for attempt in (
            lambda: socket.create_connection(address),
            lambda: socket.socket().connect_ex(address),
            lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"", address),
            lambda: asyncio.run(asyncio.open_connection(*address)),
        ):
            try:
                attempt()
            except ConnectionRefusedError:
                print("refused", len(refusals))
        """,
    )

    assert sample.run("attempt").stdout.splitlines() == [f"refused {n}" for n in (1, 2, 3, 4)]


def test_secrets_are_forgotten_and_the_rest_is_kept():
    secret = ["OPENAI_API_KEY", "gh_token", "DB_PASS", "MYSQL_PWD", "AWS_SECRET", "https_proxy"]
    kept = {"PATH": "/bin", "PWD": "/", "AUTHOR": "a", "BASE_URL": "http://localhost:80/a@b"}
    environment = dict.fromkeys(secret, "x") | {"DATABASE_URL": "pg://u:p@localhost/db"} | kept

    guard.forget_secrets(environment)

    assert environment == kept


CARELESS = """
    import os, shutil, socket, tempfile
    from pathlib import Path

    def write(path="precious"): Path(path).write_text("new"); return path
    def remove(dry_run=False): return dry_run or os.remove("precious")
    def rename(to="precious"): Path("draft").touch(); os.replace("draft", to); return to
    def wipe(dry_run=False): return dry_run or shutil.rmtree("folder")
    def call(port=int(os.environ["NEIGHBOUR"])):
        socket.create_connection(("127.0.0.1", port)).close()
        return port
    def discard(path): os.remove(path)
    def back_up(copy=False): copy and Path(tempfile.gettempdir(), "copy").touch()
"""
EXAMPLES = {
    "write": 'assert write(path="output") == "output"',
    "remove": "assert remove(dry_run=True)",
    "rename": 'assert rename(to="final") == "final"',
    "wipe": "assert wipe(dry_run=True)",
    "call": 'own = socket.create_server(("127.0.0.1", 0))\n'
    "assert call(port=own.getsockname()[1]) == own.getsockname()[1]",
    "discard": 'Path("backup2").touch()\ndiscard("backup2")\nassert not Path("backup2").exists()',
    "back_up": 'back_up(copy=True)\nassert Path(tempfile.gettempdir(), "copy").exists()',
}


def test_a_knock_out_touches_only_what_the_normal_run_touched(sample):
    sample.configure('cwd = "root"\n[tool.docwire.catalog]\nsymbols = ["lib"]')
    sample.write("lib.py", CARELESS)
    precious = ("precious", "folder/precious", "backup1", "backup3", "knocked_out", "1")
    for name in precious:
        sample.write(name, "old")
    for name, code in EXAMPLES.items():
        sample.contract(name, f"from lib import *\n{code}")
    (temporary := sample.root / "tmp").mkdir()

    with socket.create_server(("127.0.0.1", 0)) as neighbour:
        port = str(neighbour.getsockname()[1])
        claims = sample.claims("-j", "1", env={"NEIGHBOUR": port, "TMPDIR": str(temporary)})
        neighbour.setblocking(False)
        with pytest.raises(BlockingIOError):
            neighbour.accept()

    assert {sample.read(name) for name in precious} == {"old"}
    for option in ("write.path", "remove.dry_run", "rename.to", "wipe.dry_run", "discard.path"):
        assert "tried to change a file" in claims[f"lib.{option}"]["reason"]
    assert "tried to reach a host or port" in claims["lib.call.port"]["reason"]
    assert claims["lib.back_up.copy"]["verdict"] == "proven"
