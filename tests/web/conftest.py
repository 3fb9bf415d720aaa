import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from activegp.project.labelling.desk import Desk
from activegp.project.project import Project
from activegp.web.app import create_app
from activegp.web.guard import Guard

CHROMIUM_FLAGS = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"
)
# The page's clock advances only when a test says so: key intervals are exact on a busy machine.
MANUAL_CLOCK = """
Object.assign(window, { currentTime: 0, keyDelays: [] });
performance.now = () => currentTime;
Object.defineProperty(Event.prototype, "timeStamp", { get: () => currentTime });
addEventListener("keydown", () => (currentTime += keyDelays.shift() ?? 0), true);
"""
WAIT_UNTIL_IDLE = """async () => {
  while (document.getElementById("card").ariaBusy) await new Promise((done) => setTimeout(done, 5));
}"""
READING_MS, TYPING_MS = 1500, 120
NAMED_KEY = re.compile(r"(Enter|Escape|Tab|Backspace|Arrow|Page)\w*")

expect.set_options(timeout=60_000)


class Server:
    """`activegp label`, as a user starts it."""

    def __init__(self, *arguments):
        command = [sys.executable, "-m", "activegp", "label", *map(str, arguments), "--no-browser"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        found = (re.search(r"(http://\S+/)\?token=(\S+)", line) for line in self.process.stdout)
        self.address, self.root, self.token = next(filter(None, found)).group(0, 1, 2)
        self.client = httpx.Client(base_url=self.root, trust_env=False, timeout=60)

    def call(self, route, tab="tab", **body):
        headers = {"X-Token": self.token, "X-Tab": tab}
        return (
            self.client.post(f"api/{route}", json=body, headers=headers).raise_for_status().json()
        )

    def stop(self, how=signal.SIGINT):
        """Return once the model's process has ended too, since it holds the same pipe."""
        self.process.send_signal(how)
        self.client.close()
        return self.process.communicate(timeout=60)[0]


@pytest.fixture
def serve(cli):
    servers = []
    yield lambda *arguments: servers.append(Server(*arguments)) or servers[-1]
    for server in servers:
        if server.process.returncode is None:
            server.stop(signal.SIGKILL)


class ThreadServer:
    """The page's server without a model process, in a thread. It starts in milliseconds."""

    def __init__(self, directory, port=0):
        self.project = Project.open(directory)
        self.desk, self.search_by_meaning = Desk(self.project, "me"), lambda: []
        guard = Guard(create_app(Path(directory), self.desk, lambda *_: self.search_by_meaning()))
        listener = socket.create_server(("127.0.0.1", port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self.root = f"http://127.0.0.1:{self.port}/"
        self.address = f"{self.root}?token={guard.token}"
        config = uvicorn.Config(guard, lifespan="off", ws="none", log_config=None)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()
        self.project.close()


@pytest.fixture
def start_server(cli):
    """Starts a `ThreadServer`. With `classes`, it first creates a project of numbered texts."""
    servers = []

    def start(classes=None, *, directory="p", row_count=30, port=0):
        if classes is not None:
            Path("texts.txt").write_text("".join(f"text number {n}\n" for n in range(row_count)))
            cli("init", "texts.txt", "--project", directory)
            with Project.open(directory) as project:
                project.add_classes(classes)
        servers.append(ThreadServer(directory, port))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


class Tab:
    """A browser tab, and a user who reads each text before the first key."""

    def __init__(self, page):
        self.page, self.locate = page, page.locator

    @property
    def row(self):
        return int(self.page.get_attribute("#text", "data-row"))

    def load(self, address):
        self.page.goto(address)
        self.page.wait_for_selector("#text[data-row]")

    def advance_clock(self, milliseconds=READING_MS):
        self.page.evaluate("(milliseconds) => { currentTime += milliseconds; }", milliseconds)

    def wait_until_idle(self):
        self.page.evaluate(WAIT_UNTIL_IDLE)

    def press(self, *keys, delay=READING_MS, interval=TYPING_MS, wait=True):
        """Press named keys such as `Enter`, and type other strings. Return the row shown before."""
        key_count = sum(1 if NAMED_KEY.fullmatch(key) else len(key) for key in keys)
        row = self.page.evaluate(
            "(delays) => (keyDelays = delays) && document.getElementById('text').dataset.row",
            [delay] + [interval] * (key_count - 1),
        )
        for key in keys:
            (self.page.keyboard.press if NAMED_KEY.fullmatch(key) else self.page.keyboard.type)(key)
            if wait:
                self.wait_until_idle()
        return int(row)

    def click(self, selector, **options):
        self.advance_clock()
        self.page.click(selector, **options)
        self.wait_until_idle()


@pytest.fixture(scope="module")
def browser_context():
    chromium_path = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium
        browser = chromium.launch(executable_path=chromium_path, args=CHROMIUM_FLAGS.split())
        context = browser.new_context()
        context.add_init_script(MANUAL_CLOCK)
        yield context


@pytest.fixture
def open_tab(browser_context):
    """Opens a `Tab`. No script may fail, and no request may go to another server."""
    errors = []

    def open_tab(server):
        page, own_urls = browser_context.new_page(), (server.root, f"blob:{server.root}")
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda sent: sent.url.startswith(own_urls) or errors.append(sent.url))
        tab = Tab(page)
        tab.load(server.address)
        return tab

    yield open_tab
    for page in browser_context.pages:
        page.close()
    assert errors == []


@pytest.fixture
def read_labels():
    def read_labels(directory="p"):
        with Project.open(directory) as project:
            return project.log.labels

    return read_labels
