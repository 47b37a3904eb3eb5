// The harness's part for readers and writers.
#pragma once

#include "engine/check/harness.hpp"

namespace sonoflow::check {

/// An empty file and one of noise are refused or read, with no crash.
void check_bad_files(const GraphNode& source);

/// Every clip of a real file is written in full, and is the same in any order and on any thread.
void check_reading(const GraphNode& source, const std::string& sample);

/// What a writer writes for two files of two clips; the same each time. Throws its Error if it refuses the input.
std::string check_writing(const Trial& trial);

}  // namespace sonoflow::check
