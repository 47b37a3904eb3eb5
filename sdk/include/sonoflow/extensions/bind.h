/* For a node that runs faster on another form of its weights: packed, folded or quantised. */
#ifndef SONOFLOW_EXTENSIONS_BIND_H
#define SONOFLOW_EXTENSIONS_BIND_H

#include <sonoflow/abi.h>

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#define SONO_BIND "sonoflow.bind/1"

typedef struct sono_bind {
  /* Follows `load`, for each set of weights that is final. Calls of `forward` with these weights then get the result
   * as `bound`, from many threads at once. The weights outlast it. */
  sono_error (*bind)(const void* node, const sono_host* host, float* const* weights, void** bound);
  void (*release)(void* bound);
} sono_bind;
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
