"""Serving a project's page on the loopback interface."""

import socket
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

import uvicorn
from filelock import FileLock, Timeout

from activegp.project.labelling.desk import Desk
from activegp.project.project import Project
from activegp.web.app import create_app
from activegp.web.guard import Guard
from activegp.web.worker import Worker


def serve(project: Project, labeller: str, port: int, announce: Callable[[str, str], None]) -> None:
    """Serve until Ctrl-C. `announce` gets the address to print, and one to start a browser with."""
    with ExitStack() as stack:
        try:  # one server keeps its tabs apart, but two could not
            stack.enter_context(FileLock(project.folder / "page.lock", blocking=False))
        except Timeout:
            raise OSError(
                f"the page of {project.folder} is open already; "
                "use the address that was printed then, in as many tabs as you like"
            ) from None
        listener = stack.enter_context(socket.create_server(("127.0.0.1", port)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # saves 40 ms an answer
        desk = Desk(project, labeller)
        worker = stack.enter_context(closing(Worker(project.folder, desk)))
        guard = Guard(create_app(project.folder, desk, worker.related))
        config = uvicorn.Config(
            guard, lifespan="off", ws="none", log_level="error", timeout_graceful_shutdown=2
        )
        root = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        with suppress(KeyboardInterrupt):
            announce(f"{root}?token={guard.token}", f"{root}?ticket={guard.ticket}")
            uvicorn.Server(config).run([listener])
