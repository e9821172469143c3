/* Reads XML with Expat. Runs on any thread. */
#include "server/input/s3/xml.h"

#include <expat.h>
#include <limits.h>

#include "proto/base/ascii.h"
#include "proto/base/buffer.h"
#include "server/system/library.h"

#define EXPAT_FUNCTIONS(X)                                                                                   \
    X(XML_ParserCreate)                                                                                      \
    X(XML_ParserFree)                                                                                        \
    X(XML_SetUserData) X(XML_SetElementHandler) X(XML_SetCharacterDataHandler) X(XML_StopParser) X(XML_Parse)
LIBRARY_DEFINE(expat, "libexpat.so.1", EXPAT_FUNCTIONS);

#define MAX_PATH_BYTES KIB
#define MAX_TEXT_BYTES (64 * KIB)

struct xml_reader {
    XML_Parser parser;
    struct buffer path, text;
    xml_visit *visit;
    void *context;
};

bool xml_load(struct error *error)
{
    return library_load(&expat_library, error);
}

static bool has_failed(const struct xml_reader *reader)
{
    bool failed = reader->path.failed || reader->text.failed;
    if (failed)
        (void)expat.XML_StopParser(reader->parser, XML_FALSE);
    return failed;
}

static void on_start(void *context, const char *name, const char **attributes)
{
    (void)attributes;
    struct xml_reader *reader = context;
    buffer_add_byte(&reader->path, '/');
    buffer_add_text(&reader->path, name);
    if (!has_failed(reader))
        buffer_truncate(&reader->text, 0);
}

static void on_text(void *context, const char *text, int size)
{
    struct xml_reader *reader = context;
    buffer_add(&reader->text, (struct bytes){(const uint8_t *)text, (size_t)size});
    (void)has_failed(reader);
}

static void on_end(void *context, const char *name)
{
    struct xml_reader *reader = context;
    if (has_failed(reader))
        return;
    reader->visit(reader->context, buffer_text(&reader->path), buffer_text_bytes(&reader->text));
    buffer_truncate(&reader->path, reader->path.size - strlen(name) - 1);
    buffer_truncate(&reader->text, 0);
}

bool xml_read(struct bytes document, xml_visit *visit, void *context)
{
    struct xml_reader reader = {
        expat.XML_ParserCreate(NULL), {.limit = MAX_PATH_BYTES}, {.limit = MAX_TEXT_BYTES}, visit, context};
    if (!reader.parser)
        return false;
    expat.XML_SetUserData(reader.parser, &reader);
    expat.XML_SetElementHandler(reader.parser, on_start, on_end);
    expat.XML_SetCharacterDataHandler(reader.parser, on_text);
    bool is_whole = document.size > 0 && document.size <= INT_MAX &&
                    expat.XML_Parse(reader.parser, (const char *)document.data, (int)document.size,
                                    XML_TRUE) == XML_STATUS_OK;
    expat.XML_ParserFree(reader.parser);
    buffer_fini(&reader.path);
    buffer_fini(&reader.text);
    return is_whole;
}

struct wanted_element {
    const char *path_end;
    char *text;
    size_t size;
};

static void take_if_wanted(void *context, const char *path, struct bytes text)
{
    const struct wanted_element *wanted = context;
    if (bytes_end_with(bytes_of(path), bytes_of(wanted->path_end)) && text.size < wanted->size)
        memcpy(wanted->text, text.data, text.size + 1);
}

bool xml_find(struct bytes document, const char *path_end, char *text, size_t size)
{
    text[0] = 0;
    if (!xml_read(document, take_if_wanted, &(struct wanted_element){path_end, text, size}))
        text[0] = 0;
    return text[0];
}

struct error_code xml_error_code(struct bytes document)
{
    struct error_code code;
    (void)xml_find(document, "/Error/Code", code.text, sizeof code.text);
    for (const char *at = code.text; *at; at++) {
        if (!ascii_is_alnum((uint8_t)*at) && *at != '.')
            return (struct error_code){""};
    }
    return code;
}
