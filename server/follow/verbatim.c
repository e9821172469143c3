/* Carries bookmarks over from the verbatim text. Runs on a follower's thread. */
#include "server/follow/verbatim.h"

#include "server/decode/journal_mark.h"

#define MARK_BYTES 2

bool verbatim_is_needed(const struct logs *logs, const struct log *log, const struct log_text *text)
{
    if (text->hole_bytes == 0 && !text->has_cr_lines && !text->has_marks)
        return false;
    return log->bookmark.offset > 0 ? log->bookmark.is_verbatim : logs->verbatim_count > 0;
}

/* Adds the marks of the entries that start before the place. */
static uint64_t with_marks(struct log_text *text, uint64_t offset)
{
    uint8_t previous = '\n';
    for (uint64_t at = 0; at < offset && at < text->size && text->outcome.status == STATUS_OK;) {
        struct bytes piece = log_text_read(text, at, text->size);
        for (size_t i = 0; i < piece.size && at < offset; previous = piece.data[i++], at++)
            offset += previous == '\n' && piece.data[i] == JOURNAL_PRIORITY_MARK ? MARK_BYTES : 0;
    }
    return offset;
}

bool verbatim_carry_over(struct logs *logs, struct log *log, struct log_text *text)
{
    uint64_t offset = log->bookmark.offset > text->hole_bytes ? log->bookmark.offset - text->hole_bytes : 0;
    if (text->has_marks)
        offset = with_marks(text, offset);
    /* The file has changed between the two readings. */
    if (offset > text->size)
        file_set_shrunk(&text->outcome);
    struct bookmark bookmark = bookmark_at(text, offset);
    if (text->outcome.status == STATUS_OK)
        logs_set_bookmark(logs, log, bookmark);
    return text->outcome.status == STATUS_OK;
}
