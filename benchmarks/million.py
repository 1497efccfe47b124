"""A million made-up vectors and real queries: the index beside FAISS flat search, and the service under load."""

import asyncio
import json
import subprocess
import sys
import time

import faiss
import numpy as np
import psutil
import pyarrow as pa
from setting import BIN, parser, rows

import clipglot
from clipglot.core.gallery import Gallery, open_gallery, save_gallery
from clipglot.core.vectors import unit
from clipglot.search.index import Index

PORT, CLIENTS = 8765, 16


def make_gallery(data, folder, count):
    """Each vector mixes two real ones, with noise of a quarter of their covariance."""
    real = unit(
        np.concatenate(
            [np.load(data / "charades/frames.npz")["frames"], np.load(data / "flickr/gallery.npz")["vectors"]]
        )
    )
    values, axes = np.linalg.eigh(np.cov(real.T) / 4)
    spread, generator = (axes * np.sqrt(values.clip(0))).T.astype("f"), np.random.default_rng(0)
    vectors = np.empty((count, real.shape[1]), np.float32)
    for part in np.array_split(vectors, 50):
        (x, y), a = (
            real[generator.integers(len(real), size=(2, len(part)))],
            generator.uniform(0.5, 1, (len(part), 1)),
        )
        part[:] = unit(a * x + (1 - a) * y + generator.standard_normal(part.shape, np.float32) @ spread)
    save_gallery(Gallery("", pa.table({"id": list(map(str, range(count)))}), vectors), folder)


def index_speed(folder, bank, queries):
    index = Index(open_gallery(folder), bank)
    began = time.perf_counter()
    found = index.search(queries, 10)[1]
    rate, memory = len(queries) / (time.perf_counter() - began), psutil.Process().memory_info().rss / 1e9
    judged = queries[:1000]
    recall = (found[: len(judged), :, None] == index.items.exact(judged, 10)[1][:, None]).any(1).mean()
    flat = faiss.IndexFlatIP(queries.shape[1])
    flat.add(index.items.vectors)
    began = time.perf_counter()
    flat.search(judged, 10)
    peer = len(judged) / (time.perf_counter() - began)
    print(
        f"Index: {rate:.0f} a second, recall {recall:.3f}, {memory:.2f} GB; flat {peer:.0f}, {rate / peer:.1f} times"
    )
    print(index.facts, flush=True)


async def load(texts, adapter):
    """A bare HTTP client, since it shares the cores with the server."""
    waits, statuses = [], []

    async def client(requests):
        reader, writer = await asyncio.open_connection("127.0.0.1", PORT)
        for line, asked in requests:
            body, began = json.dumps(asked).encode(), time.perf_counter()
            head = f"{line} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
            writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
            answer = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
            await reader.readexactly(int(answer.partition("content-length:")[2].split()[0]))
            waits.append(time.perf_counter() - began)
            statuses.append(answer.split()[1])

    requests = [("POST /search", {"texts": [text]}) for text in texts]
    requests.insert(len(texts) // 2, ("PUT /adapters", {"names": [adapter]}))
    began = time.perf_counter()
    await asyncio.gather(*(client(requests[n::CLIENTS]) for n in range(CLIENTS)))
    rate, (median, p99) = len(texts) / (time.perf_counter() - began), 1000 * np.percentile(waits, [50, 99])
    print(f"HTTP: {rate:.0f} a second, median {median:.0f} ms, p99 {p99:.0f} ms, statuses {set(statuses)}")


def main():
    options = parser(__doc__)
    options.add_argument("--step", choices=["all", "index", "http"], default="all")
    options.add_argument("--export", default="student-onnx", help="an export's folder under --work")
    options.add_argument("--adapter", default="slang/plain", help="its adapter's folder under --work")
    arguments = options.parse_args()
    data, work = arguments.data, arguments.work
    folder, model, saved = (
        work / "million",
        clipglot.load(work / arguments.export),
        work / f"{arguments.export}.npy",
    )
    texts = [
        row["zh"]
        for row in rows(data / "flickr/queries_native.jsonl")[::2] + rows(data / "slang/queries.jsonl")[::2]
    ]
    texts = np.random.default_rng(0).permutation(texts).tolist()
    if arguments.step == "index":
        bank = model.record.bank
        del model
        return index_speed(folder, bank, np.load(saved))
    if arguments.step == "all":
        if not folder.exists():
            make_gallery(data, folder, 1_000_000)
        np.save(saved, model.encode(texts))
        began = time.perf_counter()
        Index(open_gallery(folder), model.record.bank)
        print(f"The index took {time.perf_counter() - began:.0f} s to build or open.", flush=True)
        subprocess.run(
            [sys.executable, *sys.argv, "--step", "index"], check=True
        )  # for its own memory figure
    adapter = work / arguments.adapter
    flags = [
        "--gallery",
        folder,
        "--model",
        work / arguments.export,
        "--adapter-folder",
        adapter.parent,
        "--port",
        PORT,
    ]
    with psutil.Popen(list(map(str, [BIN / "clipglot", "serve", *flags]))) as server:
        try:
            while not server.net_connections() and server.poll() is None:
                time.sleep(0.2)
            asyncio.run(load(texts, adapter.name))
            print(f"The server holds {server.memory_info().rss / 1e9:.2f} GB.")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
