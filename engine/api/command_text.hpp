// The library's options as words of a command line, so that a report can say how to make it again.
#pragma once

#include <sonoflow/training.hpp>

namespace sonoflow {

/// An option about DATA whose value is text.
struct DataOption {
  const char* name;
  std::string DataOptions::* value;
  const char *type, *description;
};

const std::vector<DataOption>& text_data_options();

/// A shell line with the options that decide the result.
std::string command_text(const CrossvalOptions& options, const CallOptions& call);
std::string command_text(const EvaluateOptions& options, const CallOptions& call);

}  // namespace sonoflow
