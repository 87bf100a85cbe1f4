"""The rule that the page and the API share: nothing listens beyond this machine without a secret."""

import ipaddress
import socket

from kasdg.errors import KasdgError


def check_address(host: str, port: int, secret: str | None, flag: str) -> None:
    """Fail now, before any model loads. `flag` is the option that gives the secret."""
    try:
        found = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)
        if not secret and not all(ipaddress.ip_address(address[0]).is_loopback for *_, address in found):
            raise KasdgError(f"Listening on {host!r} would let other machines in, so it needs {flag}.")
        family, *_, address = min(found, key=lambda entry: entry[0])  # IPv4, if the host has it
        socket.create_server((str(address[0]), port), family=family).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise KasdgError(f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from error
