#include <sonoflow/plugin.hpp>

#include "nodes/io/read_audio.hpp"
#include "nodes/io/write_csv.hpp"
#include "nodes/io/write_npy.hpp"
#include "nodes/io/write_png.hpp"

using namespace sonoflow::nodes;

SONOFLOW_PLUGIN(ReadAudio, WriteCsv, WriteNpy, WritePng)
