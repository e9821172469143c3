/* The file that --output names, which is replaced in one step. */
#ifndef HAYRAKE_CLI_OUTPUT_H
#define HAYRAKE_CLI_OUTPUT_H

#include "proto/base/error.h"
#include "proto/base/string_list.h"

/* Refuses an --output that is one of `inputs` ("-" is standard input), or lies in a directory among them. */
bool output_check_apart(const char *path, const struct string_list *inputs, struct error *error);

/* Refuses `input`, whose events are about to be printed, if it is the file that standard output goes to. */
bool output_check_no_feedback(struct bytes input, struct error *error);

struct output_file;

/* NULL on failure. Until the commit, nothing shows in the directory and an existing file is untouched. */
struct output_file *output_file_new(const char *path, struct error *error);
/* Where to write the content. */
int output_file_fd(const struct output_file *file);
/* Refuses `input` if it is the file that a commit would replace. */
bool output_file_check_apart(const struct output_file *file, struct bytes input, struct error *error);
/* Puts the content in place, durably. Returns 0 or an errno value. */
int output_file_commit(struct output_file *file);
void output_file_free(struct output_file *file);

#endif
