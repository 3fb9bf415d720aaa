"""How long a user waits on the labelling page, in Chromium.

python -m benchmarks.page --data FOLDER [--rows N]
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.tickets import tickets

ACTIVEGP = sys.executable, "-m", "activegp"
CHROMIUM = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"
PACE = 1.0  # seconds that the user takes for a label
LABELS_WHEN_READY = 200

# From the key that chooses a class to the frame that shows the next text.
STOPWATCH = """() => {
  let pressed;
  window.waits = [];
  addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  new MutationObserver(() => requestAnimationFrame(() => waits.push(performance.now() - pressed)))
    .observe(document.getElementById("text"), { attributeFilter: ["data-row"] });
}"""


@contextmanager
def labelling(browser, *arguments):
    """Give the page once it shows a text, and when the command was started."""
    start = time.perf_counter()
    command = [*ACTIVEGP, "label", *arguments, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(
                found[0] for line in server.stdout if (found := re.search(r"http\S+", line))
            )
            with browser.new_page() as page:
                page.goto(address)
                page.wait_for_selector("#text[data-row]")
                page.evaluate(STOPWATCH)
                yield page, start
        finally:
            server.send_signal(signal.SIGINT)
            server.communicate()


def label_one(page, truth):
    """Return whether the row was one that the model had chosen."""
    row, chosen = page.get_attribute("#text", "data-row"), not page.is_visible("#kind")
    page.keyboard.type(truth[int(row)])
    time.sleep(PACE)
    page.keyboard.press("Enter")
    page.wait_for_selector(f'#text:not([data-row="{row}"])')
    return chosen


def report_waits(page, when, chosen):
    waits = page.evaluate("() => waits.splice(0)")
    middle, high, most = np.quantile(waits, [0.5, 0.95, 1])
    print(
        f"  {when}: {len(waits)} labels, {np.mean(chosen):.0%} chosen by the model; next text in "
        f"{middle:.0f} ms (median), {high:.0f} ms (95%), {most:.0f} ms (most)",
        flush=True,
    )


def label_new_file(browser, path, truth):
    with labelling(browser, path, "--classes", ",".join(sorted(set(truth)))) as (page, start):
        print(f"{path.name}: first text after {time.perf_counter() - start:.1f} s", flush=True)
        chosen = []
        while page.is_visible("#progress"):
            shown = time.perf_counter() - start
            chosen.append(label_one(page, truth))
            if chosen[-1] and sum(chosen) == 1:
                print(f"  first row chosen by the model after {shown:.0f} s")
        print(f"  every text read after {time.perf_counter() - start:.0f} s")
        report_waits(page, "meanwhile", chosen)
        report_waits(page, "then", [label_one(page, truth) for _ in range(LABELS_WHEN_READY)])
    with labelling(browser, path) as (page, start):
        first = time.perf_counter() - start
        page.wait_for_selector("#progress", state="hidden")
        ready = time.perf_counter() - start
        print(f"  restart: a text after {first:.1f} s, the model after {ready:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of unfair_tos_en.csv.gz")
    parser.add_argument("--rows", type=int, default=100_000, help="a workbook gets half as many")
    options = parser.parse_args()
    table, truth = tickets(options.data, options.rows)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM.split())
        table[: options.rows // 2].to_excel("tickets.xlsx", index=False)
        table.to_csv("tickets.csv", index=False)
        for name in ("tickets.xlsx", "tickets.csv"):
            os.environ["ACTIVEGP_CACHE"] = str(Path(folder, f"vectors of {name}"))
            label_new_file(browser, Path(name), truth)
        browser.close()


if __name__ == "__main__":
    main()
