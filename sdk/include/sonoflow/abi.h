/* The boundary between sonoflow and its plugins, in C11. C++ authors use <sonoflow/plugin.hpp>.
 *
 * A plugin exports sonoflow_plugin(), may export sonoflow_extension(), and links nothing of the host's.
 * Unless a comment says otherwise:
 * - a pointer passed to a function stays the caller's, and is valid during that call only;
 * - a function that takes a const node may be called from many threads at once;
 * - no exception may cross the boundary. */
#ifndef SONOFLOW_ABI_H
#define SONOFLOW_ABI_H

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A version only appends to the structs that the host makes, so it loads plugins of earlier ones.
 * What a plugin offers beyond sono_node_type is an extension; see the end of this file. */
#define SONO_ABI_VERSION 3
#define SONO_MAX_AXES 6
/* The size of an axis that differs from clip to clip. A tensor has at most one such axis. */
#define SONO_ANY_LENGTH (-1)

/* NULL on success, else the cause. The text lasts until the thread's next call into the plugin. */
typedef const char* sono_error;

/* ---- Parameters ---- */

typedef enum sono_kind {
  SONO_BOOLEAN,
  SONO_INTEGER,
  SONO_REAL,
  SONO_TEXT,
  SONO_INTEGERS, /* a list */
  SONO_WORD      /* one of `words` */
} sono_kind;

typedef struct sono_value {
  const char* text; /* text or a word; NULL for the other kinds */
  double number;    /* also a boolean, as 0 or 1 */
  const int64_t* integers;
  size_t integer_count;
} sono_value;

typedef struct sono_parameter {
  const char* name;
  const char* description;
  const char* unit;  /* or "" */
  const char* words; /* separated by spaces, or ""; a number may have them too, such as "auto" */
  sono_kind kind;
  int32_t required;
  double minimum, maximum; /* inclusive */
  sono_value default_value;
} sono_parameter;

/* ---- Tensors ---- */

typedef struct sono_axis {
  const char* name;      /* such as "channel", "time", "frequency", "feature" or "class" */
  int64_t size;          /* or SONO_ANY_LENGTH */
  double step;           /* seconds or hertz between entries; 0 if uneven or without meaning */
  const double* centres; /* `size` positions of uneven entries, or NULL */
} sono_axis;

/* What one clip's tensor holds. The last axis varies fastest. */
typedef struct sono_spec {
  const sono_axis* axes;
  int32_t rank;
  const char* quantity; /* such as "samples", "power", "log" or "probability"; or "" */
  double sample_rate;   /* of the audio that it came from, in hertz */
} sono_spec;

/* The float32 tensors of `clips` clips, one after another. `shape` is that of one clip. */
typedef struct sono_tensor {
  float* data;
  int64_t clips;
  int32_t rank;
  int64_t shape[SONO_MAX_AXES];
} sono_tensor;

/* ---- Host services; the table lasts as long as the process, and any thread may use it ---- */

typedef struct sono_host {
  /* Calls body(context, i) for each i in [0, count), on any threads, and waits for them.
   * Results stay the same for any thread count if the pieces depend on the data alone. */
  void (*parallel_for)(int64_t count, void (*body)(void* context, int64_t index), void* context);
  /* Pooled, uninitialised, aligned to 64 bytes; NULL if memory has run out. */
  void* (*allocate)(size_t bytes);
  void (*release)(void* memory);
  /* Shows a line to the user; a repeated line is shown once. A reader's line that starts with the
   * file's path and ": " also goes into the run's failure list, as a warning. */
  void (*warn)(const char* message);
} sono_host;

/* ---- Preparing ---- */

typedef enum sono_weight_kind {
  SONO_LEARNED, /* by gradient; meaningless before training */
  SONO_TUNED,   /* by gradient, from a start that is usable as it is */
  SONO_STATE    /* no gradient: written by `fit`, or by a whole-batch `forward` in training */
} sono_weight_kind;

