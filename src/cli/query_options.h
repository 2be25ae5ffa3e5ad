#pragma once

#include <lemon/query.h>

#include <chrono>
#include <vector>

#include "cli/command.h"

// The options that the commands for queries share.
namespace lemon {

Parameter queryParameter(Arity arity = Arity::kOne);
Parameter unknownFieldsParameter();

Parameter timeoutParameter();
// 0 if none is given.
std::chrono::milliseconds timeoutFrom(const Arguments& arguments);

// A number of seconds above 0, up to a day.
std::optional<std::chrono::duration<double>> secondsFrom(const Arguments& arguments, std::string_view name);

// --order-by and --desc.
std::vector<Parameter> orderParameters();
void addOrder(const Arguments& arguments, LemonQuery::Builder& builder);

}  // namespace lemon
