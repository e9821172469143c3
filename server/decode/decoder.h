/* A compressed layer as a source: runs a codec over each stream in turn, and deals with what lies between and
 * after them. */
#ifndef HAYRAKE_DECODE_DECODER_H
#define HAYRAKE_DECODE_DECODER_H

#include "server/decode/codecs/codec.h"
#include "server/decode/codecs/decoder_quota.h"
#include "server/decode/codecs/lookahead.h"
#include "server/decode/resume_points.h"
#include "server/schedule/fan_out.h"

struct decoder;

/* Borrows everything. `helpers` may be NULL, and so may `points`, to which a codec with a resumer adds
 * whatever it decodes in order. NULL when out of memory. */
struct decoder *decoder_new(struct lookahead *input, const struct codec *codec,
                            struct file_memory *file_memory, struct helpers *helpers,
                            struct resume_points *points);
void decoder_free(struct decoder *decoder);

/* Before the first pull, if the codec has a resumer. The input is at the point's `stored_offset`. */
void decoder_resume(struct decoder *decoder, const struct resume_point *point, bool is_known_sound);

/* After the end, if all was sound: makes the points that it has collected usable, unless the format changed.
 */
void decoder_finish_points(const struct decoder *decoder, enum text_fault tail_fault);

/* Its pull needs an output buffer of CODEC_OUT_BYTES or more. */
struct source *decoder_source(struct decoder *decoder);

/* The format of the first stream. */
const char *decoder_name(const struct decoder *decoder);

#endif
