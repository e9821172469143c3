/* A scan's entries in the store: under what keys they lie, and when they may be believed. For the worker that
 * holds the scan. */
#ifndef HAYRAKE_ENGINE_REMEMBERED_H
#define HAYRAKE_ENGINE_REMEMBERED_H

#include "server/input/identity.h"
#include "server/input/reader.h"
#include "server/store/store.h"

struct job;
struct scan;

/* A job's part of the keys. */
struct remembering {
    bool is_on;
    struct wide_hash query, time_rules;
    uint64_t store_problems; /* before the job */

    /* The digest of its files is a sum, since they are opened in any order. */
    _Atomic uint64_t files_high, files_low;
    atomic_bool has_unsettled_file;
};

/* A scan's part. */
struct remembered_file {
    bool is_on;
    bool only_grows; /* by --append-only, unless it cannot grow at all */
    bool is_settled; /* it has an identity that any change alters */
    struct object_identity unchanged;
    uint64_t generation; /* with --append-only: it changes when the file shows that it has not only grown */
};

/* Before the job's first scan. */
void remembered_begin_job(struct job *job);
/* After its last: gives the summary its digest, writes to the disk what is left, and warns of any problem
 * with that. */
void remembered_end_job(struct job *job);
/* Once the file is open. */
void remembered_begin_scan(struct scan *scan);
/* After that, or once it has failed to open: adds the file to the job's digest, if one is wanted. */
void remembered_digest_file(struct scan *scan);

/* Entries about all of an unchanged file. The two calls do nothing unless it `is_settled`. */
bool remembered_get(struct scan *scan, enum store_kind kind, struct buffer *value);
/* Only if the file is still untouched. */
void remembered_put(struct scan *scan, enum store_kind kind, struct bytes value);

/* The start of a file that is trusted only to grow. */
struct file_prefix {
    uint64_t size, digest;
};

/* Entries about such a start, for a scan with --append-only that has its profile, while no tally runs. This
 * finds one only if the file still starts so, shows no sign of another change than growth, and has an mtime
 * that gives the entry's times the same years. */
bool remembered_get_prefix(struct scan *scan, enum store_kind kind, uint64_t *size, struct buffer *value);
/* `prefix` was digested before it was counted, and nothing is kept unless the file still starts so. */
void remembered_put_prefix(struct scan *scan, enum store_kind kind, struct file_prefix prefix,
                           struct bytes value);

/* With --append-only (growth.c), the count of a plain file goes on from a checkpoint, which is an offset at
 * the start of an event and the aggregate of all before it. The whole events are counted first, and become
 * the next checkpoint. What may be half written is counted after that, for this answer alone. */
struct growth {
    bool is_followed;
    uint64_t resumed_at;      /* the scan's aggregate began with the counts of all before this */
    struct file_prefix whole; /* it ends where the last event that may be unfinished starts */
};

/* Whether the query and the file allow it. */
bool growth_may_follow(const struct scan *scan);
/* Sets the scan's `growth`, and puts the counts of any checkpoint in its aggregate, which is empty. */
void growth_begin(struct scan *scan, struct reader *reader);
/* Once the scan's aggregate holds the sound counts of `whole`, and nothing that follows can change them. */
void growth_save(struct scan *scan);

#endif
