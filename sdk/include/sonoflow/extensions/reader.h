/* For a reader whose clips hold something other than audio, overlap or are not filled by repeating, and for one that
 * takes samples from memory. A step is what sono_layout counts: a sample of audio, or a row of an array. */
#ifndef SONOFLOW_EXTENSIONS_READER_H
#define SONOFLOW_EXTENSIONS_READER_H

#include <sonoflow/abi.h>

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C. */
#define SONO_READER_EXTENSION "sonoflow.reader/1"

/* What becomes of a file that is shorter than a clip. The host sees to all but the first. */
typedef enum sono_fill {
  SONO_FILL_REPEAT,
  SONO_FILL_ZEROS,
  SONO_FILL_NONE,      /* it stays short, so the "time" axis of every clip has any length */
  SONO_FILL_SHORT_LAST /* likewise, and the last clip of a longer file stays short too, rather than start earlier */
} sono_fill;

/* A file's clips. This arrives as a description of the audio that `plan` laid out, in clips that follow one another,
 * and the reader changes what differs. */
typedef struct sono_clips {
  double steps_per_second;
  int64_t hop; /* steps from one clip's start to the next one's; unused if a clip is the whole file */
  sono_fill fill;

  void* context;
  /* Says what one clip holds, and copies its argument. Unless a clip is a single step, its steps must lie along a
   * "time" axis whose size is the layout's `clip_length`. */
  void (*set_spec)(void* context, const sono_spec* spec);
} sono_clips;

/* Audio in memory, from a program or a pipe. */
typedef struct sono_memory {
  const float* samples; /* interleaved */
  sono_media media;
  double gain; /* 1, unless `probe_memory` finds that the samples must be multiplied by something else */
} sono_memory;

/* Functions that a reader does not have are NULL. */
typedef struct sono_reader {
  /* Follows each `plan`. `path` is NULL if there is no file: the audio is in memory, or the host is only checking the
   * graph. In that case `media` is made up, and the reader describes a typical file. */
  sono_error (*describe)(const void* node, const char* path, const sono_media* media, sono_clips* clips);

  /* These two stand in for `probe` and `read`, and should give what those give for a file of the same samples.
   * Warnings use `name` in place of a path. Only `read_memory` is needed. */
  sono_error (*probe_memory)(const void* node, const sono_host* host, const char* name, sono_memory* memory);
  sono_error (*read_memory)(const void* node, const sono_host* host, const char* name, const sono_memory* memory,
                            int64_t start, const sono_tensor* samples);
} sono_reader;
/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif
