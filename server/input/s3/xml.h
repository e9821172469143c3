/* The small XML documents with which S3 and STS answer. Safe on any thread. */
#ifndef HAYRAKE_INPUT_S3_XML_H
#define HAYRAKE_INPUT_S3_XML_H

#include "proto/base/error.h"

bool xml_load(struct error *error);

/* Called at the end of each element. `path` reads "/Error/Code", and a NUL follows `text`. */
typedef void xml_visit(void *context, const char *path, struct bytes text);

/* False unless it is one whole document, or when out of memory. */
bool xml_read(struct bytes document, xml_visit *visit, void *context);

/* The <Code> of an error, or "" if it has none that is a plain word. The rest may repeat the credentials. */
struct error_code {
    char text[64];
};
struct error_code xml_error_code(struct bytes document);

/* Copies the text of the element whose path ends so. False, with `text` empty, if there is none that fits. */
bool xml_find(struct bytes document, const char *path_end, char *text, size_t size);

#endif
