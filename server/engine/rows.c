/* Packs rows: a header, the counts, the three strings and padding. Runs on any worker. */
#include "server/engine/rows.h"

struct header {
    uint64_t size; /* of the whole packed row */
    uint32_t member_size;
    uint8_t status;
    bool is_member, has_counts;
};

static uint8_t *put(uint8_t *at, const void *data, size_t size)
{
    return data ? mempcpy(at, data, size) : at;
}

void rows_pack(struct buffer *packed, const struct row *row, size_t measure_count)
{
    size_t counts_size = (row->counts ? measure_count : 0) * sizeof(uint64_t);
    size_t format_size = strlen(row->format) + 1, detail_size = strlen(row->detail) + 1;
    size_t size = sizeof(struct header) + counts_size + format_size + detail_size + row->member.size;
    size += -size % sizeof(uint64_t);
    uint8_t *at = buffer_reserve(packed, size);
    if (!at)
        return;
    struct header header = {size, (uint32_t)row->member.size, (uint8_t)row->status, row->member.data != NULL,
                            row->counts != NULL};
    at = put(at, &header, sizeof header);
    at = put(at, row->counts, counts_size);
    at = put(at, row->format, format_size);
    at = put(at, row->detail, detail_size);
    (void)put(at, row->member.data, row->member.size);
    buffer_commit(packed, size);
}

bool rows_unpack(struct bytes *packed, size_t measure_count, struct row *row)
{
    if (packed->size == 0)
        return false;
    const struct header *header = (const void *)packed->data;
    row->status = header->status;
    const uint64_t *counts = (const void *)(header + 1);
    row->counts = header->has_counts ? counts : NULL;
    row->format = (const char *)(counts + (header->has_counts ? measure_count : 0));
    row->detail = row->format + strlen(row->format) + 1;
    const char *member = row->detail + strlen(row->detail) + 1;
    row->member = (struct bytes){header->is_member ? (const uint8_t *)member : NULL, header->member_size};
    *packed = bytes_after(*packed, header->size);
    return true;
}
