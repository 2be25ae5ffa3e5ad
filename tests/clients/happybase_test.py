"""Every call that happybase offers, against the gateway at LEMON_THRIFT_PORT."""

import os
import struct
import subprocess
import sys
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import happybase  # type: ignore
from Hbase_thrift import AlreadyExists, IllegalArgument  # type: ignore
from Hbase_thrift import IOError as HbaseIOError

ADDRESS = {"host": "127.0.0.1", "port": int(os.environ["LEMON_THRIFT_PORT"])}


class TableTest(unittest.TestCase):
    """Each test gets a new table, whose family f keeps three versions and g one."""

    def setUp(self) -> None:
        self.connection = self.connect()
        self.connection.create_table("t", {"f": {}, "g": {"max_versions": 1}})
        self.table = self.connection.table("t")

    def tearDown(self) -> None:
        for name in self.connection.tables():
            self.connection.delete_table(name, disable=True)

    def connect(self, **options: Any) -> Any:
        connection = happybase.Connection(**ADDRESS, timeout=120_000, **options)
        self.addCleanup(connection.close)
        return connection

    def put_rows(self, keys: list[bytes], timestamp: int | None = None) -> None:
        with self.table.batch(timestamp=timestamp) as batch:
            for key in keys:
                batch.put(key, {b"f:a": key, b"g:b": b"x"})

    def keys(self, **options: Any) -> list[bytes]:
        return [key for key, _ in self.table.scan(**options)]

    @contextmanager
    def raises(self, kind: type[BaseException], text: bytes) -> Iterator[None]:
        with self.assertRaises(kind) as caught:
            yield
        self.assertIn(text, getattr(caught.exception, "message"))


class Connections(TableTest):
    def test_every_transport_and_protocol_shares_the_port(self) -> None:
        row = {b"f:\x00\xff": bytes(range(256)) * 1000, "f:城市".encode(): "深圳".encode(), b"g:": b""}
        for transport in "buffered", "framed":
            for protocol in "binary", "compact":
                with self.subTest(transport=transport, protocol=protocol):
                    table = self.connect(transport=transport, protocol=protocol).table("t")
                    table.put(b"\xfe", row)
                    self.assertEqual(table.row(b"\xfe"), row)
                    self.assertEqual(list(table.scan(sorted_columns=True)), [(b"\xfe", row)])
                    self.assertEqual(table.counter_dec(b"\xfe", b"f:n", 2**40), -(2**40))
                    self.assertEqual(table.families()[b"g"]["max_versions"], 1)
                    self.assertEqual(table.regions()[0]["version"], 1)
                    table.delete(b"\xfe")
                    self.assertEqual(table.row(b"\xfe"), {})

    def test_it_opens_closes_and_opens_again(self) -> None:
        connection = self.connect(autoconnect=False)
        for _ in range(2):
            connection.open()
            self.assertEqual(connection.tables(), [b"t"])
            connection.close()

    def test_a_prefix_keeps_tables_apart(self) -> None:
        prefixed = self.connect(table_prefix="app")
        prefixed.create_table("t", {"f": None})
        prefixed.table("t").put(b"r", {b"f:a": b"1"})
        self.assertEqual(prefixed.tables(), [b"t"])
        self.assertEqual(self.connection.tables(), [b"app_t", b"t"])
        self.assertEqual(prefixed.table("t", use_prefix=False).row(b"r"), {})

    def test_a_pool_serves_threads_and_loses_no_increment(self) -> None:
        pool = happybase.ConnectionPool(size=3, **ADDRESS)

        def increment(_: int) -> int:
            with pool.connection() as connection:
                return int(connection.table("t").counter_inc(b"r", b"f:n"))

        with ThreadPoolExecutor(8) as threads:
            self.assertEqual(sorted(threads.map(increment, range(200))), list(range(1, 201)))
        with self.raises(HbaseIOError, b"TableNotFoundException"), pool.connection() as connection:
            connection.table("none").row(b"r")
        self.assertEqual(increment(0), 201)

    def test_a_batch_past_the_limit_is_told_so(self) -> None:
        for transport in "buffered", "framed":
            with self.raises(HbaseIOError, b"past the limit of 64"):
                cells = {b"f:%d" % i: bytes(9 << 20) for i in range(8)}
                self.connect(transport=transport).table("t").put(b"r", cells)


