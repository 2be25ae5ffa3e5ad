#include "rpc/count_batcher.h"

#include "support/assertions.h"
#include "wire/convert.h"

namespace lemon {
namespace {

// Answers each query with the length of its text, and refuses an empty one.
class LengthCall : public ShardCall {
 public:
  explicit LengthCall(wire::ShardRequest request) : request_(std::move(request)) {}

  absl::StatusOr<wire::ShardReply> next() override {
    wire::ShardReply all;
    for (const wire::ShardRequest& request : request_.batch().requests()) {
      wire::ShardReply& reply = *all.add_replies();
      reply.add_parts()->set_match_count(request.query().query().size());
      if (request.query().query().empty()) *reply.mutable_failure() = toWire(invalidArgument("empty"));
    }
    return all;
  }

 private:
  const wire::ShardRequest request_;
};

std::unique_ptr<ShardCall> count(CountBatcher& batcher, size_t length) {
  wire::ShardRequest request;
  request.mutable_query()->set_query(std::string(length, 'q'));
  return batcher.call(std::move(request));
}

uint64_t answerOf(ShardCall& call) { return must(call.next()).parts(0).match_count(); }

TEST(CountBatcher, CountsThatGatherShareAMessageAndKeepTheirOwnAnswers) {
  std::vector<int> sizes;
  CountBatcher batcher(
      [&](const wire::ShardRequest& request) {
        sizes.push_back(request.batch().requests_size());
        return std::make_unique<LengthCall>(request);
      },
      std::chrono::hours(1));
  const std::array calls = {count(batcher, 1), count(batcher, 2), count(batcher, 0), count(batcher, 4)};
  EXPECT_EQ(answerOf(*calls[0]), 1);
  EXPECT_EQ(answerOf(*calls[3]), 4);
  EXPECT_TRUE(failsWith(calls[2]->next().status(), absl::StatusCode::kInvalidArgument, "empty"));
  EXPECT_EQ(answerOf(*calls[1]), 2);
  EXPECT_THAT(sizes, testing::ElementsAre(1, 3));
}

TEST(CountBatcher, ACountThatIsNeverAnsweredHoldsNoOtherUp) {
  CountBatcher batcher(
      [](const wire::ShardRequest& request) { return std::make_unique<LengthCall>(request); });
  const std::unique_ptr<ShardCall> stuck = count(batcher, 1);
  std::vector<std::jthread> clients;
  for (size_t client = 1; client <= 8; ++client) {
    clients.emplace_back([&, client] {
      for (int i = 0; i < 500; ++i) EXPECT_EQ(answerOf(*count(batcher, client)), client);
    });
  }
}

}  // namespace
}  // namespace lemon
