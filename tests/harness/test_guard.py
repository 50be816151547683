import os

import pytest

from docwire.trials import guard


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
        from docwire.trials import guard

        address = (server := socket.create_server(("127.0.0.1", 0))).getsockname()
        refusals = []
        guard.refuse_remote_hosts(lambda: refusals.append(1))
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


def test_secrets_are_forgotten_and_the_rest_is_kept(monkeypatch):
    secret = ["OPENAI_API_KEY", "gh_token", "DB_PASS", "MYSQL_PWD", "AWS_SECRET", "https_proxy"]
    kept = {"PATH": "/bin", "PWD": "/", "AUTHOR": "a", "BASE_URL": "http://localhost:80/a@b"}
    environment = dict.fromkeys(secret, "x") | {"DATABASE_URL": "pg://u:p@localhost/db"} | kept
    monkeypatch.setattr(os, "environ", environment)

    guard.forget_secrets()

    assert environment == kept