class Tables(TableTest):
    def test_families_read_back(self) -> None:
        options = {
            "max_versions": 5,
            "compression": "gz",
            "in_memory": True,
            "bloom_filter_type": "ROW",
            "block_cache_enabled": True,
            "time_to_live": 600,
        }
        self.connection.create_table("u", {"a": options, "b:": {}})
        families = self.connection.table("u").families()
        unused = {"bloom_filter_vector_size": 0, "bloom_filter_nb_hashes": 0}
        self.assertEqual(
            families[b"a"], options | unused | {"name": b"a:", "compression": b"GZ", "bloom_filter_type": b"ROW"}
        )
        self.assertEqual((families[b"b"]["max_versions"], families[b"b"]["time_to_live"]), (3, 2**31 - 1))

    def test_a_bad_creation_raises_a_declared_exception(self) -> None:
        with self.raises(AlreadyExists, b"exists"):
            self.connection.create_table("t", {"f": {}})
        with self.raises(IllegalArgument, b"not a family name"):
            self.connection.create_table("u", {"a/b": {}})
        with self.raises(HbaseIOError, b"NamespaceNotFoundException"):
            self.connection.create_table("space:u", {"f": {}})

    def test_it_is_disabled_enabled_and_deleted(self) -> None:
        self.put_rows([b"r"])
        with self.raises(HbaseIOError, b"TableNotDisabledException"):
            self.connection.delete_table("t")
        self.connection.disable_table("t")
        self.assertFalse(self.connection.is_table_enabled("t"))
        with self.raises(HbaseIOError, b"TableNotEnabledException"):
            self.table.row(b"r")
        self.connection.enable_table("t")
        self.assertTrue(self.connection.is_table_enabled("t"))
        self.assertEqual(self.keys(), [b"r"])
        self.connection.delete_table("t", disable=True)
        self.assertEqual(self.connection.tables(), [])

    def test_compactions_keep_the_rows(self) -> None:
        self.put_rows([b"a", b"b"])
        for major in False, True:
            self.connection.compact_table("t", major=major)
            self.assertEqual(self.keys(), [b"a", b"b"])

    def test_regions_cover_every_key(self) -> None:
        [region] = self.table.regions()
        self.assertEqual((region["start_key"], region["end_key"], region["server_name"]), (b"", b"", b"127.0.0.1"))
        self.assertRegex(region["name"], rb"^t,,\d+\.[0-9a-f]{32}\.$")
        self.assertEqual(self.connection.table("none").regions(), [])

    def test_cells_expire_with_their_family(self) -> None:
        self.connection.create_table("u", {"f": {"time_to_live": 600}})
        table = self.connection.table("u")
        table.put(b"r", {b"f:old": b"1"}, timestamp=int(time.time() - 601) * 1000)
        table.put(b"r", {b"f:new": b"2"})
        self.assertEqual(table.row(b"r"), {b"f:new": b"2"})


