#include "e2e/cluster/workload.h"

#include <fmt/chrono.h>

#include <set>

#include "support/client_helpers.h"

namespace lemon {
namespace {

using namespace std::chrono_literals;

constexpr auto kPauseBetweenRounds = 30ms;
constexpr uint64_t kValuesPerFlush = 4;
constexpr size_t kBatchBytes = 256;  // So that several batches are on their way at once.
constexpr uint64_t kStreamPageRows = 20;
const std::string kAllFlippers = "s:x OR s:y";

Put registerPut(size_t index, uint64_t value) {
  return rowOf(Workload::keyOf("register", index), {{"value", std::to_string(value)}});
}

Put flipperPut(uint64_t number, bool isX) {
  return rowOf(Workload::keyOf("flipper", number), {{"s", isX ? "x" : "y"}});
}

void flip(const LemonTable& table, uint64_t round) {
  constexpr uint64_t kRows = 40;
  std::vector<Put> puts;
  for (uint64_t step = round * kRows; step < (round + 1) * kRows; ++step) {
    puts.push_back(flipperPut(step % Workload::kFlippers, step / Workload::kFlippers % 2 != 0));
  }
  table.put(puts);
}

std::string entryKey(size_t writer, uint64_t number) {
  return Workload::keyOf(fmt::format("entry{}", writer), number);
}

template <typename... Args>
void require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
  if (!holds) throw std::logic_error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace

std::string Workload::keyOf(std::string_view kind, uint64_t number) {
  return fmt::format("{:02}-{}-{}", number * 37 % 100, kind, number);
}

Workload::Workload(const Words& coordinators, std::string table)
    : table_(std::move(table)), connection_(patientConnection(coordinators)) {
  std::vector<Put> rows = {rowOf("declares-the-field", {{"kind", "none"}})};
  for (size_t number = 0; number < kFlippers; ++number) rows.push_back(flipperPut(number, true));
  for (size_t index = 0; index < registers_.size(); ++index) rows.push_back(registerPut(index, 0));
  LemonTable(connection_, table_).put(rows);

  // Each client prefers another coordinator.
  auto next = [order = coordinators]() mutable {
    std::ranges::rotate(order, order.begin() + 1);
    return patientConnection(order);
  };
  startClient("single puts", "", [this, own = LemonTable(next(), table_), value = uint64_t{0}]() mutable {
    putSingly(own, ++value);
  });
  startClient("buffered writer", "",
              [this, writer = std::make_shared<BufferedWriter>(next(), table_, kBatchBytes),
               value = uint64_t{0}]() mutable { putBuffered(*writer, value += kValuesPerFlush); });
  startClient("flips", "",
              [own = LemonTable(next(), table_), round = uint64_t{0}]() mutable { flip(own, round++); });
  startClient("streamed query", "", [this, own = LemonTable(next(), table_)] { checkStream(own, 15ms); });
  startClient("reader", "", [this, own = LemonTable(next(), table_)] {
    checkRegisters(own);
    checkCounts(own);
  });
  for (const std::string& coordinator : coordinators) readThrough(coordinator);
}

void Workload::readThrough(const std::string& coordinator) {
  // It gives up soon, so that a frozen server wakes to a read that began after its successor's writes.
  const LemonTable table(Connection(coordinator, {.timeout = 1s, .retryFor = 1s}), table_);
  startClient("reader through " + coordinator, coordinator, [this, table] {
    checkRegisters(table);
    checkCounts(table);
    checkStream(table, 0ms);
  });
}

void Workload::startClient(std::string name, std::string tiedTo, std::function<void()> round) {
  Client& client = clients_.emplace_back();
  client.name = std::move(name);
  client.tiedTo = std::move(tiedTo);
  client.thread = std::jthread([this, &client, round = std::move(round)](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(kPauseBetweenRounds)) {
      try {
        round();
        ++client.rounds;
      } catch (const std::exception& failure) {
        const auto* error = dynamic_cast<const Error*>(&failure);
        const bool isOutage = error != nullptr && (error->code() == ErrorCode::kUnavailable ||
                                                   error->code() == ErrorCode::kTimeout);
        if (isOutage && !client.tiedTo.empty()) continue;
        report(fmt::format("{}: {}", client.name, failure.what()));
        return;
      }
    }
  });
}

void Workload::report(const std::string& violation) {
  const std::lock_guard lock(mutex_);
  if (violation_.empty())
    violation_ = fmt::format("at {:%T}, {}", std::chrono::system_clock::now(), violation);
}

void Workload::throwIfViolated() {
  const std::lock_guard lock(mutex_);
  require(violation_.empty(), "{}", violation_);
}

void Workload::awaitProgress(const Words& coordinators) {
  std::vector<std::pair<const Client*, uint64_t>> goals;
  for (const Client& client : clients_) {
    // The first round to end may have begun earlier.
    if (client.tiedTo.empty() || std::ranges::count(coordinators, client.tiedTo) != 0)
      goals.emplace_back(&client, client.rounds + 2);
  }
  for (const auto& goal : goals) {
    await("this client goes on: " + goal.first->name, [&] {
      throwIfViolated();
      return goal.first->rounds >= goal.second;
    });
  }
}

std::chrono::duration<double> Workload::takeLongestWrite() {
  const std::lock_guard lock(mutex_);
  return std::exchange(longestWrite_, {});
}

void Workload::finish() {
  for (Client& client : clients_) client.thread.request_stop();
  clients_.clear();
  throwIfViolated();
  const LemonTable table(connection_, table_);
  checkRegisters(table);
  checkCounts(table);
  checkStream(table, 0ms);
  checkEntries(table);
  const uint64_t written =
      1 + kFlippers + registers_.size() + entries_[kSinglePuts].sent + entries_[kBuffered].sent;
  const uint64_t verified = Admin(connection_).verify(table_);
  require(verified == written, "verify found {} rows, and {} were written", verified, written);
}

Put Workload::nextEntry(Writer writer) {
  return rowOf(entryKey(writer, entries_[writer].sent++), {{"kind", "entry"}});
}

void Workload::acknowledge(size_t index, uint64_t value) {
  const std::lock_guard lock(mutex_);
  registers_[index].least = std::max(registers_[index].least, value);
}

void Workload::putSingly(const LemonTable& table, uint64_t value) {
  const auto timedPut = [&](const Put& put) {
    const auto start = std::chrono::steady_clock::now();
    table.put(put);
    const std::lock_guard lock(mutex_);
    longestWrite_ =
        std::max<std::chrono::duration<double>>(longestWrite_, std::chrono::steady_clock::now() - start);
  };
  for (size_t index = 0; index < kRegistersPerWriter; ++index) {
    timedPut(registerPut(index, value));
    acknowledge(index, value);
  }
  timedPut(nextEntry(kSinglePuts));
  ++entries_[kSinglePuts].acknowledged;
}

void Workload::putBuffered(BufferedWriter& writer, uint64_t lastValue) {
  for (uint64_t value = lastValue - kValuesPerFlush + 1; value <= lastValue; ++value) {
    for (size_t index = kRegistersPerWriter; index < registers_.size(); ++index)
      writer.put(registerPut(index, value));
    writer.put(nextEntry(kBuffered));
  }
  writer.flush();
  for (size_t index = kRegistersPerWriter; index < registers_.size(); ++index) acknowledge(index, lastValue);
  entries_[kBuffered].acknowledged += kValuesPerFlush;
}

void Workload::checkRegisters(const LemonTable& table) {
  std::vector<Get> gets;
  gets.reserve(registers_.size());
  for (size_t index = 0; index < registers_.size(); ++index) gets.emplace_back(keyOf("register", index));
  std::unique_lock lock(mutex_);
  const auto before = registers_;
  lock.unlock();
  const std::vector<std::optional<EntityEntry>> rows = table.get(gets);
  lock.lock();
  for (size_t index = 0; index < registers_.size(); ++index) {
    const std::string& key = gets[index].getRow();
    require(rows.at(index).has_value(), "{} is missing", key);
    const Column cell = rows[index]->getColumns().at(0);
    const uint64_t value = std::stoull(cell.value);
    require(value >= before[index].least, "{} went back from {} to {}", key, before[index].least, value);
    Register& known = registers_[index];
    require(value == 0 || value != known.lastRead || cell.timestamp == known.lastReadTimestamp,
            "{} was set to {} twice, at {} and at {}", key, value, known.lastReadTimestamp, cell.timestamp);
    if (value > known.lastRead) known = {std::max(known.least, value), value, cell.timestamp};
  }
}

void Workload::checkCounts(const LemonTable& table) {
  const uint64_t flippers = table.count(kAllFlippers);
  require(flippers == kFlippers, "counted {} flippers of {}", flippers, kFlippers);
  require(table.count("s:x AND s:y") == 0, "counted a flipper with both values");
  const uint64_t least = entries_[kSinglePuts].acknowledged + entries_[kBuffered].acknowledged;
  const uint64_t entries = table.count("kind:entry");
  const uint64_t most = entries_[kSinglePuts].sent + entries_[kBuffered].sent;
  require(least <= entries && entries <= most, "counted {} entries, not {} to {}", entries, least, most);
}

void Workload::checkStream(const LemonTable& table, std::chrono::milliseconds pause) {
  const ResultSet result =
      table.query(asking(kAllFlippers).setCaching(pause > 0ms ? kStreamPageRows : kFlippers).build());
  std::set<std::string> keys;
  while (const std::optional<EntityEntry> row = result.next()) {
    require(keys.insert(row->getRow()).second, "a query gave {} twice", row->getRow());
    if (keys.size() % kStreamPageRows == 0) std::this_thread::sleep_for(pause);
  }
  for (size_t number = 0; number < kFlippers; ++number) {
    require(keys.erase(keyOf("flipper", number)) == 1, "a query left out {}", keyOf("flipper", number));
  }
  require(keys.empty(), "a query gave {} rows that are no flippers", keys.size());
}

void Workload::checkEntries(const LemonTable& table) {
  std::set<std::string> keys;
  Scanner scanner = table.scan(Scan().setKeysOnly());
  while (const std::optional<EntityEntry> row = scanner.next()) keys.insert(row->getRow());
  for (size_t writer = 0; writer < kWriters; ++writer) {
    for (uint64_t number = 0; number < entries_[writer].acknowledged; ++number) {
      require(keys.contains(entryKey(writer, number)), "{} is missing", entryKey(writer, number));
    }
  }
}

}  // namespace lemon
