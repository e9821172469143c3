/* Finds the layout of a log, and the end of what is whole in it. Runs on its follower's thread. */
#include "server/follow/log_range.h"

#include <errno.h>

#include "server/execute/profile.h"
#include "server/system/hash.h"

/* A document shows itself within this much. */
#define OPENING_BYTES KIB

bool log_range_takes_pieces(const struct range_request *request)
{
    return request->profile && request->profile->layout->traits.takes_pieces;
}

uint64_t log_range_layout_digest(const struct range_request *request)
{
    if (!request->profile)
        return 1;
    const struct layout_traits *traits = &request->profile->layout->traits;
    return hash_of(bytes_of(traits->name), (uint64_t)traits->takes_pieces << 1 | traits->has_continuations) |
           1;
}

static void make_profile(struct range_request *request, const struct log_text *text, uint64_t size,
                         bool is_growing)
{
    struct content content = {.path = bytes_of(text->path),
                              .modified_s = text->file.opened.st_mtim.tv_sec,
                              .is_growing = is_growing};
    profile_free(request->profile);
    request->profile = profile_new(plan_events(request->plan), request->query, &content,
                                   bytes_first(buffer_bytes(&text->head), size));
}

/* Lines such as "[" and "{" do not show yet whether they open a document. */
static bool may_open_document(struct bytes lines)
{
    (void)bytes_take_prefix(&lines, UTF8_MARK);
    while (lines.size > 0 && lines.data[lines.size - 1] <= ' ')
        lines.size--;
    return lines.size > 0 && byte_is_one_of(lines.data[0], "[{") &&
           byte_is_one_of(lines.data[lines.size - 1], "[{");
}

/* A half-written line has no say in the layout, unless it shows that the events are not lines. */
static void fit_to_layout(struct range_request *request, struct log_text *text)
{
    if (request->to < text->head.size)
        make_profile(request, text, text->size, true);
    if (!log_range_takes_pieces(request))
        make_profile(request, text, request->to, false);
    if (!request->profile)
        outcome_set_errno(&text->outcome, ENOMEM);
    if (request->ends_text || log_range_takes_pieces(request))
        request->to = text->size;
    else if (request->to < OPENING_BYTES &&
             may_open_document(bytes_first(buffer_bytes(&text->head), request->to)))
        request->to = 0;
}

struct range_request log_range_request(struct log_text *text, struct plan *plan, uint64_t known_end,
                                       bool is_finished)
{
    struct range_request request = {.query = text->reading->query,
                                    .plan = plan,
                                    .file = &text->file,
                                    .path = text->path,
                                    .is_plain = !text->is_decoded && !text->has_cr_lines,
                                    .hole_bytes = text->hole_bytes,
                                    .to = is_finished ? text->size
                                                      : log_text_end_of_lines(text, known_end, text->size),
                                    .ends_text = is_finished};
    if (plan_events(plan))
        fit_to_layout(&request, text);
    return request;
}
