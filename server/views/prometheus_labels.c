/* Spells the labels of Prometheus series. Runs on any thread. */
#include "server/views/prometheus_labels.h"

#include "proto/base/ascii.h"
#include "proto/base/text.h"

/* Names that start with two underscores are Prometheus's own. */
static void add_valid_name(struct buffer *name, struct bytes field)
{
    for (size_t i = 0; i < field.size; i++)
        buffer_add_byte(name, ascii_is_alnum(field.data[i]) ? field.data[i] : '_');
    if (name->size == 0 || ascii_is_digit(name->data[0]) ||
        bytes_start_with(buffer_bytes(name), bytes_of("__")))
        buffer_insert(name, 0, bytes_of("field_"));
}

static bool is_taken(const struct string_list *names, const struct buffer *name)
{
    static const char *const reserved[] = {"measure", "query", "le", "quantile"};
    const char *text = buffer_text(name);
    bool taken = name->size >= strlen("_hex") && strcmp(text + name->size - strlen("_hex"), "_hex") == 0;
    for (size_t i = 0; i < LENGTH_OF(reserved); i++)
        taken |= strcmp(text, reserved[i]) == 0;
    for (size_t i = 0; i < names->count; i++)
        taken |= strcmp(text, string_list_text(names, i)) == 0;
    return taken;
}

bool prometheus_name_keys(const struct schema *schema, struct string_list *names)
{
    struct buffer name = {0};
    bool good = true;
    for (size_t i = 0; good && i < schema->key_count; i++) {
        buffer_truncate(&name, 0);
        add_valid_name(&name, schema->keys[i]);
        while (!name.failed && is_taken(names, &name))
            buffer_add_byte(&name, '_');
        good = !name.failed && string_list_add(names, buffer_bytes(&name));
    }
    buffer_fini(&name);
    return good;
}

void prometheus_add_label(struct buffer *out, const char *name, struct bytes text)
{
    struct buffer safe = {0};
    text_add_escaped(&safe, text);
    buffer_printf(out, "%s=\"", name);
    for (size_t i = 0; i < safe.size; i++) {
        if (safe.data[i] == '"' || safe.data[i] == '\\')
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, safe.data[i]);
    }
    buffer_add_byte(out, '"');
    if (text.size == 0 || !bytes_equal(text, buffer_bytes(&safe))) {
        buffer_printf(out, ",%s_hex=\"0x", name);
        text_add_hex(out, text);
        buffer_add_byte(out, '"');
    }
    out->failed |= safe.failed;
    buffer_fini(&safe);
}

void prometheus_add_keys(struct buffer *out, const struct string_list *names, const struct bytes *keys)
{
    for (size_t i = 0; i < names->count; i++) {
        if (!keys[i].data)
            continue;
        buffer_add_byte(out, ',');
        prometheus_add_label(out, string_list_text(names, i), keys[i]);
    }
}
