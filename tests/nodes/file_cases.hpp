// The harness's part for nodes that read or write files. They give the number of cases they ran.
#pragma once

#include "engine/plugins/registry.hpp"

namespace sonoflow::testing {

int check_reader(const NodeType& type);
int check_npy_reader();
int check_writer(const NodeType& type);

}  // namespace sonoflow::testing
