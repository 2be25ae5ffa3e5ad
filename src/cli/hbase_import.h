#pragma once

#include "cli/command.h"

// The part of `lemon import` whose source is an HBase Thrift server.
namespace lemon {

std::vector<Parameter> hbaseParameters();

// `program` is how the command that finishes a stopped copy begins.
void importFromHbase(const Invocation& invocation, const std::string& program);

}  // namespace lemon
