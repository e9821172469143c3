/* The file of --queries: one standing query to a line, as NAME: WORDS. */
#ifndef HAYRAKE_FOLLOW_QUERIES_FILE_H
#define HAYRAKE_FOLLOW_QUERIES_FILE_H

#include "server/engine/engine.h"
#include "server/execute/plan.h"
#include "server/result/sinks/schema.h"

#define STANDING_MAX_QUERIES 256
#define STANDING_MAX_NAME_BYTES 128

/* Read-only once made. */
struct standing_query {
    struct standing_query *next;
    char name[STANDING_MAX_NAME_BYTES + 1]; /* safe as it is in a label, a log and a file's name */
    size_t line;
    struct query query;
    struct schema schema;
    struct plan *plan; /* NULL until it is compiled */
};

/* A zeroed one has no queries. */
struct queries_file {
    const char *path;
    struct standing_query *first;
    size_t count;
};

/* Borrows `path`. An error names the line. queries_file_fini() must follow either way. */
bool queries_file_read(struct queries_file *file, const char *path, const struct scan_limits *ceiling,
                       const struct roots *roots, struct error *error);
/* `engine` outlives the file. */
bool queries_file_compile(struct queries_file *file, struct engine *engine, struct error *error);
void queries_file_fini(struct queries_file *file);

/* Whether a path stands for all the files whose names match its last part. */
bool standing_path_is_glob(const char *path);

#endif
