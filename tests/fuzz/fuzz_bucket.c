/* What a store or a source of credentials may send, and the keys that a request may name under a root. */
#include "server/input/s3/credentials.h"
#include "server/input/s3/s3_page.h"
#include "server/input/s3/xml.h"
#include "tests/fuzz/require.h"

#define ROOT "s3://bucket/logs/"

static bool is_fit_for_header(const char *text)
{
    return !strpbrk(text, "\r\n");
}

static void check_page(struct bytes input)
{
    struct s3_page page = {0};
    struct outcome outcome = {0};
    bool is_sound = s3_page_read(&page, input, &outcome);
    REQUIRE(is_sound == (outcome.status == STATUS_OK) && (is_sound || page.count == 0));
    for (size_t i = 0; i < page.count; i++) {
        struct buffer key = {0};
        struct s3_version version;
        REQUIRE(!s3_page_get(&page, i, &key, &version) || key.size > 0);
        REQUIRE(version.size <= INT64_MAX && is_fit_for_header(version.etag) && !strchr(version.etag, '"'));
        buffer_fini(&key);
    }
    s3_page_fini(&page);
}

static void check_credentials(struct bytes input)
{
    static struct credentials found;
    struct error error;
    if (credentials_read_json(&found, input, "a test", &error) ||
        credentials_read_xml(&found, input, "a test", &error))
        REQUIRE(found.access_key[0] && found.secret_key[0] && is_fit_for_header(found.access_key) &&
                is_fit_for_header(found.token));
    REQUIRE(is_fit_for_header(xml_error_code(input).text));
}

/* How deep a server that tidies paths would get at the least, counted from the root. */
static int least_depth(char *key)
{
    int depth = 0, least = 0;
    for (const char *name; (name = strsep(&key, "/"));) {
        depth += strcmp(name, "..") == 0 ? -1 : name[0] && strcmp(name, ".") != 0;
        least = depth < least ? depth : least;
    }
    return least;
}

static void check_key(struct bytes input)
{
    struct buffer encoded = {0}, decoded = {0}, url = {0};
    s3_add_encoded(&encoded, input, false);
    REQUIRE(s3_add_decoded(&decoded, buffer_bytes(&encoded)) && bytes_equal(buffer_bytes(&decoded), input));
    buffer_add_text(&url, ROOT);
    buffer_add(&url, input);
    if (s3_url_relate(ROOT, buffer_text(&url)) == S3_INSIDE)
        REQUIRE(least_depth((char *)url.data + strlen(ROOT)) == 0);
    buffer_fini(&encoded);
    buffer_fini(&decoded);
    buffer_fini(&url);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    REQUIRE(xml_load(&(struct error){0}));
    check_page(input);
    check_credentials(input);
    check_key(input);
    return 0;
}