/* What a node does with the targets of its first input, besides reading them as one row for the clip. */
typedef enum sono_target_use {
  /* It takes NaN for a target that is not known. Other nodes are not trained on data that has any. */
  SONO_SKIPS_UNKNOWN = 1,
  /* If its first input has a "time" axis, it takes targets of [time, class], with a row for each step. A node that
   * changes targets gets such rows only if a loss after it asks for them. It must treat all their columns alike, since
   * the host appends the clip's targets to each row. */
  SONO_FRAME_TARGETS = 2,
  /* It moves or blends its input in training, and writes `output_targets` to match. */
  SONO_CHANGES_TARGETS = 4
} sono_target_use;

/* The node reads the first group of fields, writes the second, and calls the functions. */
typedef struct sono_setup {
  const sono_host* host;
  const sono_spec* inputs;
  int32_t input_count;
  int64_t class_count; /* 0 where no labels are known */

  int64_t macs;            /* multiply-adds for one clip; unused if a length is not known yet */
  int64_t statistic_count; /* how many sums `observe` gathers; 0 if the node is not fitted */

  void* context;
  /* Both copy their arguments. Outputs and weights are numbered in the order of these calls. */
  void (*add_output)(void* context, const char* port, const sono_spec* spec);
  void (*add_weight)(void* context, const char* name, const int64_t* shape, int32_t rank, sono_weight_kind kind);

  /* Finds a TOML file by its path, or by its name in one of the bundled graphs' folders. Its content
   * becomes part of the node's cache key. Here, texts last until `prepare` or `load` returns. */
  sono_error (*find_file)(void* context, const char* folder, const char* name, const char** path);
  /* In `load` only. Opens pretrained weights by their path or name, downloading them if the host
   * lists them. Their SHA-256 becomes part of the cache key and of a model. */
  sono_error (*open_weights)(void* context, const char* name, const char** sha256);
  /* One of those weights, as float32, or NULL data if there is none. Any thread may call it. The
   * values last until `load` returns. */
  sono_tensor (*find_tensor)(void* context, const char* name);

  /* Since version 2. */
  /* To read. A random node is prepared a second time, for training steps, with this set. It may then
   * declare other outputs, such as a crop, but the same weights. */
  int32_t training;
  /* To write, if the node is local along the inputs' SONO_ANY_LENGTH axis: output step t depends only
   * on input steps [t * hop - before, (t + 1) * hop + after), and in the same way for every t, apart
   * from the two ends. Long files can then pass in blocks. A hop of 0 promises nothing. */
  int64_t hop, before, after;
  /* Like `open_weights`, for a file that the node reads itself; also in `prepare`. */
  sono_error (*find_weights)(void* context, const char* name, const char** path);

  /* Since version 3. */
  /* To read, as [input][axis]. Entry i of an axis with a step stands for the stretch from origin + i * step to
   * origin + (i + 1) * step. Time counts from the start of the clip. */
  const double* const* input_origins;
  /* Gives an origin to each axis of the output that was added last. Without this call, an axis keeps the origin of
   * the first input's axis of the same name. */
  void (*set_origins)(void* context, const double* origins);
  /* To write: any of sono_target_use. */
  uint32_t target_use;
  /* To write, if the node carries something along the "time" axis from one stretch of a file to the next, as a
   * recursive filter does. It must then give one output step for each input step. See sono_call's `state`. */
  size_t state_bytes;
} sono_setup;

/* ---- Running ---- */

