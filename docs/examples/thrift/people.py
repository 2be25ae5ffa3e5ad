"""Writes rows with HBase's calls, and asks about them with LemonTable's. It needs Apache Thrift's library.

mkdir gen && thrift -r --gen py -out gen proto/lemon.thrift
PYTHONPATH=gen python3 docs/examples/thrift/people.py [PORT]
"""

import sys

from hbase.ttypes import BatchMutation, ColumnDescriptor, IllegalArgument, Mutation  # type: ignore
from lemon import Lemon  # type: ignore
from lemon.ttypes import TQuery  # type: ignore
from thrift.protocol import TBinaryProtocol  # type: ignore
from thrift.transport import TSocket, TTransport  # type: ignore

PEOPLE = {
    b"U1": {b"Info:City": b"Shenzhen", b"Info:Age": b"28"},
    b"U2": {b"Info:City": b"Shenzhen", b"Info:Age": b"41", b"Info:Married": b"true"},
    b"U3": {b"Info:City": b"Guangzhou", b"Info:Age": b"33"},
    b"U4": {b"Info:City": b"Beijing", b"Info:Age": b"25"},
}

port = int(sys.argv[1]) if len(sys.argv) > 1 else 9090
transport = TTransport.TBufferedTransport(TSocket.TSocket("127.0.0.1", port))
client = Lemon.Client(TBinaryProtocol.TBinaryProtocolAccelerated(transport))
transport.open()

if b"people" not in client.getTableNames():
    client.createTable(b"people", [ColumnDescriptor(name=b"Info")])
batch = [
    BatchMutation(key, [Mutation(column=column, value=value) for column, value in cells.items()])
    for key, cells in PEOPLE.items()
]
client.mutateRows(b"people", batch, {})

print(client.count(b"people", "City:Shenzhen"), "in Shenzhen")

query = TQuery(query="City:(Shenzhen OR Guangzhou) AND NOT Married", limit=1)
while True:
    page = client.query(b"people", query)
    for row in page.rows:
        print(row.row.decode(), "is", row.columns[b"Info:Age"].value.decode())
    if not page.cursor:
        break
    query.cursor = page.cursor

try:
    client.count(b"people", "Ctiy:Shenzhen")
except IllegalArgument as error:
    print(error.message)

transport.close()
