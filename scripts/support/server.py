"""Launches a Nearwear server on a free loopback port."""

import re
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import requests

from scripts.support.command import NEARWEAR_EXECUTABLE

REQUEST_TIMEOUT_SECONDS = 600
EXIT_TIMEOUT_SECONDS = 300
ACCOUNT_PASSWORD = "a script's own password"
_ADDRESS_REGEX = re.compile(r"Nearwear is at (\S+)")


class Server:
    """A server subprocess. `output_lines` accumulates its standard output and standard error."""

    def __init__(self, process: subprocess.Popen[str], environment: Mapping[str, str]) -> None:
        """Block until `process` has printed its address."""
        assert process.stdout
        self.process = process
        self.output_lines: list[str] = []
        self._environment = environment
        self.url = self._read_url(process.stdout)
        # A full pipe would block the server, so a thread drains it.
        self._reader = threading.Thread(target=self.output_lines.extend, args=(process.stdout,), daemon=True)
        self._reader.start()

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def output(self) -> str:
        return "".join(self.output_lines)

    def create_auth_headers(self, retailer_name: str) -> dict[str, str]:
        """Create an account for a retailer that has none, and return the headers that authenticate it to the API."""
        email = f"{retailer_name.encode().hex()}@example.com"
        arguments = ["retailers", "login", retailer_name, email, "--password", ACCOUNT_PASSWORD]
        subprocess.run([NEARWEAR_EXECUTABLE, *arguments], env=self._environment, stdout=subprocess.DEVNULL, check=True)
        credentials = {"email": email, "password": ACCOUNT_PASSWORD}
        response = requests.post(f"{self.url}/api/v1/login", json=credentials, timeout=REQUEST_TIMEOUT_SECONDS)
        return {"Authorization": f"Bearer {response.json()['key']}"}

    def terminate(self) -> None:
        """Send SIGTERM, and wait until the server and its workers have exited."""
        self.process.terminate()
        self._wait_for_exit()

    def kill(self) -> str:
        """Send SIGKILL to the server but not to its workers, wait until all have exited, and return the output."""
        self.process.kill()
        self._wait_for_exit()
        return self.output

    def _read_url(self, stream: Iterator[str]) -> str:
        for line in stream:
            self.output_lines.append(line)
            if match := _ADDRESS_REGEX.search(line):
                return match[1]
        raise RuntimeError(f"The server exited before it printed its address:\n{self.output}")

    def _wait_for_exit(self) -> None:
        self.process.wait(EXIT_TIMEOUT_SECONDS)
        # Workers inherit the pipe, so it reaches end-of-file only when they have exited too.
        self._reader.join(EXIT_TIMEOUT_SECONDS)
        if self._reader.is_alive():
            raise TimeoutError(f"A worker was still running {EXIT_TIMEOUT_SECONDS} s after server {self.pid} exited.")
        assert self.process.stdout
        self.process.stdout.close()


@contextmanager
def run_server(environment: Mapping[str, str], *arguments: object) -> Iterator[Server]:
    """Run `nearwear ARGUMENTS --port 0`, by default `nearwear serve`, for the duration of the context."""
    command = [str(argument) for argument in (NEARWEAR_EXECUTABLE, *(arguments or ["serve"]), "--port", 0)]
    # A session of its own lets `measure_rss_mb` include the workers.
    process = subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    )
    try:
        server = Server(process, environment)
        try:
            yield server
        finally:
            server.terminate()
    finally:
        process.kill()  # Has an effect only if start-up was interrupted or shutdown timed out.
        process.wait()
