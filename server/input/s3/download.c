/* Checks that the answer to a read holds the bytes that were asked for, and keeps them. Runs on a lane's
 * thread. */
#include "server/input/s3/s3_parts.h"

#include <stdlib.h>
#include <sys/param.h>

#include "proto/base/digits.h"

/* A server that ignores Range sends an object from its start for each range, so the work grows with the
 * square of the size. */
#define MAX_UNRANGED_BYTES (64 * MIB)

static void set_other_bytes(struct attempt *attempt)
{
    outcome_set(&attempt->fault, STATUS_UNREADABLE,
                "the store sent other bytes than it had listed; it may unpack or change objects on the way");
}

/* "bytes 0-99/1234" */
static bool take_stated_range(struct attempt *attempt, uint64_t size)
{
    struct bytes rest = http_call_header(&attempt->call, "Content-Range");
    uint64_t last, total;
    if (!bytes_take_prefix(&rest, "bytes ") || !digits_take(&rest, 10, &attempt->position) ||
        !bytes_take_prefix(&rest, "-") || !digits_take(&rest, 10, &last) || !bytes_take_prefix(&rest, "/") ||
        !digits_take(&rest, 10, &total))
        return false;
    attempt->end = last + 1;
    return rest.size == 0 && total == size && attempt->position <= last && last < size;
}

/* The ETag is compared here too, since a server may ignore If-Match. */
static void check_version(struct attempt *attempt, const struct s3_version *listed)
{
    struct s3_version sent;
    s3_version_set_etag(&sent, http_call_header(&attempt->call, "ETag"));
    if (!sent.etag[0])
        outcome_set(&attempt->fault, STATUS_UNSUPPORTED,
                    "the store sent no strong ETag with it, so it may not be the version that was listed");
    else if (strcmp(sent.etag, listed->etag) != 0)
        outcome_set(&attempt->fault, STATUS_CHANGED, S3_REPLACED);
}

void download_begin(struct s3_request *request)
{
    const struct s3_question *question = &request->question;
    struct attempt *attempt = &request->attempt;
    uint64_t size = question->version.size, wanted = question->range.from + request->content_size;
    attempt->has_content = true;
    attempt->end = size;
    check_version(attempt, &question->version);
    bool is_ranged = http_call_status(&attempt->call) == 206;
    if (is_ranged && (!take_stated_range(attempt, size) || attempt->position != wanted))
        set_other_bytes(attempt);
    curl_off_t length = -1;
    (void)libcurl.curl_easy_getinfo(attempt->call.handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    attempt->has_sure_length = length >= 0;
    if (length >= 0 && (uint64_t)length != attempt->end - attempt->position)
        set_other_bytes(attempt);
    if (!is_ranged && size > MAX_UNRANGED_BYTES)
        outcome_set(&attempt->fault, STATUS_UNSUPPORTED,
                    "the store ignores Range, so an object of over 64 MiB is not read; pipe it in");
    if (attempt->fault.status == STATUS_OK && !request->content &&
        !(request->content = malloc(byte_range_size(question->range))))
        outcome_set_errno(&attempt->fault, ENOMEM);
}

bool download_take(struct s3_request *request, struct bytes data)
{
    struct attempt *attempt = &request->attempt;
    struct byte_range range = request->question.range;
    if (data.size > attempt->end - attempt->position)
        set_other_bytes(attempt);
    if (attempt->fault.status != STATUS_OK)
        return false;
    uint64_t from = MAX(attempt->position, range.from + request->content_size),
             to = MIN(attempt->position + data.size, range.to);
    if (from < to)
        memcpy(request->content + (from - range.from), data.data + (from - attempt->position), to - from);
    attempt->position += data.size;
    return !attempt->has_sure_length || attempt->position < range.to || attempt->position == attempt->end;
}

/* A body that states no length may be an object that was unpacked, which only its end shows. */
void download_end(struct s3_request *request, bool is_whole)
{
    struct attempt *attempt = &request->attempt;
    struct byte_range range = request->question.range;
    if (is_whole && attempt->position != attempt->end)
        set_other_bytes(attempt);
    if (attempt->fault.status == STATUS_OK && (is_whole || attempt->has_sure_length) &&
        attempt->position > range.from + request->content_size)
        request->content_size = MIN(attempt->position, range.to) - range.from;
}