typedef struct sono_call {
  const sono_host* host;
  const sono_tensor* inputs; /* read only */
  int32_t input_count;
  const sono_tensor* outputs; /* `forward` fills every element; `backward` may read them */
  float* const* weights;
  /* What the first input's clips should give: a weight for each class, or numbers. They travel along the graph's
   * edges beside the tensors. `data` is NULL if there are none. A whole-batch node that is random gets a copy of its
   * own in training, and what it changes there goes on with its outputs. */
  sono_tensor targets;
  int32_t training;
  /* Usually 0. After training the host runs a few training batches forward with `training` off, and
   * counts them here from 1. A whole-batch node may then measure its state again, free of dropout. */
  int32_t calibration_batch;
  /* The seed of all randomness in this call: the same in `backward` as in `forward`, and another
   * for each seed, step, node and clip. */
  uint64_t random_key;

  /* `backward` only. A gradient that is not wanted has NULL data. */
  const sono_tensor* output_gradients; /* read only */
  const sono_tensor* input_gradients;  /* to overwrite */
  float* const* weight_gradients;      /* to add to */

  void* context;
  /* In `forward`, allocates memory that the host frees; in `backward`, returns that memory.
   * NULL if memory has run out. Call it at most once, from the calling thread. */
  void* (*keep)(void* context, size_t bytes);

  /* Since version 3. */
  /* With SONO_CHANGES_TARGETS, for `forward` to fill: the first output's targets. `data` is NULL if none are wanted. */
  sono_tensor output_targets;
  /* What the node's `bind` made of `weights`. NULL while the weights may still change, or if `backward` follows. */
  const void* bound;
  /* The `state_bytes` that the node asked for, aligned to 64. They are zero at the start of a file, and otherwise as
   * `forward` left them after the steps just before this call's. In training, each clip starts from zero. A call of
   * such a node may have any number of steps, even if the axis was prepared with a fixed size. */
  void* state;
} sono_call;

/* ---- Readers and writers ---- */

/* A file as it is stored. */
typedef struct sono_media {
  int64_t rate, channels, length;
} sono_media;

/* A file as a reader delivers it. Lengths are in samples at `rate`. */
typedef struct sono_layout {
  int64_t rate;
  int64_t channels; /* 0 for a single channel with no channel axis */
  int64_t length;
  int64_t clip_length; /* or SONO_ANY_LENGTH for the whole file */
} sono_layout;

typedef enum sono_closing {
  SONO_NOT_CLOSING,
  SONO_CLOSES_COMPLETE,  /* the writer got every clip of the file */
  SONO_CLOSES_INCOMPLETE /* some clips failed */
} sono_closing;

/* One clip's result, on its way out. */
typedef struct sono_record {
  const sono_host* host;
  const char* file;  /* as the user named it */
  double start, end; /* seconds */
  int64_t clip, clip_count;
  int32_t whole_file;   /* the reader does not cut files into clips */
  int32_t opens_output; /* nothing has been written to this output yet */
  const sono_spec* spec;
  sono_tensor tensor;
  const char* const* labels; /* of the "class" axis, or NULL */

  void* context;
  void (*write)(void* context, const void* bytes, size_t count);

  /* Since version 2, for a writer with SONO_STREAMS. */
  /* Of a block: where it starts on the axis of any length, and that axis's whole size. Else both 0. */
  int64_t first_step, step_count;
  /* After a file's last clip, the writer gets one record that has no tensor, and this set. */
  sono_closing closes_file;
  /* Call it when `opens_output` is set, before `write`, even with no bytes. The host keeps one copy,
   * and fails a file whose header differs. */
  void (*write_header)(void* context, const void* bytes, size_t count);
  /* With SONO_FILE_PER_INPUT: makes the next `write` go to this offset. */
  void (*seek)(void* context, int64_t offset);

  /* Since version 3. */
  const double* origins; /* of the axes of `spec`; see sono_setup */
} sono_record;

/* ---- Node types ---- */

typedef enum sono_role {
  SONO_READER,    /* probe, plan, read */
  SONO_TRANSFORM, /* prepare, forward */
  SONO_LOSS,      /* a transform that gives one number a clip, which training lowers */
  SONO_WRITER,    /* write */
  /* Other names for the first and the last. */
  SONO_SOURCE = SONO_READER,
  SONO_SINK = SONO_WRITER
} sono_role;

