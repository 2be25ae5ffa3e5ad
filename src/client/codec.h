#pragma once

#include <lemon/api.pb.h>
#include <lemon/entity.h>
#include <lemon/mutation.h>

#include <string>
#include <vector>

namespace lemon {

// Between the public types and their packed forms. It throws Error.
struct ClientCodec {
  static void pack(const Mutation& mutation, std::string& batch);

  // Takes the rows out of a reply, and appends them.
  static void unpack(wire::Rows& reply, std::vector<EntityEntry>& entries);

  static EntityEntry entryOf(std::string_view key, std::string_view packed);

  // Whether the entry stands for a row that a get did not find.
  static bool isMissing(const EntityEntry& entry) { return entry.key_.empty(); }
};

}  // namespace lemon
