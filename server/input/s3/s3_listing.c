/* Goes through the pages of a listing, and checks that they hang together. Runs on the worker that holds the
 * walk. */
#include "server/input/s3/s3_listing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/base/hash.h"
#include "server/input/s3/s3_page.h"

/* A page can be empty where 1,000 keys were deleted from a bucket that keeps versions. */
#define MAX_EMPTY_PAGES 100000

struct s3_listing {
    struct s3_client *client;
    struct shared_traffic *traffic;
    struct buffer url;          /* as it was named, and with a slash at its end once it is listed */
    struct s3_request *request; /* or NULL */
    struct waiter *waiter;      /* that waits for it, or NULL */
    bool is_directory;
    struct outcome as_object;   /* why it is not taken for one */
    struct s3_version if_empty; /* of the empty object that it is, unless keys lie under it */
    bool may_be_empty_object;

    struct s3_page page;
    size_t next; /* in the page */
    uint64_t pages, empty_pages, keys;
    uint64_t marked_token;         /* the hash of an earlier page's, which shows a circle */
    struct buffer found, previous; /* the URLs of the last two keys */
    bool breaks_key_order, breaks_tree_order;
};

static struct s3_url url_of(const struct s3_listing *listing)
{
    struct s3_url url;
    (void)s3_url_parse(buffer_text(&listing->url), &url, &(struct outcome){0});
    return url;
}

static void drop_request(struct s3_listing *listing)
{
    if (listing->waiter)
        s3_request_forget(listing->request, listing->waiter);
    s3_request_release(listing->request, listing->traffic);
    listing->request = NULL;
    listing->waiter = NULL;
}

static bool ask(struct s3_listing *listing, struct outcome *outcome)
{
    if (listing->is_directory && !bytes_end_with(buffer_bytes(&listing->url), bytes_of("/")))
        buffer_add_byte(&listing->url, '/');
    if (!listing->url.failed)
        listing->request = s3_request_start(
            listing->client,
            &(struct s3_question){listing->is_directory ? S3_LIST : S3_DESCRIBE, url_of(listing),
                                  .token = buffer_bytes(&listing->page.next_token)},
            NULL);
    if (!listing->request)
        outcome_set_errno(outcome, ENOMEM);
    return listing->request != NULL;
}

struct s3_listing *s3_listing_new(struct s3_client *client, const char *url, struct shared_traffic *traffic,
                                  struct outcome *outcome)
{
    struct s3_url parts;
    if (!s3_url_parse(url, &parts, outcome))
        return NULL;
    struct s3_listing *listing = malloc(sizeof *listing);
    if (!listing) {
        outcome_set_errno(outcome, ENOMEM);
        return NULL;
    }
    *listing = (struct s3_listing){
        client, traffic, .is_directory = parts.key.size == 0 || bytes_end_with(parts.key, bytes_of("/"))};
    buffer_add_text(&listing->url, url);
    if (ask(listing, outcome))
        return listing;
    s3_listing_free(listing);
    return NULL;
}

void s3_listing_free(struct s3_listing *listing)
{
    if (!listing)
        return;
    drop_request(listing);
    s3_page_fini(&listing->page);
    buffer_fini(&listing->url);
    buffer_fini(&listing->found);
    buffer_fini(&listing->previous);
    free(listing);
}

/* To one who may not list the whole bucket, a key that does not exist is denied too. And HEAD does not say
 * why it is refused, as a listing does. An empty object may only mark a directory. */
static enum s3_step take_description(struct s3_listing *listing, const struct s3_answer *answer,
                                     struct s3_object *object, struct outcome *outcome)
{
    *object = (struct s3_object){buffer_bytes(&listing->url), .version = answer->version};
    listing->as_object = answer->outcome;
    listing->if_empty = answer->version;
    listing->may_be_empty_object = answer->outcome.status == STATUS_OK && answer->version.size == 0;
    listing->is_directory = answer->is_refusal || listing->may_be_empty_object;
    drop_request(listing);
    if (listing->is_directory)
        return ask(listing, outcome) ? S3_AGAIN : S3_ENDED;
    outcome_adopt(outcome, &listing->as_object);
    listing->keys++;
    return outcome->status == STATUS_OK ? S3_FOUND : S3_ENDED;
}

static bool goes_on_for_ever(struct s3_listing *listing)
{
    uint64_t token = hash_of(buffer_bytes(&listing->page.next_token), 0);
    listing->empty_pages = listing->page.count == 0 ? listing->empty_pages + 1 : 0;
    bool is_endless = token == listing->marked_token || listing->empty_pages > MAX_EMPTY_PAGES;
    if ((listing->pages & (listing->pages - 1)) == 0)
        listing->marked_token = token;
    return is_endless;
}