class Rows(TableTest):
    def test_row_selects_columns_and_times(self) -> None:
        self.table.put(b"r", {b"f:a": b"old", b"g:b": b"2"}, timestamp=10, wal=False)
        self.table.put("r", {"f:a": "new", "f:c": None}, timestamp=20)
        self.assertEqual(self.table.row(b"r"), {b"f:a": b"new", b"f:c": b"", b"g:b": b"2"})
        self.assertEqual(self.table.row(b"r", columns=[b"f:a", b"g"]), {b"f:a": b"new", b"g:b": b"2"})
        self.assertEqual(self.table.row(b"r", [b"f"], timestamp=20, include_timestamp=True), {b"f:a": (b"old", 10)})
        self.assertEqual(self.table.row(b"none"), {})
        with self.raises(HbaseIOError, b"NoSuchColumnFamilyException"):
            self.table.row(b"r", columns=[b"h"])

    def test_the_servers_clock_stamps_a_put(self) -> None:
        before = int(time.time() * 1000)
        self.table.put(b"r", {b"f:a": b"1"})
        [(_, stamp)] = self.table.cells(b"r", b"f:a", include_timestamp=True)
        self.assertTrue(before <= stamp <= time.time() * 1000)

    def test_rows_come_in_the_order_asked(self) -> None:
        self.put_rows([b"a"], timestamp=10)
        self.put_rows([b"b"], timestamp=20)
        self.assertEqual(
            self.table.rows([b"b", b"none", b"a"], columns=[b"f"]), [(b"b", {b"f:a": b"b"}), (b"a", {b"f:a": b"a"})]
        )
        self.assertEqual(
            self.table.rows([b"a", b"b"], timestamp=20, include_timestamp=True),
            [(b"a", {b"f:a": (b"a", 10), b"g:b": (b"x", 10)})],
        )

    def test_cells_are_the_newest_versions(self) -> None:
        for stamp in 1, 2, 4, 3:
            self.table.put(b"r", {b"f:a": b"%d" % stamp, b"g:b": b"%d" % stamp}, timestamp=stamp)
        self.assertEqual(self.table.cells(b"r", b"f:a"), [b"4", b"3", b"2"])
        self.assertEqual(self.table.cells(b"r", b"g:b"), [b"4"])
        self.assertEqual(self.table.cells(b"r", b"f:a", versions=1, timestamp=4, include_timestamp=True), [(b"3", 3)])

    def test_delete_takes_columns_families_rows_and_times(self) -> None:
        for stamp in 10, 20:
            self.table.put(b"r", {b"f:a": b"%d" % stamp, b"f:b": b"1", b"g:c": b"1"}, timestamp=stamp)
        self.table.delete(b"r", timestamp=10)
        self.assertEqual(self.table.cells(b"r", b"f:a"), [b"20"])
        self.table.delete(b"r", columns=[b"f:b", b"g"], wal=False)
        self.assertEqual(self.table.row(b"r"), {b"f:a": b"20"})
        self.table.delete(b"r")
        self.assertEqual(self.keys(), [])

    def test_counters(self) -> None:
        self.assertEqual(self.table.counter_get(b"r", b"f:n"), 0)
        for value in range(20):
            for _ in range(3):
                self.table.counter_inc(b"r", b"f:n")
            self.table.counter_set(b"r", b"f:n", value)
            self.assertEqual(self.table.counter_get(b"r", b"f:n"), value)
        self.assertEqual(self.table.counter_inc(b"r", b"f:n", 6), 25)
        self.assertEqual(self.table.counter_dec(b"r", b"f:n", 30), -5)
        self.assertEqual(self.table.row(b"r"), {b"f:n": struct.pack(">q", -5)})
        self.table.put(b"r", {b"f:n": b"5"})
        with self.raises(HbaseIOError, b"8"):
            self.table.counter_inc(b"r", b"f:n")


class Batches(TableTest):
    def test_nothing_is_stored_before_it_is_sent(self) -> None:
        batch = self.table.batch(wal=False)
        batch.put(b"a", {b"f:a": b"1"})
        batch.put(b"empty", {})
        self.assertEqual(self.keys(), [])
        batch.send()
        self.assertEqual(self.keys(), [b"a"])

    def test_a_full_batch_sends_itself(self) -> None:
        with self.table.batch(batch_size=2) as batch:
            for key in b"a", b"b", b"c":
                batch.put(key, {b"f:a": b"1"})
            self.assertEqual(self.keys(), [b"a", b"b"])
        self.assertEqual(self.keys(), [b"a", b"b", b"c"])

    def test_a_failed_transaction_sends_nothing(self) -> None:
        with self.assertRaises(KeyError), self.table.batch(transaction=True) as batch:
            batch.put(b"a", {b"f:a": b"1"})
            raise KeyError
        self.assertEqual(self.keys(), [])

    def test_a_put_after_a_delete_is_there(self) -> None:
        self.put_rows([b"a", b"b"], timestamp=1)
        for timestamp in 5, None:
            with self.table.batch(timestamp=timestamp) as batch:
                batch.delete(b"a")
                batch.put(b"a", {b"f:new": b"1"})
                batch.put(b"b", {b"f:a": b"2"})
                batch.delete(b"b", columns=[b"f:a"])
            self.assertEqual(list(self.table.scan()), [(b"a", {b"f:new": b"1"}), (b"b", {b"g:b": b"x"})])


