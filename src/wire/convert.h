#pragma once

#include <lemon/api.pb.h>
#include <lemon/mutation.h>
#include <lemon/read.h>
#include <lemon/schema.h>

#include "base/status.h"
#include "model/layout.h"

// The mapping between messages and the model.
namespace lemon {

struct RowUpdate;

using WireRegions = google::protobuf::RepeatedPtrField<wire::KeyRange>;

wire::Failure toWire(const absl::Status& status);
absl::Status fromWire(const wire::Failure& failure);

wire::KeyRange toWire(const KeyRange& range);
KeyRange fromWire(const wire::KeyRange& range);

WireRegions toWire(const Regions& regions);
Regions fromWire(const WireRegions& regions);

wire::Selection toWire(const ColumnSelection& selection);
ColumnSelection fromWire(const wire::Selection& selection);

wire::RowUpdate::Condition toWire(const Condition& condition);
RowUpdate fromWire(const wire::RowUpdate& update, std::string_view mutations);

wire::TableSchema::Family toWire(const ColumnFamily& family);
ColumnFamily fromWire(const wire::TableSchema::Family& family);

using WireRules = google::protobuf::RepeatedPtrField<wire::IndexRule>;
WireRules toWire(const std::vector<IndexRule>& rules);
std::vector<IndexRule> fromWire(const WireRules& rules);

wire::TableSchema toWire(const TableSchema& schema);
TableSchema fromWire(const wire::TableSchema& schema);

// Turns gRPC's debugging aids off, for speed. A program calls it before its first connection.
void tuneGrpcForProcess();

}  // namespace lemon
