"""A quick look at whether an address answers, before a tool spends minutes on retries."""

from __future__ import annotations

import queue
import re
import threading

from envbuild.network.settings import Network

DEADLINE = 8


def why_unreachable(url: str, network: Network | None = None) -> str | None:
    """Return why an address does not answer, or None if it does."""
    answer = status_of(url, network)
    return answer if isinstance(answer, str) else f"HTTP {answer}" if answer >= 400 else None


def status_of(url: str, network: Network | None = None) -> int | str:
    """Return the HTTP status with which an address answers, or why it gives none."""
    answers: queue.Queue[int | str] = queue.Queue()
    # In a thread, because no timeout of requests covers a name lookup that hangs.
    threading.Thread(target=lambda: answers.put(_try(url, network or Network())), daemon=True).start()
    try:
        return answers.get(timeout=DEADLINE)
    except queue.Empty:
        return f"no answer in {DEADLINE} s"


def _try(url: str, network: Network) -> int | str:
    import requests

    from envbuild.network.fetch import session_for

    try:
        with session_for(network, 0) as session, session.get(url, stream=True, timeout=2 * DEADLINE) as response:
            return response.status_code
    except requests.exceptions.SSLError:
        return "its certificate is not trusted; name your CA bundle in SSL_CERT_FILE"
    except requests.exceptions.ProxyError:
        return "the proxy did not connect"
    except requests.RequestException as error:
        cause = re.search(r"\[(?:Errno|WinError) -?\d+\] ([^'\")]+)", str(error))
        return cause[1] if cause else type(error).__name__
