"""HBase drops a connection after one idle minute, and a scanner after two."""

import os
import time
import unittest

import happybase  # type: ignore


class IdleTest(unittest.TestCase):
    def test_a_connection_and_a_scanner_outlast_two_idle_minutes(self) -> None:
        connection = happybase.Connection("127.0.0.1", int(os.environ["LEMON_THRIFT_PORT"]))
        connection.create_table("idle", {"f": {}})
        table = connection.table("idle")
        keys = [b"%02d" % i for i in range(30)]
        for key in keys:
            table.put(key, {b"f:a": key})
        scanner = table.scan(batch_size=1)
        self.assertEqual(next(scanner)[0], keys[0])
        time.sleep(125)
        self.assertEqual([key for key, _ in scanner], keys[1:])


if __name__ == "__main__":
    unittest.main()
