/* Text in another encoding, as a source of UTF-8. One thread uses a transcoder at a time. */
#ifndef HAYRAKE_DECODE_TRANSCODER_H
#define HAYRAKE_DECODE_TRANSCODER_H

#include "proto/base/error.h"
#include "server/decode/lookahead.h"

struct transcoder;

/* Loads what UTF-16 needs, and the C library's list of encodings. */
bool transcoder_load(struct error *error);

/* After transcoder_load(): the directory from which the C library loads the other encodings at first use, so
 * that a confined process can keep the right to read it. The caller closes it. -1 if there is none. */
int transcoder_open_module_directory(void);

/* `encoding` is a name that iconv knows. With "UTF-16" or "UTF-32", a byte-order mark gives the order. A mark
 * is left out of the text. Borrows both. NULL, with `outcome` set, on failure. */
struct transcoder *transcoder_new(struct lookahead *input, const char *encoding, struct outcome *outcome);
void transcoder_free(struct transcoder *transcoder);

/* Its pull needs an output buffer of CODEC_OUT_BYTES or more. */
struct source *transcoder_source(struct transcoder *transcoder);

/* The encoding's name in lower case, for a row's format. */
const char *transcoder_name(const struct transcoder *transcoder);

/* Whether UTF-16 text has so far held a line of UTF-8. */
bool transcoder_met_utf8(const struct transcoder *transcoder);

#endif
