#include "base/budget.h"

#include <algorithm>

#include "base/text.h"

namespace lemon {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kDefaultTimeout = std::chrono::seconds(60);
constexpr milliseconds kLongestTimeout = std::chrono::years(1);
constexpr milliseconds kBetweenQuestions(50);

constexpr size_t kReservationStep = 64 << 10;
// So that large queries never make a small one fail.
constexpr size_t kAlwaysGranted = 1 << 20;

thread_local Budget* currentBudget = nullptr;

}  // namespace

Budget::Budget(std::function<bool()> isWanted)
    : outer_(std::exchange(currentBudget, this)),
      isWanted_(std::move(isWanted)),
      nextQuestion_(Clock::now() + kBetweenQuestions) {}

Budget::Budget(uint64_t timeoutMillis, QueryMemory& memory)
    : outer_(std::exchange(currentBudget, this)),
      timeout_(timeoutMillis == 0 ? kDefaultTimeout
                                  : milliseconds(std::min<uint64_t>(timeoutMillis, kLongestTimeout.count()))),
      deadline_(Clock::now() + timeout_),
      memory_(&memory) {
  for (const Budget* outer = outer_; outer != nullptr; outer = outer->outer_) {
    if (outer->memory_ != nullptr) memory_ = nullptr;
  }
}

Budget::~Budget() { currentBudget = outer_; }

Budget* Budget::current() { return currentBudget; }

Budget::Loan::Loan(Budget* budget) : before_(std::exchange(currentBudget, budget)) {}
Budget::Loan::~Loan() { currentBudget = before_; }

absl::Status Budget::check() {
  return currentBudget == nullptr ? absl::OkStatus() : currentBudget->checkAt(Clock::now());
}

absl::Status Budget::checkAt(Clock::time_point now) {
  if (outer_ != nullptr) LEMON_RETURN_IF_ERROR(outer_->checkAt(now));
  if (now >= deadline_) return deadlineExceeded("the query passed its timeout of {} ms", timeout_.count());
  if (Clock::time_point due = nextQuestion_;
      now >= due && nextQuestion_.compare_exchange_strong(due, Clock::time_point::max())) {
    isAbandoned_ = !isWanted_();
    if (!isAbandoned_) nextQuestion_ = now + kBetweenQuestions;
  }
  return isAbandoned_ ? absl::CancelledError("the query's client has left") : absl::OkStatus();
}

uint64_t Budget::millisLeft() {
  Clock::time_point deadline = Clock::time_point::max();
  for (const Budget* budget = currentBudget; budget != nullptr; budget = budget->outer_) {
    deadline = std::min(deadline, budget->deadline_);
  }
  if (deadline == Clock::time_point::max()) return 0;
  return std::max<int64_t>(1, std::chrono::ceil<milliseconds>(deadline - Clock::now()).count());
}

Reservation::Reservation() : budget_(currentBudget) {
  while (budget_ != nullptr && budget_->memory_ == nullptr) budget_ = budget_->outer_;
}

absl::Status Reservation::resize(size_t bytes) {
  bytes_ = bytes;
  if (budget_ == nullptr) return absl::OkStatus();
  if (bytes <= counted_) {
    if (bytes + 2 * kReservationStep < counted_) shrinkTo(bytes);
    return absl::OkStatus();
  }
  QueryMemory& memory = *budget_->memory_;
  const size_t before = counted_;
  const size_t more = std::max(bytes - counted_, std::min(counted_, kReservationStep));
  counted_ += more;
  const size_t ofOne = budget_->usedBytes_ += more;
  const size_t ofAll = memory.used_ += more;
  if (ofOne <= kAlwaysGranted || (ofOne <= memory.forOne_ && ofAll <= memory.forAll_))
    return absl::OkStatus();
  shrinkTo(before);
  if (ofOne > memory.forOne_) {
    return limitExceeded("the query passes the limit of {} for one query, a share of the server's --memory",
                         formatBytes(memory.forOne_));
  }
  return limitExceeded(
      "the queries under way pass the limit of {} for all queries, a share of the server's --memory",
      formatBytes(memory.forAll_));
}

void Reservation::shrinkTo(size_t bytes) {
  if (counted_ <= bytes) return;
  budget_->usedBytes_ -= counted_ - bytes;
  budget_->memory_->used_ -= counted_ - bytes;
  counted_ = bytes;
}

}  // namespace lemon