static enum s3_step take_page(struct s3_listing *listing, const struct s3_answer *answer,
                              struct outcome *outcome)
{
    struct outcome failure = answer->outcome;
    bool is_optional = listing->may_be_empty_object && listing->pages == 0 && answer->is_refusal;
    bool is_sound = failure.status == STATUS_OK && s3_page_read(&listing->page, answer->body, &failure);
    drop_request(listing);
    listing->next = 0;
    listing->pages++;
    if (is_optional || (is_sound && listing->page.next_token.size == 0))
        return S3_AGAIN;
    if (is_sound && goes_on_for_ever(listing))
        outcome_set(&failure, STATUS_UNREADABLE, "the store's pages never come to an end");
    if (failure.status == STATUS_OK && ask(listing, &failure))
        return S3_AGAIN;
    if (listing->pages > 1)
        outcome_set(outcome, failure.status, "the listing failed after %" PRIu64 " keys: %s", listing->keys,
                    failure.detail);
    outcome_adopt(outcome, &failure);
    return S3_ENDED;
}

/* As a walk of directories has them, in which a name's end comes before any byte. */
static bool is_in_tree_order(struct bytes before, struct bytes after)
{
    size_t same = 0;
    while (same < before.size && same < after.size && before.data[same] == after.data[same])
        same++;
    if (same == before.size || same == after.size)
        return same < after.size;
    return before.data[same] == '/' || (after.data[same] != '/' && before.data[same] < after.data[same]);
}

/* Keys that keep rising do not come twice. Some stores keep them in directories, and list them so. */
static bool keeps_order(struct s3_listing *listing)
{
    struct bytes before = buffer_bytes(&listing->previous), after = buffer_bytes(&listing->found);
    listing->breaks_key_order |= bytes_compare(before, after) >= 0;
    listing->breaks_tree_order |= !is_in_tree_order(before, after);
    return !listing->breaks_key_order || !listing->breaks_tree_order;
}

static enum s3_step take_key(struct s3_listing *listing, struct s3_object *object, struct outcome *outcome)
{
    struct buffer *found = &listing->found, spare = listing->previous;
    struct bytes directory = buffer_bytes(&listing->url);
    listing->previous = *found;
    *found = spare;
    buffer_truncate(found, 0);
    buffer_add(found, bytes_first(directory, directory.size - url_of(listing).key.size));
    bool is_sound = s3_page_get(&listing->page, listing->next++, found, &object->version);
    object->url = buffer_bytes(found);
    if (found->failed)
        outcome_set_errno(outcome, ENOMEM);
    else if (!is_sound || !bytes_start_with(object->url, directory))
        outcome_set(outcome, STATUS_UNREADABLE,
                    "the store listed a key that is malformed, or was not asked for");
    else if (!keeps_order(listing))
        outcome_set(outcome, STATUS_UNREADABLE,
                    "the store listed its keys out of order, so some may be missing or come twice");
    if (outcome->status != STATUS_OK)
        return S3_ENDED;
    listing->keys++;
    object->name = bytes_after(object->url, directory.size);
    bool marks_directory = object->version.size == 0 && bytes_end_with(object->url, bytes_of("/"));
    return marks_directory ? S3_AGAIN : S3_FOUND;
}

static void explain_no_keys(const struct s3_listing *listing, struct outcome *outcome)
{
    bool was_described = listing->as_object.status != STATUS_OK;
    if (was_described && listing->as_object.error_number != ENOENT)
        outcome_adopt(outcome, &listing->as_object);
    bool has_wildcard = bytes_contain_one_of(buffer_bytes(&listing->url), "*?[");
    outcome_set(outcome, STATUS_UNREADABLE, "no object %s%s",
                was_described ? "has this key, or lies in a directory of this name"
                              : "lies under this prefix",
                has_wildcard ? "; for wildcards, name the directory and use --include" : "");
}

static enum s3_step take_end(struct s3_listing *listing, struct s3_object *object, struct outcome *outcome)
{
    if (listing->keys > 0)
        return S3_ENDED;
    if (!listing->may_be_empty_object) {
        explain_no_keys(listing, outcome);
        return S3_ENDED;
    }
    listing->keys++;
    buffer_truncate(&listing->url, listing->url.size - 1);
    *object = (struct s3_object){buffer_bytes(&listing->url), .version = listing->if_empty};
    return S3_FOUND;
}

enum s3_step s3_listing_next(struct s3_listing *listing, struct waiter *waiter, struct s3_object *object,
                             struct outcome *outcome)
{
    if (listing->next < listing->page.count)
        return take_key(listing, object, outcome);
    if (!listing->request)
        return take_end(listing, object, outcome);
    listing->waiter = waiter;
    const struct s3_answer *answer = s3_request_answer(listing->request, waiter);
    if (!answer)
        return S3_WAITING;
    return listing->is_directory ? take_page(listing, answer, outcome)
                                 : take_description(listing, answer, object, outcome);
}
