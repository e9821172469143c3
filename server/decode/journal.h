/* A systemd journal as a source of lines, as `journalctl --utc --all -o short-iso-precise` prints them. One
 * thread uses a journal at a time. */
#ifndef HAYRAKE_DECODE_JOURNAL_H
#define HAYRAKE_DECODE_JOURNAL_H

#include "proto/base/error.h"
#include "server/input/object.h"

struct journal;

bool journal_load(struct error *error);

/* `head` is the start of `object`, which is borrowed, and must be a whole local file. The
 * entries that `head` counts are read, and no later ones. An entry may take `memory_bytes` as text.
 * `marks_priorities` asks for the marks of journal_mark.h. NULL, with `outcome` set, on failure. */
struct journal *journal_new(const struct object *object, struct bytes head, uint64_t memory_bytes,
                            bool marks_priorities, struct outcome *outcome);
void journal_free(struct journal *journal);

/* It lends. */
struct source *journal_source(struct journal *journal);

/* Whether journald may still add to it. It writes through a mapping, so the file's times need not change. */
bool journal_is_live(const struct journal *journal);

#endif
