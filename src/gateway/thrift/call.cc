#include "gateway/thrift/call.h"

#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/protocol/TCompactProtocol.h>

#include "gateway/thrift/limits.h"

namespace lemon::thrift {
namespace {

namespace tp = apache::thrift::protocol;
using apache::thrift::TException;

// The two protocols differ in how they state a string's size.
struct Binary : tp::TBinaryProtocolT<CallStream> {
  using TBinaryProtocolT::TBinaryProtocolT;
  uint32_t readSize(int32_t& size) { return readI32(size); }
  void writeSize(size_t size) { writeI32(static_cast<int32_t>(size)); }
};

struct Compact : tp::TCompactProtocolT<CallStream> {
  using TCompactProtocolT::TCompactProtocolT;
  uint32_t readSize(int32_t& size) { return readVarint32(size); }
  void writeSize(size_t size) { writeVarint32(size); }
};

// Generated readers allocate whatever a list or a string declares, so this shows each size to the stream
// first.
template <typename Protocol>
class CheckedCall final : public Call, private Protocol {
 public:
  // The method's name is the only string that the library reads by itself.
  explicit CheckedCall(const std::shared_ptr<CallStream>& stream) : Call(*stream), Protocol(stream) {
    this->string_limit_ = kMaxMethodNameBytes;
  }

  TProtocol& protocol() override { return *this; }

  void writeRow(std::string_view key, std::span<const ColumnView> columns, bool isSorted) override {
    this->writeStructBegin("TRowResult");
    this->writeFieldBegin("row", tp::T_STRING, 1);
    writeBytes(key);
    if (isSorted) {
      this->writeFieldBegin("sortedColumns", tp::T_LIST, 3);
      this->writeListBegin(tp::T_STRUCT, columns.size());
      for (const ColumnView& column : columns) {
        this->writeStructBegin("TColumn");
        this->writeFieldBegin("columnName", tp::T_STRING, 1);
        writeBytes(column.family, std::string_view(":"), column.qualifier);
        this->writeFieldBegin("cell", tp::T_STRUCT, 2);
        writeCell(column);
        endStruct();
      }
    } else {
      this->writeFieldBegin("columns", tp::T_MAP, 2);
      this->writeMapBegin(tp::T_STRING, tp::T_STRUCT, columns.size());
      for (const ColumnView& column : columns) {
        writeBytes(column.family, std::string_view(":"), column.qualifier);
        writeCell(column);
      }
    }
    endStruct();
  }

 private:
  // Neither protocol writes anything at the end of a field or a container.
  void endStruct() {
    this->writeFieldStop();
    this->writeStructEnd();
  }

  void writeCell(const ColumnView& column) {
    this->writeStructBegin("TCell");
    this->writeFieldBegin("value", tp::T_STRING, 1);
    writeBytes(column.value);
    this->writeFieldBegin("timestamp", tp::T_I64, 2);
    this->writeI64(column.timestamp);
    endStruct();
  }

  template <typename... Parts>
  void writeBytes(Parts... parts) {
    this->writeSize((parts.size() + ...));
    const auto write = [this](std::string_view part) {
      if (!part.empty()) stream().write(reinterpret_cast<const uint8_t*>(part.data()), part.size());
    };
    (write(parts), ...);
  }

  uint32_t readBinary_virt(std::string& bytes) override {
    int32_t declared = 0;
    const uint32_t head = this->readSize(declared);
    if (declared < 0) throw TException("it declares a negative size");
    const auto size = static_cast<uint32_t>(declared);
    bytes.assign(reinterpret_cast<const char*>(stream().borrow(nullptr, &size)), size);
    stream().consume(size);
    return head + size;
  }
  uint32_t readString_virt(std::string& text) override { return readBinary_virt(text); }

  uint32_t readListBegin_virt(tp::TType& type, uint32_t& size) override {
    const uint32_t head = Protocol::readListBegin(type, size);
    stream().expectElements(size);
    return head;
  }
  uint32_t readSetBegin_virt(tp::TType& type, uint32_t& size) override {
    return readListBegin_virt(type, size);
  }

  uint32_t readMapBegin_virt(tp::TType& keyType, tp::TType& valueType, uint32_t& size) override {
    const uint32_t head = Protocol::readMapBegin(keyType, valueType, size);
    stream().expectElements(size);
    return head;
  }

  // The library's own skip would go round the checks above.
  uint32_t skip_virt(tp::TType type) override { return tp::skip(protocol(), type); }

  // Those checks are stricter than the library's, and name their limit.
  void checkReadBytesAvailable(tp::TList& /*list*/) override {}
  void checkReadBytesAvailable(tp::TSet& /*set*/) override {}
  void checkReadBytesAvailable(tp::TMap& /*map*/) override {}
};

}  // namespace

void Call::receive(const std::shared_ptr<CallStream>& stream, absl::FunctionRef<void(Call&)> answer) {
  const auto run = [&]<typename Protocol>() {
    CheckedCall<Protocol> call(stream);
    call.readHeader();
    answer(call);
  };
  if (stream->beginCall() == CallStream::Protocol::kCompact) {
    run.operator()<Compact>();
  } else {
    run.operator()<Binary>();
  }
}

void Call::readHeader() {
  tp::TMessageType type = tp::T_CALL;
  protocol().readMessageBegin(method_, type, sequence_);
  if (type != tp::T_CALL) throw TException("its message is not a call");
}

void Call::readArguments(absl::FunctionRef<void(TProtocol&)> read) {
  stream_.checkFrameSize();
  read(protocol());
  stream_.endCall();
  isRead_ = true;
}

void Call::skipArguments() {
  readArguments([](TProtocol& in) { in.skip(tp::T_STRUCT); });
}

void Call::beginReply(tp::TMessageType type) {
  stream_.beginReply();
  protocol().writeMessageBegin(method_, type, sequence_);
}

void Call::writeOnlyField(int16_t id, tp::TType type, absl::FunctionRef<void()> writeValue) {
  protocol().writeStructBegin("");
  protocol().writeFieldBegin("", type, id);
  writeValue();
  protocol().writeFieldEnd();
  protocol().writeFieldStop();
  protocol().writeStructEnd();
}

void RowList::add(const EntityEntry& row, bool isSorted) {
  columns_.clear();
  row.forEachColumn([this](const ColumnView& column) { columns_.push_back(column); });
  add(row.getRowView(), columns_, isSorted);
}

void RowList::add(std::string_view key, std::span<const ColumnView> columns, bool isSorted) {
  call_.writeRow(key, columns, isSorted);
  ++size_;
}

void RowList::finish() {
  const size_t end = call_.stream().replySize();
  call_.protocol().writeListBegin(tp::T_STRUCT, size_);
  call_.stream().moveTailTo(start_, call_.stream().replySize() - end);
}

}  // namespace lemon::thrift
