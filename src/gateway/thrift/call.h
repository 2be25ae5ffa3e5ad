#pragma once

#include <absl/functional/function_ref.h>
#include <lemon/entity.h>
#include <thrift/protocol/TProtocol.h>

#include <span>

#include "gateway/thrift/call_stream.h"

namespace lemon::thrift {

using apache::thrift::protocol::TProtocol;

// One call and its reply, in the protocol that the client chose.
class Call {
 public:
  // Reads the header of the call that has begun on the stream, and hands the call to `answer`.
  static void receive(const std::shared_ptr<CallStream>& stream, absl::FunctionRef<void(Call&)> answer);

  const std::string& method() const { return method_; }
  CallStream& stream() const { return stream_; }
  virtual TProtocol& protocol() = 0;

  // These read the rest of the call.
  void readArguments(absl::FunctionRef<void(TProtocol&)> read);
  void skipArguments();
  bool isRead() const { return isRead_; }

  // May be called again, to put a failure in the place of half a reply.
  void beginReply(apache::thrift::protocol::TMessageType type = apache::thrift::protocol::T_REPLY);
  // Writes a struct of one field, whose value `writeValue` writes.
  void writeOnlyField(int16_t id, apache::thrift::protocol::TType type, absl::FunctionRef<void()> writeValue);
  // Writes a TRowResult without making one, which would take a map node and two strings a cell.
  virtual void writeRow(std::string_view key, std::span<const ColumnView> columns, bool isSorted) = 0;

 protected:
  explicit Call(CallStream& stream) : stream_(stream) {}
  ~Call() = default;

 private:
  void readHeader();

  CallStream& stream_;
  std::string method_;
  int32_t sequence_ = 0;
  bool isRead_ = false;
};

// Writes a list<TRowResult> into a reply, row by row.
class RowList {
 public:
  explicit RowList(Call& call) : call_(call), start_(call.stream().replySize()) {}

  void add(const EntityEntry& row, bool isSorted = false);
  void add(std::string_view key, std::span<const ColumnView> columns, bool isSorted);
  void finish();

  size_t size() const { return size_; }
  size_t bytes() const { return call_.stream().replySize() - start_; }

 private:
  Call& call_;
  const size_t start_;
  size_t size_ = 0;
  std::vector<ColumnView> columns_;
};

}  // namespace lemon::thrift
