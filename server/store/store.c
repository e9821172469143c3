/* Puts the cache in front of the database, and gathers writes into few transactions. Runs on any worker. */
#include "server/store/store.h"

#include <stdlib.h>
#include <unistd.h>

#include "server/store/cache.h"
#include "server/store/database.h"
#include "server/store/state_directory.h"
#include "server/system/clock.h"

/* Writes are flushed when they reach this, or an eighth of --state-size. */
#define FLUSH_BYTES MIB
#define MAX_DISK_VALUE_BYTES (64 * MIB)
#define VALUE_PART_OF_DISK 4
/* After a failure the disk is left alone for this long, so that each file does not wait for a lock in its
 * turn. */
#define REST_NS (3 * NS_PER_SECOND)

struct store {
    struct store_settings settings;
    struct cache *cache;
    atomic_bool is_open; /* `seed` is final */
    uint64_t seed;
    _Atomic uint64_t problems;

    pthread_mutex_t lock; /* for the rest; held while the disk is used */
    struct database *database;
    struct database_writes writes;
    struct reservation write_memory;
    uint64_t rests_until_ns;
    struct error problem;
};

struct store *store_new(const struct store_settings *settings)
{
    struct store *store = malloc(sizeof *store);
    if (!store)
        return NULL;
    *store = (struct store){
        .settings = *settings, .cache = cache_new(settings->memory_bytes), .lock = PTHREAD_MUTEX_INITIALIZER};
    STAILQ_INIT(&store->writes);
    if (store->cache)
        return store;
    free(store);
    return NULL;
}

void store_free(struct store *store)
{
    if (!store)
        return;
    store_flush(store);
    database_close(store->database);
    cache_free(store->cache);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

/* With the lock held, as for all the static functions here. */
static void open_database(struct store *store, uint64_t *seed)
{
    struct state_directory directory;
    if (state_directory_open(&directory, store->settings.directory, &store->problem)) {
        store->database = database_open(directory.path, store->settings.disk_bytes, seed, &store->problem);
        close(directory.descriptor);
    }
    store->problems += store->problem.text[0] != 0;
}

static void open_store(struct store *store)
{
    uint64_t seed;
    arc4random_buf(&seed, sizeof seed);
    if (store->settings.directory)
        open_database(store, &seed);
    store->seed = hash_of(bytes_of(source_digest), seed);
    store->is_open = true;
}

static bool may_use_disk(const struct store *store)
{
    return store->database && clock_now_ns() >= store->rests_until_ns;
}

static void note_problem(struct store *store)
{
    store->problems++;
    store->rests_until_ns = clock_now_ns() + REST_NS;
}

static void flush(struct store *store)
{
    if (!STAILQ_EMPTY(&store->writes) && may_use_disk(store) &&
        !database_write(store->database, &store->writes, &store->problem))
        note_problem(store);
    for (struct database_write *write = STAILQ_FIRST(&store->writes), *next; write; write = next) {
        next = STAILQ_NEXT(write, link);
        free(write);
    }
    STAILQ_INIT(&store->writes);
    reservation_release(&store->write_memory);
}

static void add_write(struct store *store, struct wide_hash key, bool is_touch, struct bytes value)
{
    size_t size = sizeof(struct database_write) + value.size;
    if (!may_use_disk(store) || !reservation_add(&store->write_memory, size))
        return;
    struct database_write *write = malloc(size);
    if (!write)
        return;
    *write = (struct database_write){.key = key, .is_touch = is_touch, .size = value.size};
    if (value.size > 0)
        memcpy(write->value, value.data, value.size);
    STAILQ_INSERT_TAIL(&store->writes, write, link);
    if (store->write_memory.bytes >= FLUSH_BYTES ||
        store->write_memory.bytes >= store->settings.disk_bytes / 8)
        flush(store);
}

static bool read_from_disk(struct store *store, struct wide_hash key, struct buffer *value)
{
    enum database_found found =
        may_use_disk(store) ? database_read(store->database, key, value, &store->problem) : DATABASE_ABSENT;
    if (found == DATABASE_FAILED)
        note_problem(store);
    if (found == DATABASE_FOUND_AGING)
        add_write(store, key, true, (struct bytes){0});
    return found >= DATABASE_FOUND && !value->failed;
}

struct wide_hash store_key(struct store *store, enum store_kind kind, struct bytes name)
{
    if (!store->is_open) {
        pthread_mutex_lock(&store->lock);
        if (!store->is_open)
            open_store(store);
        pthread_mutex_unlock(&store->lock);
    }
    return wide_hash_of(name, store->seed + kind);
}

static size_t disk_value_limit(const struct store *store)
{
    uint64_t part = store->settings.directory ? store->settings.disk_bytes / VALUE_PART_OF_DISK : 0;
    return part < MAX_DISK_VALUE_BYTES ? part : MAX_DISK_VALUE_BYTES;
}

size_t store_value_limit(const struct store *store)
{
    size_t in_memory = cache_entry_limit(store->cache), on_disk = disk_value_limit(store);
    return in_memory > on_disk ? in_memory : on_disk;
}

bool store_get(struct store *store, struct wide_hash key, struct buffer *value)
{
    if (cache_find(store->cache, key, value))
        return true;
    if (!store->settings.directory)
        return false;
    pthread_mutex_lock(&store->lock);
    bool is_found = read_from_disk(store, key, value);
    pthread_mutex_unlock(&store->lock);
    if (is_found)
        cache_store(store->cache, key, buffer_bytes(value));
    else
        buffer_fini(value);
    return is_found;
}

void store_put(struct store *store, struct wide_hash key, struct bytes value)
{
    cache_store(store->cache, key, value);
    if (!store->settings.directory || value.size > disk_value_limit(store))
        return;
    pthread_mutex_lock(&store->lock);
    add_write(store, key, false, value);
    pthread_mutex_unlock(&store->lock);
}

void store_flush(struct store *store)
{
    if (!store->settings.directory)
        return;
    pthread_mutex_lock(&store->lock);
    flush(store);
    pthread_mutex_unlock(&store->lock);
}

struct store_stats store_read_stats(struct store *store)
{
    struct cache_stats cache = cache_read_stats(store->cache);
    return (struct store_stats){cache.entries, cache.bytes, store->problems};
}

bool store_has_problem(struct store *store, uint64_t problems, struct error *error)
{
    if (store->problems == 0)
        return false;
    pthread_mutex_lock(&store->lock);
    bool has_problem = store->problems > problems || !may_use_disk(store);
    *error = store->problem;
    pthread_mutex_unlock(&store->lock);
    return has_problem;
}
