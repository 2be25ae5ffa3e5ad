"""OpenSearch, set up for its best on this job."""

import http.client
import itertools
import json
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .console import BenchError
from .opensearch_server import opensearch_node
from .process import Daemon
from .system import CLIENTS, UPDATE_BATCH_ROWS, System, Timing
from .workload import KEY, PAGE_ROWS, Query, Read, Row, Workload, keyed_lines, row_of
from .wrk import time_posts

Json = dict[str, Any]

_INDEX = "/bench"
_LOAD_BATCH_ROWS = 2500
_TIMEOUT_SECONDS = 3600  # Merging ten million rows is one request.
_INDEX_ACTION = b'{"index":{"_id":"%b"}}\n%b\n'
_UPDATE_ACTION = b'{"update":{"_id":"%b"}}\n{"doc":%b}\n'
_SETTINGS = {
    "number_of_replicas": 0,
    "refresh_interval": -1,
    "translog.durability": "request",
    "translog.flush_threshold_size": "2gb",
    "queries.cache.enabled": False,
    "requests.cache.enable": False,
}
_TYPES = {"text": "keyword", "int": "integer", "float": "double", "time": "date"}


def _request(read: Read, workload: Workload) -> tuple[str, Json]:
    """The path, and the body but for its query."""
    search, by = f"{_INDEX}/_search", workload.by
    page = {"size": PAGE_ROWS, "track_total_hits": False}
    if read == Read.BREAKDOWN:
        return search, page | {"size": 0, "aggs": {"by": {"terms": {"field": by, "size": workload.tags[by]}}}}
    if read == Read.TOP:
        return search, page | {"sort": [{by: "desc"}]}
    return (search, page) if read == Read.PAGE else (f"{_INDEX}/_count", {})


def _body(query: Query, rest: Json) -> str:
    clauses: Json = {"filter": [], "must_not": []}
    for group in query.groups:
        kind, values = ("term", group.values[0]) if len(group.values) == 1 else ("terms", group.values)
        clauses["must_not" if group.negated else "filter"].append({kind: {group.field: values}})
    for bounds in query.ranges:
        clauses["filter"].append({"range": {bounds.field: {"gte": bounds.low, "lte": bounds.high}}})
    return json.dumps({"query": {"bool": clauses}} | rest, separators=(",", ":"))


@dataclass(frozen=True)
class _Bulk:
    """The body of one bulk request, kept in a file so that any number of rows fit."""

    file: Path
    rows: int


def _write_bulks(source: Path, action: bytes, batch_rows: int, folder: Path) -> list[_Bulk]:
    bulks: list[_Bulk] = []
    folder.mkdir()
    lines = keyed_lines(source)
    while actions := [action % (key, fields.rstrip()) for key, fields in itertools.islice(lines, batch_rows)]:
        bulks.append(_Bulk(folder / f"{len(bulks)}.ndjson", len(actions)))
        bulks[-1].file.write_bytes(b"".join(actions))
    return bulks


class OpenSearch(System):
    name = "OpenSearch"
    is_slow_to_warm = True

    def __init__(self, server: Daemon, address: str, folder: Path, workload: Workload) -> None:
        self.server = server
        self.data_folder = folder / "home/data"
        self._address = address
        self._folder = folder
        self._workload = workload
        self._bulks: dict[Path, list[_Bulk]] = {}

    def create_index(self, shards: int) -> None:
        # Fields that are declared ahead spare the load its mapping updates.
        types = dict.fromkeys(self._workload.tags, "text") | self._workload.types
        mappings = {"properties": {field: {"type": _TYPES[kind]} for field, kind in types.items()}}
        self._call("GET", "/_cluster/health?wait_for_status=green")
        settings = _SETTINGS | {"number_of_shards": shards}
        self._call("PUT", _INDEX, json.dumps({"settings": settings, "mappings": mappings}))

    def prepare_writes(self, rows: Path, updates: Sequence[Path]) -> None:
        self._bulks[rows] = _write_bulks(rows, _INDEX_ACTION, _LOAD_BATCH_ROWS, self._folder / rows.stem)
        for file in updates:
            folder = self._folder / file.stem
            self._bulks[file] = _write_bulks(file, _UPDATE_ACTION, UPDATE_BATCH_ROWS, folder)

    def load(self, rows: Path) -> Timing:
        timing = self._send(self._bulks[rows])
        return Timing(timing.operations, timing.seconds)  # Its batches have no twin in an import.

    def update(self, updates: Path) -> Timing:
        return self._send(self._bulks[updates])

    def refresh(self) -> None:
        self._call("POST", f"{_INDEX}/_refresh")

    def compact(self) -> None:
        # The last refresh lets go of the segments that were merged, and only then are they deleted.
        for step in "_refresh", "_forcemerge?max_num_segments=1", "_flush", "_refresh":
            self._call("POST", f"{_INDEX}/{step}")

    def counts(self) -> list[int]:
        return [self._read(Read.COUNT, query)["count"] for query in self._workload.queries]

    def rows(self, read: Read, query: Query) -> list[Row]:
        return [{KEY: hit["_id"]} | row_of(hit["_source"]) for hit in self._read(read, query)["hits"]["hits"]]

    def breakdown(self, query: Query) -> dict[str, int]:
        buckets = self._read(Read.BREAKDOWN, query)["aggregations"]["by"]["buckets"]
        return {bucket["key"]: bucket["doc_count"] for bucket in buckets}

    def time_reads(self, read: Read, seconds: int) -> Timing:
        path, rest = _request(read, self._workload)
        bodies = self._folder / "requests.jsonl"
        bodies.write_text("".join(_body(query, rest) + "\n" for query in self._workload.queries_for(read)))
        return time_posts(f"http://{self._address}{path}", bodies, CLIENTS, seconds)

    def _read(self, read: Read, query: Query) -> Json:
        path, rest = _request(read, self._workload)
        return self._call("POST", path, _body(query, rest))

    def _send(self, bulks: Sequence[_Bulk]) -> Timing:
        def send(bulk: _Bulk) -> float:
            body = bulk.file.read_bytes()
            sent = time.monotonic()
            reply = self._call("POST", f"{_INDEX}/_bulk?filter_path=errors,items.*.error", body)
            if reply["errors"]:
                raise BenchError(f"{self.name} refused a row: {reply['items'][0]}")
            return (time.monotonic() - sent) * 1000

        start = time.monotonic()
        with ThreadPoolExecutor(CLIENTS) as senders:
            latencies = list(senders.map(send, bulks))
        return Timing.of_requests(sum(bulk.rows for bulk in bulks), time.monotonic() - start, latencies)

    def _call(self, method: str, path: str, body: str | bytes | None = None) -> Json:
        try:
            with closing(http.client.HTTPConnection(self._address, timeout=_TIMEOUT_SECONDS)) as connection:
                connection.request(method, path, body, {"Content-Type": "application/json"})
                response = connection.getresponse()
                text = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise BenchError(f"{self.name} did not answer {method} {path}: {error}") from error
        reply: Json = json.loads(text) if response.status == http.client.OK else {}
        if not reply or reply.get("_shards", {}).get("failed"):
            start = text[:1000].decode(errors="replace")
            raise BenchError(f"{self.name} failed {method} {path}: {response.status} {start}")
        return reply


@contextmanager
def start_opensearch(prefix: Path, folder: Path, workload: Workload, shards: int) -> Iterator[System]:
    with opensearch_node(prefix, folder / "home") as (server, address):
        opensearch = OpenSearch(server, address, folder, workload)
        opensearch.create_index(shards)
        yield opensearch
