"""A service and a booth in two network namespaces, joined by a cable of their own."""

import os
import re
import subprocess
import sys
import uuid

import psutil
import pytest

from logs import stored
from processes import CUESEARCH, running, service, wait_until


@pytest.fixture
def machines(program):
    """The words to put before a command to run it on the service's machine, and on the booth's."""
    ip, names = program("ip"), [f"cuesearch-{uuid.uuid4().hex[:8]}" for _ in range(2)]
    if subprocess.run([ip, "netns", "add", names[0]], capture_output=True).returncode:
        pytest.skip("needs the right to make network namespaces")
    try:
        steps = [
            f"netns add {names[1]}",
            f"link add eth0 netns {names[0]} type veth peer eth0 netns {names[1]}",
        ]
        for number, name in enumerate(names, start=1):
            steps += [f"-n {name} addr add 192.0.2.{number}/24 dev eth0"]
            steps += [f"-n {name} link set {device} up" for device in ("eth0", "lo")]
        for step in steps:
            subprocess.run([ip, *step.split()], check=True)
        yield [[ip, "netns", "exec", name] for name in names]
    finally:
        for name in names:
            subprocess.run([ip, "netns", "delete", name], check=False)


def status(machine, address):
    """The page's status, and the fingerprint of the certificate that came with it."""
    host, _, path = address.removeprefix("https://").partition("/")
    program = f"""import hashlib, http.client, ssl
page = http.client.HTTPSConnection({host!r}, context=ssl._create_unverified_context())
page.request("GET", {"/" + path!r})
fingerprint = hashlib.sha256(page.sock.getpeercert(True)).digest().hex(":").upper()
print(page.getresponse().status, fingerprint)"""
    return subprocess.check_output([*machine, sys.executable, "-c", program], text=True).split()


def test_only_a_booth_with_the_key_delivers(machines, tmp_path):
    (office, booth), output, folder = machines, tmp_path / "output.txt", tmp_path / "service"
    environment = {**os.environ, "XDG_CONFIG_HOME": str(tmp_path / "settings")}

    def session(name, *where):
        words = [
            "simulate",
            "cue-costs",
            "--participant",
            name,
            "--strategy",
            "ttb",
            "--out",
            tmp_path / name,
        ]
        done = subprocess.run([*booth, CUESEARCH, *map(str, words), *where], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        (log,) = stored(tmp_path / name).values()
        assert b'"completed"' in log.splitlines()[-1]
        return done.stdout + done.stderr

    with running(output, "serve", "--host", "0.0.0.0", "--out", folder, prefix=office, env=environment):
        printed = wait_until(
            lambda: re.search(r"(--service 192\.0\.2\.1:\d+) (--key \S+)\n", output.read_text())
        )
        address, key = printed[1].split(), printed[2].split()
        assert "needs the lab key" in session("keyless", *address)
        assert "does not accept this lab key" in session("mistaken", *address, "--key", "2222" * 6)
        assert not stored(folder)
        assert "Trial 80:" in session("welcome", *address, *key)
        monitor = re.search(r"https://192\.0\.2\.1:\d+/\?token=\w+", output.read_text())[0]
        fingerprint = re.search(r"fingerprint:\s+(\S+)", output.read_text())[1]
        assert status(booth, monitor) == ["200", fingerprint]
        assert status(booth, monitor.partition("?")[0]) == ["403", fingerprint]
    assert stored(folder) == stored(tmp_path / "welcome")
    (key_file,) = (tmp_path / "settings").rglob("lab-key")
    assert key_file.stat().st_mode & 0o077 == 0
    assert not any(key[1].encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_by_default_everything_listens_on_loopback_only(tmp_path):
    with service(tmp_path / "service") as process:
        sockets = psutil.Process(process.pid).net_connections()
        listening = [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]
    assert listening == ["127.0.0.1"] * 2
