// Where the time goes, for --profile and --trace.
#pragma once

#include <chrono>
#include <string>

#include "engine/support/files.hpp"

namespace sonoflow::profile {

/// Call before any work starts.
void start();

/// While it lasts, spans and details are kept for `trace`. It starts before the work does, and ends after it.
class Tracing {
 public:
  Tracing();
  Tracing(const Tracing&) = delete;
  Tracing& operator=(const Tracing&) = delete;
  ~Tracing();

 private:
  bool was_enabled_;
};

/// Counts the time until its end under `name`, if profiling has started.
class Span {
 public:
  explicit Span(const std::string& name);
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span();

 private:
  const std::string* name_;
  std::chrono::steady_clock::time_point start_;
};

/// The same for the engine's own doings, which only a trace shows. `name` is a literal.
class Detail {
 public:
  explicit Detail(const char* name);
  Detail(const Detail&) = delete;
  Detail& operator=(const Detail&) = delete;
  ~Detail();

 private:
  const char* name_;
  std::chrono::steady_clock::time_point start_;
};

/// These two follow the end of all work. The table goes to standard error.
void print();
/// In Chrome's trace event format.
std::string trace();

}  // namespace sonoflow::profile
