"""What holds in every Python process of the test suite. It imports nothing but the standard library."""

import ipaddress
import sys
import warnings

OUR_MODULES = r"(tabchameleon|flows|tasks|tests|benchmarks)(\.|$)"
DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)


class NetworkRefusedError(OSError):
    """An OSError, so that libraries take it as a machine without a network."""


def is_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    if host in (None, "", "localhost"):
        return True
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False  # a name: even asking for its address would leave the machine
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback or address.is_unspecified


def refuse_other_hosts(event, arguments):
    """An audit hook. Python raises these events before it calls the operating system."""
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        if not isinstance(arguments[1], tuple):  # a Unix socket, or one that is already connected
            return
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    elif event == "socket.getnameinfo":
        host = arguments[0][0]
    else:
        return
    if not is_loopback(host):
        raise NetworkRefusedError(f"The tests may reach loopback only, and not {host!r}.")


def install():
    sys.addaudithook(refuse_other_hosts)
    for category in DEPRECATIONS:
        warnings.filterwarnings("error", category=category, module=OUR_MODULES)
