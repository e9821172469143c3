/* Text in another encoding, as a source of UTF-8. One thread uses a transcoder at a time. */
#ifndef HAYRAKE_DECODE_TRANSCODER_H
#define HAYRAKE_DECODE_TRANSCODER_H

#include <iconv.h>

#include "proto/base/error.h"
#include "server/decode/codecs/lookahead.h"

/* A pull needs an output buffer of CODEC_OUT_BYTES or more. */
struct transcoder {
    struct source source; /* first, so that a pull finds the transcoder */
    char name[48];        /* of the encoding, in lower case, for a row's format */
    bool has_met_utf8;    /* UTF-16 text has so far held a line of UTF-8 */

    /* Private. */
    struct lookahead *input;
    iconv_t converter;
    bool is_utf16, has_begun, has_ended;
};

/* Loads what UTF-16 needs, and the C library's list of encodings. */
bool transcoder_load(struct error *error);

/* After transcoder_load(): the directory from which the C library loads the other encodings at first use, so
 * that a confined process can keep the right to read it. The caller closes it. -1 if there is none. */
int transcoder_open_module_directory(void);

/* `encoding` is a name that iconv knows. With "UTF-16" or "UTF-32", a byte-order mark gives the order. A mark
 * is left out of the text. Borrows both. NULL, with `outcome` set, on failure. */
struct transcoder *transcoder_new(struct lookahead *input, const char *encoding, struct outcome *outcome);
void transcoder_free(struct transcoder *transcoder);

#endif