class Scans(TableTest):
    def test_bounds_prefixes_and_limits(self) -> None:
        self.put_rows([b"a", b"b", b"b\xff", b"c", b"d"])
        self.assertEqual(self.keys(row_start=b"b", row_stop=b"c"), [b"b", b"b\xff"])
        self.assertEqual(self.keys(row_prefix=b"b\xff"), [b"b\xff"])
        self.assertEqual(self.keys(row_start=b"c", limit=1), [b"c"])
        self.assertEqual(self.keys(reverse=True, limit=2), [b"d", b"c"])
        self.assertEqual(self.keys(reverse=True, row_start=b"c", row_stop=b"b"), [b"c", b"b\xff"])
        # happybase swaps the prefix's bounds and nothing else, so HBase gives the same.
        self.assertEqual(self.keys(reverse=True, row_prefix=b"b"), [b"c", b"b\xff"])

    def test_every_batch_size_gives_every_row(self) -> None:
        keys = [b"%04d" % i for i in range(2500)]
        self.put_rows(keys)
        for batch_size in 1, 7, 1000, 10_000:
            self.assertEqual(self.keys(batch_size=batch_size), keys)
            self.assertEqual(self.keys(batch_size=batch_size, reverse=True, limit=1200), keys[:1299:-1])

    def test_columns_and_times_in_every_compatibility_mode(self) -> None:
        self.put_rows([b"a", b"c"], timestamp=10)
        self.put_rows([b"b"], timestamp=20)
        for compat in "0.90", "0.92", "0.94", "0.96", "0.98":
            self.table = self.connect(compat=compat).table("t")
            self.assertEqual(self.keys(row_start=b"b"), [b"b", b"c"])
            self.assertEqual(self.keys(row_stop=b"c"), [b"a", b"b"])
            self.assertEqual(self.keys(timestamp=20), [b"a", b"c"])
            rows = self.table.scan(row_stop=b"c", columns=[b"g"], timestamp=20, include_timestamp=True)
            self.assertEqual(list(rows), [(b"a", {b"g:b": (b"x", 10)})])

    def test_a_wide_row_comes_in_sorted_pieces(self) -> None:
        columns = [b"f:%03d" % i for i in range(250)]
        self.table.put(b"r", {column: b"" for column in reversed(columns)})
        pieces = [list(row) for _, row in self.table.scan(scan_batching=100, sorted_columns=True, batch_size=2)]
        self.assertEqual(pieces, [columns[:100], columns[100:200], columns[200:]])

    def test_filters(self) -> None:
        self.put_rows([b"a", b"b", b"c"])
        self.table.put(b"d", {b"g:b": b"y"})
        self.assertEqual(self.keys(filter="SingleColumnValueFilter('f', 'a', =, 'binary:b')"), [b"b", b"d"])
        self.assertEqual(self.keys(filter="SingleColumnValueFilter('f', 'a', >, 'binary:a', true, true)"), [b"b", b"c"])
        self.assertEqual(self.keys(filter="RowFilter(=, 'regexstring:^[ac]') OR PrefixFilter('d')"), [b"a", b"c", b"d"])
        rows = self.table.scan(filter=b"FirstKeyOnlyFilter() AND KeyOnlyFilter()", limit=1)
        self.assertEqual(list(rows), [(b"a", {b"f:a": b""})])
        with self.raises(HbaseIOError, b"PrefixFilter"):
            self.keys(filter="PrefixFiltre('a')")


class Example(TableTest):
    def test_rows_that_happybase_wrote_are_found_by_tag(self) -> None:
        example = Path(__file__).resolve().parents[2] / "docs/examples/thrift/with_happybase.py"
        output = subprocess.check_output([sys.executable, "-B", str(example), str(ADDRESS["port"])], text=True)
        self.assertEqual(output.splitlines(), ["U3 is in Beijing", "2 in Shenzhen", "U1 is not married"])


if __name__ == "__main__":
    unittest.main()
