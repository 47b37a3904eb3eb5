#include <sonoflow/plugin.hpp>

#include "nodes/io/read_audio.hpp"
#include "nodes/io/read_npy.hpp"
#include "nodes/io/write_arff.hpp"
#include "nodes/io/write_audacity.hpp"
#include "nodes/io/write_csv.hpp"
#include "nodes/io/write_dcase.hpp"
#include "nodes/io/write_jsonl.hpp"
#include "nodes/io/write_npy.hpp"
#include "nodes/io/write_png.hpp"
#include "nodes/io/write_raven.hpp"
#include "nodes/io/write_wav.hpp"

using namespace sonoflow::nodes;

SONOFLOW_PLUGIN(ReadAudio, ReadNpy, WriteArff, WriteAudacity, WriteCsv, WriteDcase, WriteJsonl, WriteNpy, WritePng,
                WriteRaven, WriteWav)
