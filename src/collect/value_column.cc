#include "collect/value_column.h"

#include <algorithm>

namespace lemon {
namespace {

constexpr size_t kIndexEntryBytes = 96;

template <typename Wider, typename Block>
void widen(Block& block) {
  block = std::visit([](const auto& codes) { return std::vector<Wider>(codes.begin(), codes.end()); }, block);
}

std::string_view bytesOf(std::span<const ValueColumn::Code> codes) {
  return {reinterpret_cast<const char*>(codes.data()), codes.size_bytes()};
}

}  // namespace

ValueColumn::Builder::Builder(bool mayRepeat) : mayRepeat_(mayRepeat) { append({}, {}, {}); }

// Among many values, finding one costs more than having it twice.
ValueColumn::Builder::Builder(const ValueColumn& original)
    : column_(original), inheritedBytes_(original.bytes_) {
  if (original.codeCount() > kPageEntries) return;
  for (Code code = 1; code < original.codeCount(); ++code) {
    const Entry& entry = original.entry(code);
    if (entry.isList) {
      byMembers_.emplace(bytesOf(std::span(original.pageOf(code).lists).subspan(entry.start, entry.size)),
                         code);
    } else {
      byText_.emplace(original.text(code), code);
    }
  }
}

ValueColumn::Code ValueColumn::Builder::codeOf(std::string_view term, FieldType type) {
  std::string canonical;
  const std::optional<Ordinal> ordinal = parseOrdinal(type, term);
  if (ordinal) {
    term = canonical = formatOrdinal(type, *ordinal);
  } else if (isFloat(type) && fitsType(type, term)) {
    term = "NaN";
  }
  if (mayRepeat_) {
    if (const auto known = byText_.find(term); known != byText_.end()) return known->second;
    byText_.emplace(term, column_.codeCount_);
    indexBytes_ += kIndexEntryBytes + term.size();
  }
  return append({ordinal ? Value::ofOrdinal(type, *ordinal) : Value::ofText(term), ordinal.has_value()}, term,
                {});
}

ValueColumn::Code ValueColumn::Builder::codeOfList(std::span<const Code> members) {
  if (members.size() == 1) return members[0];
  // Lists mostly repeat in a few ways, or hardly at all.
  constexpr size_t kMostListsKnown = 1 << 16;
  if (const auto known = byMembers_.find(bytesOf(members)); known != byMembers_.end()) return known->second;
  if (byMembers_.size() < kMostListsKnown) byMembers_.emplace(bytesOf(members), column_.codeCount_);
  return append({.isList = true}, {}, members);
}

ValueColumn::Code ValueColumn::Builder::append(Entry entry, std::string_view text,
                                               std::span<const Code> list) {
  if (const bool isFull = column_.codeCount_ % kPageEntries == 0; isFull || lastPage_ == nullptr) {
    if (lastPage_ != nullptr) {
      lastPage_->texts.shrink_to_fit();
      lastPage_->lists.shrink_to_fit();
    }
    auto page = isFull ? std::make_shared<Page>() : std::make_shared<Page>(*column_.pages_.back());
    lastPage_ = page.get();
    (isFull ? column_.pages_.emplace_back() : column_.pages_.back()) = std::move(page);
  }
  entry.start = entry.isList ? lastPage_->lists.size() : lastPage_->texts.size();
  entry.size = text.size() + list.size();
  lastPage_->entries.push_back(entry);
  lastPage_->texts += text;
  lastPage_->lists.insert(lastPage_->lists.end(), list.begin(), list.end());
  column_.bytes_ += sizeof entry + text.size() + list.size_bytes();
  return column_.codeCount_++;
}

ValueColumn::Code ValueColumn::Builder::get(Offset row) const {
  const Block* block = column_.blocks_[row >> kBlockBits].get();
  if (block == nullptr) return kMissing;
  return std::visit([&](const auto& codes) { return Code{codes[row % kBlockIds]}; }, *block);
}

void ValueColumn::Builder::set(Offset row, Code code) {
  Block*& block = own_[row >> kBlockBits];
  if (block == nullptr) [[unlikely]] {
    if (get(row) == code) return;
    std::shared_ptr<const Block>& shared = column_.blocks_[row >> kBlockBits];
    if (shared == nullptr) column_.bytes_ += kBlockIds;
    auto copy = shared != nullptr ? std::make_shared<Block>(*shared)
                                  : std::make_shared<Block>(std::vector<uint8_t>(kBlockIds));
    block = copy.get();
    shared = std::move(copy);
  }
  if (const size_t form = code <= UINT8_MAX    ? 0
                          : code <= UINT16_MAX ? 1
                                               : 2;
      form > block->index()) [[unlikely]] {
    column_.bytes_ += (kBlockIds << form) - (kBlockIds << block->index());
    form == 1 ? widen<uint16_t>(*block) : widen<uint32_t>(*block);
  }
  std::visit([&](auto& codes) { codes[row % kBlockIds] = code; }, *block);
}

void ValueColumn::Builder::add(Offset row, Code code) {
  if (get(row) == kMissing) return set(row, code);
  further_.emplace_back(row, code);
}

std::shared_ptr<const ValueColumn> ValueColumn::Builder::finish() && {
  std::ranges::sort(further_);
  std::vector<Code> members;
  for (auto next = further_.begin(); next != further_.end();) {
    const Offset row = next->first;
    members.assign({get(row)});
    for (; next != further_.end() && next->first == row; ++next) members.push_back(next->second);
    std::ranges::sort(members);
    members.erase(std::ranges::unique(members).begin(), members.end());
    set(row, codeOfList(members));
  }
  if (column_.builtCodes_ == 0) {
    column_.builtCodes_ = column_.codeCount_;
    column_.builtBytes_ = column_.bytes_;
  }
  return std::make_shared<const ValueColumn>(std::move(column_));
}

}  // namespace lemon
