"""A PostgreSQL server of the tests' own on loopback, from the programs in $POSTGRES_BIN."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

PASSWORD = "made-up-password"


class PostgresServer:
    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp())
        (self._folder / "password").write_text(PASSWORD)
        # The server refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._run(
            "initdb", "-D", "data", "-U", "agents", "-A", "scram-sha-256", "--pwfile=password", "-N"
        )
        self.start()
        return self

    def __exit__(self, *_error):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k '' -c max_connections=300"
        self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate")

    def new_database(self):
        """Return the URL of an empty database."""
        server, name = (
            f"postgresql://agents:{PASSWORD}@127.0.0.1:{self._port}",
            f"d{uuid.uuid4().hex}",
        )
        with psycopg.connect(f"{server}/postgres", autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [Path(os.environ["POSTGRES_BIN"], program), *arguments]
        subprocess.run(
            command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL
        )
