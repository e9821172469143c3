/* The files of server/page/, which the Makefile builds into the program. */
#ifndef HAYRAKE_HTTP_PAGE_FILES_H
#define HAYRAKE_HTTP_PAGE_FILES_H

struct page_file {
    const char *name; /* NULL ends the table */
    const char *text;
};

extern const struct page_file page_files[];
extern const char page_files_tag[]; /* an ETag, which changes with any of them */

#endif
