// HBase's Thrift1 service as it is on the wire, without grant and revoke. docs/thrift.md has the behaviour.
//
// A column is "family:qualifier". A bare "family" reads or deletes the whole family. Timestamps are
// milliseconds since 1970: a read given one sees the versions before it, and a delete removes those up to it.

namespace cpp lemon.hbase
namespace * hbase

typedef binary Text
typedef binary Bytes
typedef i32 ScannerID
typedef map<Text, Text> Attributes

struct TCell {
  1: Bytes value
  2: i64 timestamp
}

struct ColumnDescriptor {
  1: Text name
  2: i32 maxVersions = 3
  3: string compression = "NONE"
  4: bool inMemory = false
  5: string bloomFilterType = "NONE"
  6: i32 bloomFilterVectorSize = 0
  7: i32 bloomFilterNbHashes = 0
  8: bool blockCacheEnabled = false
  9: i32 timeToLive = 2147483647  // Seconds. This value, 0 and below mean forever.
}

struct TRegionInfo {
  1: Text startKey
  2: Text endKey
  3: i64 id
  4: Text name
  5: i8 version
  6: Text serverName
  7: i32 port
}

struct Mutation {
  1: bool isDelete = false
  2: Text column
  3: Text value
  4: bool writeToWAL = true
}

struct BatchMutation {
  1: Text row
  2: list<Mutation> mutations
}

struct TIncrement {
  1: Text table
  2: Text row
  3: Text column
  4: i64 ammount  // HBase's spelling.
}

struct TColumn {
  1: Text columnName
  2: TCell cell
}

// Has sortedColumns if the scan asked for that, and otherwise columns.
struct TRowResult {
  1: Text row
  2: optional map<Text, TCell> columns
  3: optional list<TColumn> sortedColumns
}

struct TScan {
  1: optional Text startRow  // Inclusive. The upper bound of a reversed scan.
  2: optional Text stopRow   // Exclusive.
  3: optional i64 timestamp
  4: optional list<Text> columns
  5: optional i32 caching
  6: optional Text filterString
  7: optional i32 batchSize  // The most cells in one result.
  8: optional bool sortColumns
  9: optional bool reversed
  10: optional bool cacheBlocks
}

struct TAppend {
  1: Text table
  2: Text row
  3: list<Text> columns
  4: list<Text> values
}

enum TThriftServerType {
  ONE = 1
  TWO = 2
}

exception IOError {
  1: string message
  2: bool canRetry
}

exception IllegalArgument {
  1: string message
}

exception AlreadyExists {
  1: string message
}

