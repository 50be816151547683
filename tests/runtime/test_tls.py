"""Web services and model providers check a server's certificate, although they share settings."""

import datetime
import ipaddress
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from annotated_agents import ServiceError
from annotated_agents.roles import ActionSpec, Agent, LLMSpec, WebService


def write_certificate(file):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=loopback"), datetime.timedelta(days=1)
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    file.write_bytes(certificate.public_bytes(pem) + private)


class Refusing(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_error(418)

    def log_message(self, *_):
        pass


@pytest.fixture
def url(tmp_path):
    for name in ("own.pem", "other.pem"):
        write_certificate(tmp_path / name)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "own.pem")
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.002], daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("client", ["web service", "openai", "anthropic"])
def test_only_a_trusted_server_is_reached(client, url, agent_with, clock, monkeypatch, tmp_path):
    def send(self): ...

    def status(trusted):
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / trusted))
        with pytest.raises(ServiceError) as raised:
            ask()
        return raised.value.status

    def ask():
        if client == "web service":
            return service.execute_action("send")
        llm = LLMSpec(provider=client, model="m", endpoint=url, api_key_env="LOCAL_KEY")
        with Agent(llm=llm, clock=clock) as agent:
            return agent.chat("Go")

    monkeypatch.setenv("LOCAL_KEY", "local")
    service = agent_with(send, spec=ActionSpec(web_service=WebService(endpoint=url, method="POST")))

    assert [status(each) for each in ("other.pem", "own.pem", "other.pem")] == [None, 418, None]
