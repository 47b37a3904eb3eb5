/* A node in plain C: scales each clip so that its largest sample has a given level. */
#include <math.h>
#include <sonoflow/abi.h>
#include <stdlib.h>
#include <string.h>

static const sono_parameter parameters[] = {{.name = "peak",
                                             .description = "The largest magnitude afterwards.",
                                             .unit = "",
                                             .words = "",
                                             .kind = SONO_REAL,
                                             .minimum = 0,
                                             .maximum = 1,
                                             .default_value = {.number = 1}}};

/* The node's only state is that one number. */
static sono_error create(const sono_value* values, void** node) {
  float* peak = malloc(sizeof(float));
  if (peak == NULL) return "out of memory";
  *peak = (float)values[0].number;
  *node = peak;
  return NULL;
}

static sono_error prepare(void* node, sono_setup* setup) {
  (void)node;
  if (strcmp(setup->inputs[0].quantity, "samples") != 0) return "needs audio samples";
  setup->add_output(setup->context, "", &setup->inputs[0]);
  return NULL;
}

static sono_error forward(const void* node, const sono_call* call) {
  const sono_tensor* in = &call->inputs[0];
  int64_t size = 1;
  for (int axis = 0; axis < in->rank; ++axis) size *= in->shape[axis];
  float largest = 1e-6F; /* silence stays silent */
  for (int64_t i = 0; i < size; ++i) largest = fabsf(in->data[i]) > largest ? fabsf(in->data[i]) : largest;
  const float gain = *(const float*)node / largest;
  for (int64_t i = 0; i < size; ++i) call->outputs[0].data[i] = gain * in->data[i];
  return NULL;
}

const sono_plugin* sonoflow_plugin(void) {
  static const sono_node_type type = {.name = "peak_normalize",
                                      .summary = "Scales each clip of samples to a given peak.",
                                      .role = SONO_TRANSFORM,
                                      .min_inputs = 1,
                                      .max_inputs = 1,
                                      .extensions = "",
                                      .parameters = parameters,
                                      .parameter_count = 1,
                                      .create = create,
                                      .destroy = free,
                                      .prepare = prepare,
                                      .forward = forward};
  static const sono_plugin plugin = {SONO_ABI_VERSION, &type, 1};
  return &plugin;
}
