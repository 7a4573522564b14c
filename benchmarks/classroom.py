"""Load test: 30 WebSocket clients on loopback open one link, then change the label ratio.

Dragging the slider sends no request. Each release reruns the page, to update the URL.
"""

import asyncio
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

from benchmarks.browser import serve_dashboard
from spdlab.study import compare, prepare

CLIENT_COUNT = 30
RELEASES_PER_CLIENT = 10
MEAN_INTERVAL_SECONDS = 2.0
TIMEOUT_SECONDS = 600
RATIOS = np.round(np.arange(1, 21) * 0.05, 2)
# Runs the dashboard, and appends one byte to the file "trainings" for each call of train().
INSTRUMENTED_SERVER_SCRIPT = """
import spdlab.cli, spdlab.study.transfer as transfer
train = transfer.train
def train_and_count(*arguments):
    print(file=open("trainings", "a"), flush=True)
    return train(*arguments)
transfer.train = train_and_count
spdlab.cli.main()
"""


async def request_rerun(websocket, ratio):
    """Rerun the page at `ratio`. Return the latency in seconds, and the player's JSON payload."""
    request = BackMsg()
    request.rerun_script.query_string = f"subject=3&ratio={ratio}"
    start_time, payload = time.perf_counter(), None
    await websocket.send(request.SerializeToString())
    while True:
        response = ForwardMsg.FromString(await websocket.recv())
        element = response.delta.new_element
        assert element.WhichOneof("type") not in ("exception", "alert"), element
        if element.HasField("bidi_component"):
            payload = element.bidi_component.json
        if response.HasField("script_finished") and response.script_finished == 0:
            return time.perf_counter() - start_time, payload


async def run_client(url, seed):
    """Return the latency of each request, starting with the page load, and the last scene."""
    rng, latencies = np.random.default_rng(seed), []
    websocket_url = url.replace("http", "ws") + "/_stcore/stream"
    async with connect(websocket_url, max_size=None, ping_interval=None, proxy=None) as websocket:
        for ratio in [0.2, *rng.choice(RATIOS, RELEASES_PER_CLIENT)]:
            await asyncio.sleep(rng.uniform(0, 2 * MEAN_INTERVAL_SECONDS))
            latency, payload = await request_rerun(websocket, ratio)
            latencies.append(latency)
    return latencies, json.loads(payload)["scene"]


async def run_clients(url, server_process):
    """Return every client's result, and the peak RSS of `server_process` in bytes."""
    clients = asyncio.gather(*(run_client(url, seed) for seed in range(CLIENT_COUNT)))
    task, peak_rss = asyncio.ensure_future(asyncio.wait_for(clients, TIMEOUT_SECONDS)), 0
    while not task.done():
        peak_rss = max(peak_rss, psutil.Process(server_process.pid).memory_info().rss)
        await asyncio.sleep(0.2)
    return task.result(), peak_rss


def main() -> None:
    options = ["--host", "127.0.0.1", "--port"]
    command = [sys.executable, "-c", INSTRUMENTED_SERVER_SCRIPT, "app", *options]
    with TemporaryDirectory() as cache, serve_dashboard(Path(cache), command) as (process, url):
        results, peak_rss = asyncio.run(run_clients(url, process))
        training_count = len(Path(cache, "trainings").read_text())
        model_count = len(list(Path(cache).glob("entries/*.npz")))
    transfer = prepare("simulated", 3)
    (scene,) = map(json.loads, {scene for _, scene in results})  # the same for every client
    for ratio, frame in zip(scene["values"], scene["frames"], strict=True):
        for method, accuracy in compare(transfer, ratio).accuracy.items():
            assert scene["pool"][frame[f"score-{method}"]] == f"{accuracy:.1%}", (ratio, method)
    assert training_count == model_count, f"{training_count} trainings, expected {model_count}"
    latencies = np.array([client_latencies for client_latencies, _ in results])
    median, p95 = np.percentile(latencies[:, 1:], [50, 95])
    print(
        f"{CLIENT_COUNT} clients, all given the library's numbers. "
        f"{training_count} trainings for {model_count} models. "
        f"Opening the link on a cold server: at most {latencies[:, 0].max():.1f} s. "
        f"A release: median {median:.2f} s, 95th percentile {p95:.2f} s. "
        f"Peak memory {peak_rss / 1e9:.2f} GB."
    )


if __name__ == "__main__":
    main()
