/* One page of a listing, as ListObjectsV2 gives it. Private to this folder. */
#ifndef HAYRAKE_INPUT_S3_S3_PAGE_H
#define HAYRAKE_INPUT_S3_S3_PAGE_H

#include "server/input/s3/s3_client.h"

/* A zeroed page is empty. */
struct s3_page {
    size_t count;
    struct buffer next_token; /* empty on the last page */

    /* Private. */
    struct buffer entries, keys;
    bool is_encoded;
};

/* Replaces the page. False, with `outcome` set and the page empty, unless all of it is sound. */
bool s3_page_read(struct s3_page *page, struct bytes document, struct outcome *outcome);
void s3_page_fini(struct s3_page *page);

/* Adds an entry's key to `key`. False if that is malformed. */
bool s3_page_get(const struct s3_page *page, size_t index, struct buffer *key, struct s3_version *version);

#endif
