#include "shard/index_build.h"

#include <algorithm>
#include <numeric>

#include "index/type_check.h"
#include "region/entity_store.h"
#include "region/key_runs.h"
#include "wire/convert.h"

namespace lemon {
namespace {

using Caching = StoreReader::Caching;
using KeysById = std::vector<std::pair<RowId, std::string>>;

// A step holds up the shard's writes for some milliseconds.
constexpr size_t kRowsPerStep = 4096;
constexpr size_t kBytesPerStep = 1 << 20;

void countMisfits(const RuleVersions& rules, const StoredRow& row, wire::IndexState& state) {
  const RuleBook& next = rules.next->book();
  if (!next.hasTypes()) return;
  forEachIndexedCell(row.row, [&](const Cell& cell) {
    if (rules.next->generationOf(cell.family, cell.qualifier) ==
            rules.current->generationOf(cell.family, cell.qualifier) ||
        cellFits(rules.next->find(cell.family, cell.qualifier), cell.value)) {
      return;
    }
    state.set_misfits(state.misfits() + 1);
    if (!state.misfit_example().empty()) return;
    state.set_misfit_example(
        std::string(messageOf(checkCellType(next, row.key, cell.family, cell.qualifier, cell.value))));
  });
}

absl::Status listMissingKeys(const IndexStep& step, KeysById rows) {
  std::ranges::sort(rows);
  std::vector<RowId> ids(rows.size());
  std::ranges::transform(rows, ids.begin(), &KeysById::value_type::first);
  LEMON_ASSIGN_OR_RETURN(const std::vector<std::string> listed, readKeys(step.latest, ids));
  KeyRunWriter runs;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (listed[i] != rows[i].second) runs.set(ids[i], rows[i].second);
  }
  return runs.writeTo(step.batch, step.latest);
}

absl::Status indexRows(const IndexStep& step, bool repairs, wire::IndexState& state) {
  const KeyRange rest = {state.next_key(), {}};
  state.set_stage(repairs ? wire::IndexState::IDS : wire::IndexState::BUILT);
  state.clear_next_key();
  KeysById keys;
  size_t stored = 0;
  size_t bytes = 0;
  const auto index = [&](RowId id, const StoredRow& row) {
    bytes += row.key.size() + row.row.size();
    step.index.backfill(id, row.row, step.position, step.batch);
    countMisfits(step.index.rules(), row, state);
    if (repairs) keys.emplace_back(id, row.key);
    state.set_rows_indexed(state.rows_indexed() + 1);
    return true;
  };
  // Keys that only a segment has count toward the step too, since there may be millions of them in a row.
  absl::Status status;
  const auto visit = [&](std::string_view key, std::string_view value) {
    if (stored++ == kRowsPerStep || bytes >= kBytesPerStep) {
      state.set_stage(wire::IndexState::ROWS);
      state.set_next_key(std::string(key));
      return false;
    }
    const std::optional<RowHead> head = RowHead::read(value);
    if (!head || head->isWide) {
      status = EntityStore::get(step.latest, {&key, 1}, Caching::kBypass, index);
    } else if (head->isLive()) {
      index(head->id, {{key, value}, head->isPlain});
    }
    return status.ok();
  };
  LEMON_RETURN_IF_ERROR(step.latest.scan(Space::kRows, rest, Caching::kBypass, visit));
  LEMON_RETURN_IF_ERROR(status);
  return listMissingKeys(step, std::move(keys));
}

// The live rows and the keys by ID have no generations, so a repair takes out of them what no row calls for.
absl::Status dropStrayIds(const IndexStep& step, wire::IndexState& state) {
  std::vector<RowId> ids(std::min<RowId>(kRowsPerStep, step.nextId - state.next_id()));
  std::iota(ids.begin(), ids.end(), state.next_id());
  state.set_next_id(state.next_id() + ids.size());
  if (state.next_id() == step.nextId) state.set_stage(wire::IndexState::BUILT);

  LEMON_ASSIGN_OR_RETURN(const std::vector<std::string> keys, readKeys(step.latest, ids));
  const std::vector<std::string_view> views(keys.begin(), keys.end());
  KeyRunWriter runs;
  size_t next = 0;
  const auto check = [&](std::string_view key, const RowHead& head, std::string_view) {
    const RowId listed = ids[next++];
    if (head.isLive() && head.id == listed) return true;
    step.index.dropId(listed, step.position);
    if (!key.empty()) runs.set(listed, {});
    return true;
  };
  LEMON_RETURN_IF_ERROR(EntityStore::getHeads(step.latest, views, Caching::kBypass, check));
  return runs.writeTo(step.batch, step.latest);
}

}  // namespace

RuleVersions ruleVersionsOf(const wire::ShardDescriptor& descriptor) {
  std::vector<Generation> generations;
  for (const wire::IndexState::Generation& stored : descriptor.index().generations()) {
    generations.push_back({stored.family(), stored.qualifier(), stored.is_prefix(), stored.number()});
  }
  const wire::VersionedSchema& schema = descriptor.schema();
  RuleVersions rules = {
      std::make_shared<const IndexRules>(fromWire(schema.schema().rules()), std::move(generations))};
  if (!schema.has_next_rules()) return rules;
  const uint64_t number = schema.rules_version() + 1;
  rules.next = schema.next_rules().repair()
                   ? rules.current->renewed(number)
                   : rules.current->changedTo(fromWire(schema.next_rules().rules()), number);
  return rules;
}

bool isBuildingIndex(const wire::ShardDescriptor& descriptor) {
  return descriptor.schema().has_next_rules() && descriptor.index().stage() != wire::IndexState::BUILT;
}

// The rules' version rises only when every shard has built the next, so a shard never misses a change.
void followSchema(const wire::VersionedSchema& schema, wire::ShardDescriptor& descriptor) {
  wire::IndexState& state = *descriptor.mutable_index();
  const bool wasChanging = descriptor.schema().has_next_rules();
  const bool isFinished = wasChanging && schema.rules_version() > descriptor.schema().rules_version();
  if (isFinished) {
    const RuleVersions rules = ruleVersionsOf(descriptor);
    state.clear_generations();
    for (const Generation& generation : rules.next->generations()) {
      wire::IndexState::Generation& stored = *state.add_generations();
      stored.set_family(generation.family);
      stored.set_qualifier(generation.qualifier);
      stored.set_is_prefix(generation.isPrefix);
      stored.set_number(generation.number);
    }
  }
  if (schema.has_next_rules() && (isFinished || !wasChanging)) {
    wire::IndexState begun;
    begun.mutable_generations()->Swap(state.mutable_generations());
    state = std::move(begun);
  }
}

void forgetIndexFigures(wire::ShardDescriptor& descriptor) {
  descriptor.mutable_index()->clear_rows_indexed();
  descriptor.mutable_index()->clear_misfits();
}

absl::Status IndexStep::run(wire::ShardDescriptor& descriptor) const {
  if (!isBuildingIndex(descriptor)) return absl::OkStatus();
  wire::IndexState& state = *descriptor.mutable_index();
  LEMON_RETURN_IF_ERROR(state.stage() == wire::IndexState::ROWS
                            ? indexRows(*this, descriptor.schema().next_rules().repair(), state)
                            : dropStrayIds(*this, state));
  index.preCommit(position, 0, batch);
  return absl::OkStatus();
}

}  // namespace lemon
