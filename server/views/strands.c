/* Finds the largest keys of a table with periods. Runs on the thread that holds the table. */
#include "server/views/strands.h"

#include "server/views/terminal_cells.h"

#include <search.h>
#include <stdlib.h>

struct strand {
    struct bytes identity; /* follows the structure */
    double weight;         /* the sum of its measure */
    size_t place;          /* among those that are drawn, or STRAND_NONE */
};

static int compare_strands(const void *a, const void *b)
{
    return bytes_compare(((const struct strand *)a)->identity, ((const struct strand *)b)->identity);
}

/* Each key is its size, or SIZE_MAX for null, and then its bytes. */
static void write_identity(struct strands *strands, const struct table_row *row)
{
    buffer_truncate(&strands->identity, 0);
    for (size_t i = 1; i < strands->table->schema->key_count; i++) {
        size_t size = row->keys[i].data ? row->keys[i].size : SIZE_MAX;
        buffer_add(&strands->identity, (struct bytes){(const uint8_t *)&size, sizeof size});
        buffer_add(&strands->identity, row->keys[i]);
    }
}

static void add_keys(struct buffer *label, struct bytes identity)
{
    for (size_t size; identity.size > 0; identity = bytes_after(identity, size == SIZE_MAX ? 0 : size)) {
        memcpy(&size, identity.data, sizeof size);
        identity = bytes_after(identity, sizeof size);
        cells_add_key(label, size == SIZE_MAX ? (struct bytes){0} : bytes_first(identity, size));
        if (identity.size > (size == SIZE_MAX ? 0 : size))
            buffer_add_text(label, ", ");
    }
}

/* NULL when out of memory. */
static struct strand *strand_of(struct strands *strands, const struct table_row *row)
{
    write_identity(strands, row);
    struct strand wanted = {buffer_bytes(&strands->identity), 0, STRAND_NONE};
    struct strand **found = tfind(&wanted, &strands->tree, compare_strands);
    if (found || strands->identity.failed)
        return strands->identity.failed ? NULL : *found;
    struct strand *strand = malloc(sizeof *strand + wanted.identity.size);
    if (!strand)
        return NULL;
    *strand = wanted;
    strand->identity.data = memcpy(strand + 1, buffer_text(&strands->identity), wanted.identity.size);
    if (tsearch(strand, &strands->tree, compare_strands))
        return strand;
    free(strand);
    return NULL;
}

static void on_strand(const void *node, VISIT visit, void *context)
{
    struct strands *strands = context;
    struct strand *strand = *(struct strand *const *)node;
    if (visit != postorder && visit != leaf)
        return;
    size_t at = strands->count;
    for (; at > 0 && strands->heaviest[at - 1]->weight < strand->weight; at--)
        strands->heaviest[at] = strands->heaviest[at - 1];
    strands->heaviest[at] = strand;
    strands->count += strands->count < strands->most;
    strands->found_count++;
}

static bool rank(struct strands *strands, size_t measure)
{
    struct table_cursor cursor;
    table_cursor_init(&cursor, strands->table, false);
    for (const struct table_row *row; (row = table_next(&cursor));) {
        struct strand *strand = strand_of(strands, row);
        if (!strand)
            return false;
        strand->weight += value_to_double(values_get(row->values, strands->table->schema, measure));
    }
    twalk_r(strands->tree, on_strand, strands);
    for (size_t i = 0; i < strands->count; i++)
        strands->heaviest[i]->place = i;
    return true;
}

bool strands_init(struct strands *strands, struct table *table, size_t measure, size_t most)
{
    const struct schema *schema = table->schema;
    *strands = (struct strands){.table = table, .most = most};
    if (schema->key_count > 1 && table->groups && (!schema->top || schema->top > most))
        strands->table = strands->cut = table_new_cut(table, most);
    return strands->table && rank(strands, measure);
}

void strands_fini(struct strands *strands)
{
    table_free(strands->cut);
    tdestroy(strands->tree, free);
    buffer_fini(&strands->identity);
}

void strands_add_label(const struct strands *strands, size_t place, struct buffer *out)
{
    if (place < strands->count)
        add_keys(out, strands->heaviest[place]->identity);
    else
        buffer_add_text(out, "(other)");
}

bool strands_visit(struct strands *strands, strand_visit *visit, void *context)
{
    const struct table *table = strands->table, *other = table->other_by_period;
    struct table_cursor cursor;
    table_cursor_init(&cursor, table, false);
    for (const struct table_row *row; (row = table_next(&cursor));) {
        const struct strand *strand = strand_of(strands, row);
        if (!strand)
            return false;
        visit(context, strand->place, row);
    }
    if (other)
        table_cursor_init(&cursor, other, false);
    for (const struct table_row *row; other && (row = table_next(&cursor));)
        visit(context, strands->count, row);
    return !table->has_lost_values && !(other && other->has_lost_values);
}
