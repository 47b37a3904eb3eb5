/* A plugin from the future. It also shows that the ABI header is plain C11. */
#include <sonoflow/abi.h>

const sono_plugin* sonoflow_plugin(void) {
  static const sono_plugin plugin = {SONO_ABI_VERSION + 1, NULL, 0};
  return &plugin;
}
