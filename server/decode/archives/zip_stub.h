/* Finds a zip that does not start its file: one after a stub, or the last part of a split one. One thread
 * uses a search at a time. */
#ifndef HAYRAKE_DECODE_ARCHIVES_ZIP_STUB_H
#define HAYRAKE_DECODE_ARCHIVES_ZIP_STUB_H

#include "server/decode/codecs/lookahead.h"
#include "server/decode/detect/formats.h"
#include "server/input/object.h"

/* Whether content that seems plain is worth a search. `claim` is of its name, or NULL. */
bool zip_stub_is_possible(struct bytes head, const struct format *claim);

/* False if a search would surely find nothing in this possible stub. `head` is the start of `object`, whose
 * end is read if need be. */
bool zip_stub_is_likely(const struct object *object, struct bytes head, const struct format *claim);

/* Zeroed before first use. */
struct zip_search {
    enum {
        SEARCH_AT_HEAD,
        SEARCH_AT_TAIL,
        SEARCH_IN_STREAM
    } place;
    bool is_program, has_early_header;
    size_t header_offset;
    const struct format *found; /* once it is over: zip, split zip or plain */
};

/* While the result is pending, the caller returns and tries again. After that, `input` is at its start, with
 * DETECT_HEAD_BYTES in view, or else at the first header of a zip that must be read as a stream. */
enum fill zip_stub_search(struct zip_search *search, struct lookahead *input);

#endif
