/* For a node that drops clips, and for a writer that wants to know of them.
 *
 * The nodes after a gate do not run on a clip that it drops, and those with state start again as after a gap. Outputs
 * that do not depend on the gate keep the clip. Training and scoring need every labelled clip, so they ask no gate. */
#ifndef SONOFLOW_EXTENSIONS_GATE_H
#define SONOFLOW_EXTENSIONS_GATE_H

#include <sonoflow/abi.h>

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#define SONO_GATE "sonoflow.gate/1"

/* Functions that a node does not have are NULL. */
typedef struct sono_gate {
  /* Of a transform with no state. Comes before `forward`, with one clip's inputs and the weights, but no outputs.
   * Setting `keeps` to 0 drops the clip. A whole file is judged as one clip, and never passes in blocks. */
  sono_error (*keeps_clip)(const void* node, const sono_call* call, int32_t* keeps);

  /* Of a writer. Takes the place of `write` for a dropped clip, whose tensor has its usual shape and holds NaN.
   * Without it, a writer with SONO_FILE_PER_INPUT gets that record in `write`, so that the other clips keep their
   * places, and any other writer does not get it. */
  sono_error (*write_dropped)(void* node, const sono_record* record);
} sono_gate;
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
