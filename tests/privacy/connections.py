"""Watches the system calls of a command and all its descendants, so C code is seen too."""

import ipaddress
import os
import re
import shutil
import subprocess

import pytest

needs_strace = pytest.mark.skipif(
    not shutil.which("strace") and "CI" not in os.environ, reason="strace is not installed"
)
_CALLS = "connect,sendto,sendmsg,sendmmsg"
_ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"')
_DNS = "53"


def watch(command, folder, **variables):
    """Its result, and each address that it tried. Every `connect` is failed before it is made.

    The switches that the tests set are taken away, so that the product's own defaults are tested.
    """
    ours = ("AUDIT_MLFLOW", "ORT_", "MLFLOW_", "DO_NOT_TRACK", "CI", "PYTEST_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(ours)} | variables
    log = folder / "calls.txt"
    tracer = ["strace", "-f", "--seccomp-bpf", "-qq", "-o", log, "-e", f"trace={_CALLS}"]
    tracer += ["-e", "signal=none", "-e", "inject=connect:error=ENETUNREACH"]
    done = subprocess.run(
        [*tracer, *command], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done, set(_ADDRESS.findall(log.read_text()))


def beyond_loopback(addresses):
    """A name that is looked up counts, even if the resolver is on this machine."""
    return {(p, a) for p, a in addresses if p == _DNS or not ipaddress.ip_address(a).is_loopback}
