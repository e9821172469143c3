/* Turns listings into the entries of a walk. Runs on the worker that holds the walk. */
#include "server/input/remote_walk.h"

#include <stdlib.h>

/* Each may hold a page of keys. */
#define CONNECTIONS_PER_URL 4

struct queued_url {
    struct queued_url *next;
    struct buffer url;
    struct s3_listing *listing; /* NULL once it has ended, or if it could not begin */
    struct outcome outcome;     /* which is still to be told */
};

bool remote_walk_is_full(const struct remote_walk *walk, const struct walk_settings *settings)
{
    const struct fetcher *fetcher = settings->fetching ? settings->fetching->fetcher : NULL;
    return walk->count > (fetcher ? fetcher->connections / CONNECTIONS_PER_URL : 0);
}

static void begin_listing(struct queued_url *queued, const struct walk_settings *settings)
{
    struct fetching *fetching = settings->fetching;
    struct error error;
    if (!fetching || !fetching->fetcher)
        outcome_set(&queued->outcome, STATUS_UNSUPPORTED, "a bucket cannot be read here");
    else if (!fetcher_start(fetching->fetcher, &error))
        outcome_set(&queued->outcome, STATUS_UNREADABLE, "%s", error.text);
    else if (!stop_check(settings->stop, &queued->outcome))
        queued->listing = s3_listing_new(fetching->fetcher->client, buffer_text(&queued->url),
                                         &fetching->traffic, &queued->outcome);
}

bool remote_walk_add(struct remote_walk *walk, const struct walk_settings *settings, const char *path)
{
    struct queued_url *queued = calloc(1, sizeof *queued);
    if (!queued)
        return false;
    *(walk->count++ > 0 ? &walk->last->next : &walk->first) = queued;
    walk->last = queued;
    if (roots_resolve_url(settings->roots, path, &queued->url, &queued->outcome))
        begin_listing(queued, settings);
    return true;
}

static void drop_first(struct remote_walk *walk)
{
    struct queued_url *queued = walk->first;
    walk->first = queued->next;
    walk->count--;
    s3_listing_free(queued->listing);
    buffer_fini(&queued->url);
    free(queued);
}

void remote_walk_fini(struct remote_walk *walk)
{
    while (walk->count > 0)
        drop_first(walk);
}

static void take_object(const struct s3_object *object, const struct walk_settings *settings,
                        struct walk_entry *entry)
{
    entry->place = (struct place){(const char *)object->url.data, .fetching = settings->fetching,
                                  .version = object->version};
    entry->size = object->version.size;
    if (strlen(entry->place.path) != object->url.size)
        outcome_set(&entry->outcome, STATUS_UNSUPPORTED, "its key holds a NUL byte");
    else
        (void)roots_check_url(settings->roots, entry->place.path, &entry->outcome);
}

enum walk_step remote_walk_next(struct remote_walk *walk, const struct walk_settings *settings,
                                struct walk_entry *entry, struct bytes *name)
{
    struct queued_url *queued = walk->first;
    *name = (struct bytes){0};
    if (queued->listing) {
        struct s3_object object;
        enum s3_step step =
            stop_check(settings->stop, &queued->outcome)
                ? S3_ENDED
                : s3_listing_next(queued->listing, settings->waiter, &object, &queued->outcome);
        if (step == S3_FOUND) {
            take_object(&object, settings, entry);
            *name = object.name;
        }
        if (step != S3_ENDED)
            return step == S3_FOUND ? WALK_ENTRY : step == S3_AGAIN ? WALK_AGAIN : WALK_WAITING;
        s3_listing_free(queued->listing);
        queued->listing = NULL;
    }
    if (queued->outcome.status == STATUS_OK) {
        drop_first(walk);
        return WALK_AGAIN;
    }
    *entry = (struct walk_entry){
        .place.path = buffer_text(&queued->url), .outcome = queued->outcome, .hides_files = true};
    queued->outcome = (struct outcome){0};
    return WALK_ENTRY;
}
