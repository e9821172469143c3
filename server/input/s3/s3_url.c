/* Parses, compares and encodes the names of objects. Runs on any thread. */
#include "server/input/s3/s3_url.h"

#include <strings.h>

#include "proto/base/ascii.h"
#include "proto/base/digits.h"

#define SCHEME "s3://"
#define MAX_BUCKET_BYTES 255
/* AWS allows a quarter of this. */
#define MAX_KEY_BYTES (4 * KIB)

bool s3_is_url(const char *path)
{
    return strncasecmp(path, SCHEME, strlen(SCHEME)) == 0;
}

/* It goes into a host's name or a path as it is. */
static bool is_bucket_name(struct bytes name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (!ascii_is_alnum(name.data[i]) && (i == 0 || !byte_is_one_of(name.data[i], ".-_")))
            return false;
    }
    return name.size > 0 && name.size <= MAX_BUCKET_BYTES;
}

bool s3_url_parse(const char *path, struct s3_url *url, struct outcome *outcome)
{
    struct bytes rest = bytes_of(path + strlen(SCHEME));
    url->bucket = bytes_first(rest, strcspn((const char *)rest.data, "/"));
    url->key = bytes_after(rest, url->bucket.size);
    (void)bytes_take_prefix(&url->key, "/");
    if (!is_bucket_name(url->bucket))
        outcome_set(
            outcome, STATUS_UNREADABLE,
            "write s3://BUCKET/PREFIX, with only letters, digits, dots, hyphens and underscores in BUCKET");
    else if (url->key.size > MAX_KEY_BYTES)
        outcome_set_errno(outcome, ENAMETOOLONG);
    else
        return true;
    return false;
}

/* A server on Windows takes a backslash for a slash. */
static bool may_climb_out(const char *rest)
{
    for (size_t depth = 0; *rest;) {
        struct bytes name = {(const uint8_t *)rest, strcspn(rest, "/\\")};
        rest += name.size;
        if (bytes_equal(name, bytes_of(".."))) {
            if (depth-- == 0)
                return true;
        } else {
            depth += name.size > 0 && !bytes_equal(name, bytes_of(".")) && *rest == '/';
        }
        rest += *rest != 0;
    }
    return false;
}

enum s3_relation s3_url_relate(const char *root, const char *path)
{
    struct s3_url top, url;
    struct outcome unused = {0};
    if (!s3_url_parse(root, &top, &unused) || !s3_url_parse(path, &url, &unused) ||
        !bytes_equal(top.bucket, url.bucket))
        return S3_OUTSIDE;
    bool is_directory = top.key.size == 0 || bytes_end_with(top.key, bytes_of("/"));
    if (!bytes_start_with(url.key, top.key))
        return is_directory && bytes_equal(url.key, bytes_first(top.key, top.key.size - 1)) ? S3_IS_DIRECTORY
                                                                                            : S3_OUTSIDE;
    const char *rest = (const char *)url.key.data + top.key.size;
    return (is_directory || *rest == 0 || *rest == '/') && !may_climb_out(rest) ? S3_INSIDE : S3_OUTSIDE;
}

void s3_add_encoded(struct buffer *out, struct bytes text, bool keeps_slashes)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (ascii_is_alnum(byte) || byte_is_one_of(byte, "-._~") || (byte == '/' && keeps_slashes))
            buffer_add_byte(out, byte);
        else
            buffer_printf(out, "%%%02X", byte);
    }
}

bool s3_add_decoded(struct buffer *out, struct bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte != '%') {
            buffer_add_byte(out, byte == '+' ? ' ' : byte);
            continue;
        }
        if (text.size - i < 3 || digit_value(text.data[i + 1]) == NOT_A_DIGIT ||
            digit_value(text.data[i + 2]) == NOT_A_DIGIT)
            return false;
        buffer_add_byte(out, digits_hex_byte(text.data + i + 1));
        i += 2;
    }
    return true;
}
