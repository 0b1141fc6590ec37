"""gunicorn's settings."""

import resource
import socket
from typing import Any

from flagpanel.workers.processes import die_with_parent

wsgi_app = "flagpanel.asgi:application"
worker_class = "asgi"
asgi_lifespan = "off"
workers = 2
preload_app = True
control_socket_disable = True
loglevel = "warning"
timeout = 120  # also the longest silence within a request's body


def post_fork(_arbiter: object, worker: Any) -> None:
    die_with_parent()  # or it would keep the port while it finished its slowest request
    # Slow clients cost open files. The kernel's probes close the connections of those that have vanished.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    for listener in worker.sockets:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
