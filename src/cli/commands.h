#pragma once

#include "cli/command.h"

namespace lemon {

Command statusCommand();
Command namespaceCommands();
Command tableCommands();
Command shardCommands();
Command serverCommands();

Command putCommand();
Command getCommand();
Command deleteCommand();
Command incrementCommand();
Command appendCommand();
Command mutateCommand();
Command scanCommand();

Command importCommand();

Command countCommand();
Command queryCommand();
Command breakdownCommand();
Command fieldsCommand();
Command regionsCommand();
Command explainCommand();
Command benchCommand();

Command segmentCommands();
Command deleteByQueryCommand();
Command tagByQueryCommand();

}  // namespace lemon
