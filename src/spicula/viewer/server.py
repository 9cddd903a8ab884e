"""Serving one app on the loopback interface, from a thread of its own."""

from __future__ import annotations

import secrets
import socket
import threading
from html import escape
from typing import Self

import uvicorn
from fastapi import FastAPI

from spicula.core.errors import InputError
from spicula.viewer.guard import Guard


class Viewer:
    """A running viewer. Open `url`; `wait` keeps a script alive, and `stop` or `with` ends it."""

    def __init__(self, app: FastAPI, port: int = 0) -> None:
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError):
            raise InputError(
                f"Port {port} is in use or not allowed. Choose another, or leave the port out."
            ) from None
        token = secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
        config = uvicorn.Config(
            Guard(app, token),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Serve until Ctrl+C."""
        try:
            while self._thread.is_alive():
                self._thread.join(0.5)
        except KeyboardInterrupt:
            self.stop()

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"Viewer({self.url})"

    def _repr_html_(self) -> str:
        return f'<a href="{escape(self.url)}" target="_blank">Open the Spicula viewer</a>'