service Hbase {
  // Tables.

  void createTable(1: Text tableName, 2: list<ColumnDescriptor> columnFamilies)
      throws (1: IOError io, 2: IllegalArgument ia, 3: AlreadyExists exist)
  void deleteTable(1: Text tableName) throws (1: IOError io)
  void enableTable(1: Bytes tableName) throws (1: IOError io)
  void disableTable(1: Bytes tableName) throws (1: IOError io)
  bool isTableEnabled(1: Bytes tableName) throws (1: IOError io)
  void compact(1: Bytes tableNameOrRegionName) throws (1: IOError io)
  void majorCompact(1: Bytes tableNameOrRegionName) throws (1: IOError io)
  list<Text> getTableNames() throws (1: IOError io)
  map<Text, bool> getTableNamesWithIsTableEnabled() throws (1: IOError io)
  map<Text, ColumnDescriptor> getColumnDescriptors(1: Text tableName) throws (1: IOError io)
  list<TRegionInfo> getTableRegions(1: Text tableName) throws (1: IOError io)
  // `row` is shaped like a region's name: "table,key,id".
  TRegionInfo getRegionInfo(1: Text row) throws (1: IOError io)
  TThriftServerType getThriftServerType()
  string getClusterId()

  // Cells, newest first.

  list<TCell> get(1: Text tableName, 2: Text row, 3: Text column, 4: Attributes attributes)
      throws (1: IOError io)
  list<TCell> getVer(1: Text tableName, 2: Text row, 3: Text column, 4: i32 numVersions,
                     5: Attributes attributes) throws (1: IOError io)
  list<TCell> getVerTs(1: Text tableName, 2: Text row, 3: Text column, 4: i64 timestamp, 5: i32 numVersions,
                       6: Attributes attributes) throws (1: IOError io)
  list<TCell> getRowOrBefore(1: Text tableName, 2: Text row, 3: Text family) throws (1: IOError io)

  // Rows. One that is missing has no entry.

  list<TRowResult> getRow(1: Text tableName, 2: Text row, 3: Attributes attributes) throws (1: IOError io)
  list<TRowResult> getRowWithColumns(1: Text tableName, 2: Text row, 3: list<Text> columns,
                                     4: Attributes attributes) throws (1: IOError io)
  list<TRowResult> getRowTs(1: Text tableName, 2: Text row, 3: i64 timestamp, 4: Attributes attributes)
      throws (1: IOError io)
  list<TRowResult> getRowWithColumnsTs(1: Text tableName, 2: Text row, 3: list<Text> columns,
                                       4: i64 timestamp, 5: Attributes attributes) throws (1: IOError io)
  list<TRowResult> getRows(1: Text tableName, 2: list<Text> rows, 3: Attributes attributes)
      throws (1: IOError io)
  list<TRowResult> getRowsWithColumns(1: Text tableName, 2: list<Text> rows, 3: list<Text> columns,
                                      4: Attributes attributes) throws (1: IOError io)
  list<TRowResult> getRowsTs(1: Text tableName, 2: list<Text> rows, 3: i64 timestamp,
                             4: Attributes attributes) throws (1: IOError io)
  list<TRowResult> getRowsWithColumnsTs(1: Text tableName, 2: list<Text> rows, 3: list<Text> columns,
                                        4: i64 timestamp, 5: Attributes attributes) throws (1: IOError io)

  // Writes. The attribute "_ttl", 8 bytes of big-endian milliseconds, shortens the life of what is put.

  void mutateRow(1: Text tableName, 2: Text row, 3: list<Mutation> mutations, 4: Attributes attributes)
      throws (1: IOError io, 2: IllegalArgument ia)
  void mutateRowTs(1: Text tableName, 2: Text row, 3: list<Mutation> mutations, 4: i64 timestamp,
                   5: Attributes attributes) throws (1: IOError io, 2: IllegalArgument ia)
  void mutateRows(1: Text tableName, 2: list<BatchMutation> rowBatches, 3: Attributes attributes)
      throws (1: IOError io, 2: IllegalArgument ia)
  void mutateRowsTs(1: Text tableName, 2: list<BatchMutation> rowBatches, 3: i64 timestamp,
                    4: Attributes attributes) throws (1: IOError io, 2: IllegalArgument ia)
  void deleteAll(1: Text tableName, 2: Text row, 3: Text column, 4: Attributes attributes)
      throws (1: IOError io)
  void deleteAllTs(1: Text tableName, 2: Text row, 3: Text column, 4: i64 timestamp, 5: Attributes attributes)
      throws (1: IOError io)
  void deleteAllRow(1: Text tableName, 2: Text row, 3: Attributes attributes) throws (1: IOError io)
  void deleteAllRowTs(1: Text tableName, 2: Text row, 3: i64 timestamp, 4: Attributes attributes)
      throws (1: IOError io)
  i64 atomicIncrement(1: Text tableName, 2: Text row, 3: Text column, 4: i64 value)
      throws (1: IOError io, 2: IllegalArgument ia)
  void increment(1: TIncrement increment) throws (1: IOError io)
  void incrementRows(1: list<TIncrement> increments) throws (1: IOError io)
  list<TCell> append(1: TAppend append) throws (1: IOError io)
  // An empty `value` matches a missing or empty cell. There is no argument 4.
  bool checkAndPut(1: Text tableName, 2: Text row, 3: Text column, 5: Text value, 6: Mutation mput,
                   7: Attributes attributes) throws (1: IOError io, 2: IllegalArgument ia)

  // Scanners. An empty list of rows means the end.

  ScannerID scannerOpenWithScan(1: Text tableName, 2: TScan scan, 3: Attributes attributes)
      throws (1: IOError io)
  ScannerID scannerOpen(1: Text tableName, 2: Text startRow, 3: list<Text> columns, 4: Attributes attributes)
      throws (1: IOError io)
  ScannerID scannerOpenWithStop(1: Text tableName, 2: Text startRow, 3: Text stopRow, 4: list<Text> columns,
                                5: Attributes attributes) throws (1: IOError io)
  ScannerID scannerOpenWithPrefix(1: Text tableName, 2: Text startAndPrefix, 3: list<Text> columns,
                                  4: Attributes attributes) throws (1: IOError io)
  ScannerID scannerOpenTs(1: Text tableName, 2: Text startRow, 3: list<Text> columns, 4: i64 timestamp,
                          5: Attributes attributes) throws (1: IOError io)
  ScannerID scannerOpenWithStopTs(1: Text tableName, 2: Text startRow, 3: Text stopRow, 4: list<Text> columns,
                                  5: i64 timestamp, 6: Attributes attributes) throws (1: IOError io)
  list<TRowResult> scannerGet(1: ScannerID id) throws (1: IOError io, 2: IllegalArgument ia)
  list<TRowResult> scannerGetList(1: ScannerID id, 2: i32 nbRows) throws (1: IOError io, 2: IllegalArgument ia)
  void scannerClose(1: ScannerID id) throws (1: IOError io, 2: IllegalArgument ia)
}