typedef enum sono_trait {
  /* Takes a minibatch in one call. Other nodes get one clip a call, with clips in parallel. */
  SONO_WHOLE_BATCH = 1,
  /* In training its output is random, so it is never cached or shared. */
  SONO_RANDOM = 2,
  /* A writer that writes one file for each input, rather than one for the run. */
  SONO_FILE_PER_INPUT = 4,
  /* It combines classifiers, and takes any subset of them, so a report can score each subset. */
  SONO_FUSION = 8,
  /* A writer whose bytes for one input file depend on no other. So its output can be resumed and merged.
   * `opens_output` is then set on each file's first record, and a long file may come in blocks. */
  SONO_STREAMS = 16,
  /* A loss that takes any number of labels for a clip: each class's target is 0 or 1 on its own. */
  SONO_SEVERAL_LABELS = 32,
  /* A writer with SONO_FILE_PER_INPUT that keeps nothing from one input to the next. See `write`. */
  SONO_PARALLEL = 64,
  /* A loss whose targets are numbers, not classes. */
  SONO_NUMBERS = 128,
  /* A loss that, given a second input, takes that in place of the targets. */
  SONO_COMPARES = 256
} sono_trait;

/* Functions that a node does not have are NULL. */
typedef struct sono_node_type {
  const char* name;
  const char* summary;
  sono_role role;
  uint32_t traits;
  int32_t min_inputs, max_inputs;
  const char* extensions; /* that a reader reads or a writer writes: lower case, spaces between */
  const sono_parameter* parameters;
  size_t parameter_count;

  /* `values` has one checked entry for each parameter. */
  sono_error (*create)(const sono_value* values, void** node);
  void (*destroy)(void* node);

  /* Called once, before the functions below it: checks inputs, declares outputs and weights. */
  sono_error (*prepare)(void* node, sono_setup* setup);
  /* Follows `prepare` if the node is going to run, for costly work such as reading weights. */
  sono_error (*load)(void* node, sono_setup* setup);
  /* The outputs' SONO_ANY_LENGTH axis, given the inputs'. Without it the two are equal. */
  sono_error (*output_length)(const void* node, int64_t input_length, int64_t* length);
  /* Gives the weights, which arrive as zeros, their starting values. Not called if there are none. */
  sono_error (*initialize)(const void* node, float* const* weights, uint64_t random_key);
  sono_error (*forward)(const void* node, const sono_call* call);
  sono_error (*backward)(const void* node, const sono_call* call);
  /* Follows each optimiser step. */
  sono_error (*constrain)(const void* node, float* const* weights);
  /* Adds one training clip to `sums`; `fit` then turns the totals into weights. */
  sono_error (*observe)(const void* node, const sono_call* call, double* sums);
  sono_error (*fit)(const void* node, const double* sums, float* const* weights);

  sono_error (*probe)(const void* node, const sono_host* host, const char* path, sono_media* media);
  sono_error (*plan)(const void* node, const sono_media* media, sono_layout* layout);
  /* Fills `samples` from `start` on. A file shorter than `samples` is repeated to fill it. */
  sono_error (*read)(const void* node, const sono_host* host, const char* path, const sono_media* media, int64_t start,
                     const sono_tensor* samples);

  /* Called by one thread at a time, in input order. With SONO_STREAMS or SONO_PARALLEL, each input
   * may get a node of its own, and those are created and called side by side. */
  sono_error (*write)(void* node, const sono_record* record);
} sono_node_type;

/* It and all that it points to last as long as the process. */
typedef struct sono_plugin {
  uint32_t abi_version; /* SONO_ABI_VERSION; this field never moves */
  const sono_node_type* node_types;
  size_t node_type_count;
} sono_plugin;

__attribute__((visibility("default"))) const sono_plugin* sonoflow_plugin(void);

/* ---- Extensions ---- */

/* Optional. Gives the table of functions that one of the plugin's node types has for `id`, or NULL. Tables last as
 * long as the process. Each header in <sonoflow/extensions/> defines one id and its table, and never changes them. */
__attribute__((visibility("default"))) const void* sonoflow_extension(const sono_node_type* type, const char* id);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif
