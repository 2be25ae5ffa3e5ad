"""An ordinary happybase program, and then a query of its rows on the same port.

python docs/examples/thrift/with_happybase.py [PORT]
"""

import sys
from pathlib import Path

import happybase  # type: ignore
import thriftpy2  # type: ignore
from thriftpy2.rpc import make_client  # type: ignore

port = int(sys.argv[1]) if len(sys.argv) > 1 else 9090

connection = happybase.Connection("127.0.0.1", port)
if b"people" not in connection.tables():
    connection.create_table("people", {"Info": {}})
table = connection.table("people")
table.put(b"U1", {b"Info:City": b"Shenzhen", b"Info:Age": b"28"})
table.put(b"U2", {b"Info:City": b"Shenzhen", b"Info:Married": b"true"})
table.put(b"U3", {b"Info:City": b"Beijing"})
for key, _ in table.scan(filter="SingleColumnValueFilter('Info', 'City', =, 'binary:Beijing')"):
    print(key.decode(), "is in Beijing")

# thriftpy2 comes with happybase, and reads the IDL as it is.
lemon = thriftpy2.load(str(Path(__file__).resolve().parents[3] / "proto/lemon.thrift"))
client = make_client(lemon.Lemon, "127.0.0.1", port, timeout=60_000)
print(client.count("people", "City:Shenzhen"), "in Shenzhen")
for row in client.query("people", lemon.TQuery(query="City:Shenzhen AND NOT Married")).rows:
    print(row.row.decode(), "is not married")
