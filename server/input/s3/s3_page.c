/* Parses a page of a listing. Runs on the worker that holds the walk. */
#include "server/input/s3/s3_page.h"

#include "proto/base/digits.h"
#include "proto/time/civil.h"
#include "proto/time/time_text.h"
#include "server/input/s3/xml.h"

struct page_entry {
    size_t key_offset, key_size; /* in the page's keys, which may say only at its end how they are encoded */
    struct s3_version version;
};

struct page_reader {
    struct s3_page *page;
    struct page_entry entry;
    bool has_size;
    bool is_last, is_truncated; /* neither, until it has said which */
    bool is_malformed;
};

static void take_entry_part(struct page_reader *reader, const char *name, struct bytes text)
{
    struct s3_page *page = reader->page;
    struct page_entry *entry = &reader->entry;
    int64_t modified_ns;
    if (strcmp(name, "/Key") == 0) {
        entry->key_offset = page->keys.size;
        entry->key_size = text.size;
        buffer_add(&page->keys, text);
    } else if (strcmp(name, "/Size") == 0) {
        reader->has_size = digits_take(&text, 10, &entry->version.size) && text.size == 0 &&
                           entry->version.size <= INT64_MAX;
    } else if (strcmp(name, "/ETag") == 0) {
        s3_version_set_etag(&entry->version, text);
    } else if (strcmp(name, "/LastModified") == 0 && time_text_parse(text, &modified_ns) && modified_ns > 0) {
        entry->version.modified_s = modified_ns / SECOND_NS;
    } else if (name[0] == 0) {
        reader->is_malformed |= !reader->has_size || entry->key_size == 0;
        buffer_add(&page->entries, (struct bytes){(const uint8_t *)entry, sizeof *entry});
        *entry = (struct page_entry){0};
        reader->has_size = false;
    }
}

static void on_element(void *context, const char *path, struct bytes text)
{
    struct page_reader *reader = context;
    struct bytes name = bytes_of(path);
    if (!bytes_take_prefix(&name, "/ListBucketResult/"))
        return;
    if (bytes_take_prefix(&name, "Contents")) {
        take_entry_part(reader, (const char *)name.data, text);
    } else if (bytes_equal(name, bytes_of("IsTruncated"))) {
        reader->is_truncated = bytes_equal(text, bytes_of("true"));
        reader->is_last = bytes_equal(text, bytes_of("false"));
    } else if (bytes_equal(name, bytes_of("NextContinuationToken"))) {
        buffer_add(&reader->page->next_token, text);
    } else if (bytes_equal(name, bytes_of("EncodingType"))) {
        reader->page->is_encoded = bytes_equal(text, bytes_of("url"));
    } else if (bytes_equal(name, bytes_of("CommonPrefixes/Prefix"))) {
        reader->is_malformed = true; /* it stands for keys that are left out */
    }
}

bool s3_page_read(struct s3_page *page, struct bytes document, struct outcome *outcome)
{
    s3_page_fini(page);
    struct page_reader reader = {.page = page};
    bool is_whole = xml_read(document, on_element, &reader);
    if (page->entries.failed || page->keys.failed || page->next_token.failed)
        outcome_set_errno(outcome, ENOMEM);
    else if (!is_whole || reader.is_malformed || reader.is_last == reader.is_truncated)
        outcome_set(outcome, STATUS_UNREADABLE, "the store's answer is not a whole page of an S3 listing");
    else if (reader.is_truncated && page->next_token.size == 0)
        outcome_set(outcome, STATUS_UNREADABLE,
                    "the store says that more keys follow, but not how to ask for them");
    if (outcome->status != STATUS_OK) {
        s3_page_fini(page);
        return false;
    }
    page->count = page->entries.size / sizeof(struct page_entry);
    if (reader.is_last)
        buffer_truncate(&page->next_token, 0);
    return true;
}

void s3_page_fini(struct s3_page *page)
{
    buffer_fini(&page->entries);
    buffer_fini(&page->keys);
    buffer_fini(&page->next_token);
    *page = (struct s3_page){0};
}

bool s3_page_get(const struct s3_page *page, size_t index, struct buffer *key, struct s3_version *version)
{
    struct page_entry entry;
    memcpy(&entry, page->entries.data + index * sizeof entry, sizeof entry);
    *version = entry.version;
    struct bytes text = {page->keys.data + entry.key_offset, entry.key_size};
    if (page->is_encoded)
        return s3_add_decoded(key, text);
    buffer_add(key, text);
    return true;
}
