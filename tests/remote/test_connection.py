"""Reaching a debugger, failing to, and losing it."""

import socket
from pathlib import Path

import pytest

from tests.remote.helpers import GOODBYE, RELAY, listening, relays_of, remote_host, wait_until
from tests.support import OPSCOPE, report, run

STOP = 'op == "Stop"'


def only_warning(url, runs, **variables):
    with remote_host(url, runs, OPSCOPE_BREAK=STOP, **variables) as host:
        host.do("Stop", "Add", "Stop")
        (warning,) = host.finish()
    assert report("info", runs)["ops_recorded"] == 3
    return warning


def stopped(listener, host):
    host.tell("Stop")
    program = listener.accept()
    program.resume(STOP)
    program.await_stop()
    return program


@pytest.mark.parametrize(("listens", "cause"), [(False, "nothing listens"), (True, "not answer")])
def test_an_absent_debugger_gives_one_warning(runs, listens, cause):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        url = f"grpc://127.0.0.1:{port.getsockname()[1]}"
        warning = only_warning(url, runs)
    assert f"cannot reach the debugger at {url}" in warning
    assert cause in warning


@pytest.mark.parametrize("how", ["relay killed", "input ends", "socket closes", "goodbye"])
def test_a_debugger_that_goes_releases_the_program(listener, runs, how):
    with remote_host(listener.url, runs) as host:
        program = stopped(listener, host)
        if how == "relay killed":
            listener.process.kill()
        elif how == "input ends":
            listener.process.stdin.close()
            assert listener.process.wait(60) == 0
        elif how == "socket closes":
            program.connection.shutdown(socket.SHUT_RDWR)
        else:
            program.send(GOODBYE)
        assert host.done.next() == "Stop"
        host.do("Stop")
        warnings = host.finish()
    assert ["debugger" in warning for warning in warnings] == ([] if how == "goodbye" else [True])
    wait_until(lambda: not relays_of(listener.url))


def test_neither_the_host_nor_the_command_loads_grpc(listener, runs):
    with remote_host(listener.url, runs) as host:
        stopped(listener, host)
        maps = Path(f"/proc/{host.process.pid}/maps").read_text()
        (relay,) = relays_of(listener.url)
        relay_maps = Path(f"/proc/{relay}/maps").read_text()
    assert "libopscope_engine" in maps
    assert "libgrpc" not in maps
    assert "libprotobuf" not in maps
    assert "libgrpc" not in run("ldd", OPSCOPE).stdout
    assert "libgrpc" in relay_maps
    assert "libprotobuf-lite" not in relay_maps


def test_a_host_that_forks_keeps_working(listener, runs):
    with remote_host(listener.url, runs) as host:
        parent = stopped(listener, host)
        host.tell("fork", "Stop")
        parent.resume(STOP)
        child = listener.accept()
        assert child.copy.parent == parent.copy
        child.resume('op == "InChild"')
        child.await_stop()
        child.resume()
        child.await_end()
        parent.await_stop()
        parent.resume()
        assert host.finish() == []
    parent.await_end()
    info = report("info", listener.copies)
    assert (info["state"], info["ops_recorded"]) == ("finished", 3)


def test_proxies_are_ignored(listener, runs):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        names = ["grpc_proxy", "https_proxy", "http_proxy"]
        with pytest.MonkeyPatch.context() as environment:
            for name in names:
                environment.setenv(name, address)
            for name in ("no_proxy", "no_grpc_proxy"):
                environment.delenv(name, raising=False)
            with remote_host(listener.url, runs) as host:
                stopped(listener, host).resume()
                assert host.finish() == []


@pytest.fixture(scope="module")
def identities(tmp_path_factory):
    """Two certificates for localhost, each with its key."""
    folder = tmp_path_factory.mktemp("tls")

    def make(name):
        certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", f"/CN={name}", "-addext", "subjectAltName=DNS:localhost",
            "-out", certificate, "-keyout", key)  # fmt: skip
        return certificate, key

    return make("ours"), make("another")


def test_tls(identities, tmp_path_factory, runs):
    (certificate, key), (another, _) = identities
    with listening(tmp_path_factory.mktemp("hub"), certificate, key) as listener:
        url = listener.url
        assert url.startswith("grpcs://localhost:")
        for wrong_url, roots, cause in [
            (url, another, "certificate is not trusted"),
            (url.replace("localhost", "127.0.0.1"), certificate, "for another host name"),
            (url.replace("grpcs://localhost", "grpc://127.0.0.1"), certificate, "write grpcs://"),
        ]:
            assert cause in only_warning(wrong_url, runs, GRPC_DEFAULT_SSL_ROOTS_FILE_PATH=roots)
        assert list(listener.copies.iterdir()) == []

        with remote_host(url, runs, GRPC_DEFAULT_SSL_ROOTS_FILE_PATH=certificate) as host:
            stopped(listener, host).resume()
            assert host.finish() == []


def test_tls_to_a_listener_without_it(listener, runs):
    assert "write grpc://" in only_warning(listener.url.replace("grpc:", "grpcs:"), runs)


def refusal(tmp_path, address, *tls):
    result = run(RELAY, "listen", address, tmp_path / "socket", tmp_path, *tls, input="", status=2)
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    return line


def test_bad_certificates_are_named(identities, tmp_path):
    (certificate, key), (_, other_key) = identities
    assert f"{other_key} is not the key of" in refusal(tmp_path, "0", certificate, other_key)
    assert f"{key} holds no CERTIFICATE" in refusal(tmp_path, "0", key, certificate)
    assert "absent: No such file" in refusal(tmp_path, "0", certificate, tmp_path / "absent")


@pytest.mark.parametrize("address", ["", "65536", "-1", "localhost", "::1:0", "[x]:0", "a/b:0"])
def test_bad_addresses_are_named(tmp_path, address):
    assert f'"{address}" is not PORT or HOST:PORT' in refusal(tmp_path, address)


def test_a_taken_port_is_an_error(listener, tmp_path):
    port = listener.url.rpartition(":")[2]
    assert "Address already in use" in refusal(tmp_path, port)


@pytest.mark.parametrize(
    ("address", "host_name", "bound"),
    [
        (" 0 ", "127.0.0.1", "127.0.0.1"),
        (":0", "127.0.0.1", "127.0.0.1"),
        ("0.0.0.0:0", socket.gethostname(), "0.0.0.0"),
    ],
)
def test_the_listener_binds_loopback_unless_told(tmp_path_factory, address, host_name, bound):
    with listening(tmp_path_factory.mktemp("hub"), address=address) as listener:
        start, _, port = listener.url.rpartition(":")
        assert start == f"grpc://{host_name}"
        tables = "".join(file.read_text() for file in Path("/proc/net").glob("tcp*"))
        rows = [row.split() for row in tables.splitlines()]
        (local,) = (r[1] for r in rows if r[1].endswith(f":{int(port):04X}") and r[3] == "0A")
        assert socket.inet_ntoa(bytes.fromhex(local[-13:-5])[::-1]) == bound
