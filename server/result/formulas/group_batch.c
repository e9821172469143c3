/* Fills the leaves of a tree from groups. Runs on the thread that holds the batch. */
#include "server/result/formulas/group_batch.h"

#include <stdlib.h>

#include "proto/time/time_text.h"
#include "server/result/groups/text_cells.h"

/* A group has no layout, and no place in a file. Nothing writes to these. */
static struct layout_profile no_layout;
static struct event_batch no_events;

struct group_batch *group_batch_new(const struct formulas *formulas, const struct query *query,
                                    const struct group_shape *shape)
{
    struct group_batch *batch = calloc(1, sizeof *batch + shape->cell_bytes);
    if (!batch)
        return NULL;
    batch->formulas = formulas;
    batch->shape = shape;
    batch->batch = (struct batch){.query = query, .stop = &batch->stop};
    if (!batch_init(&batch->batch, &formulas->tree) ||
        !reservation_resize(&batch->memory, batch_size_bytes(&batch->batch))) {
        group_batch_free(batch);
        return NULL;
    }
    batch_begin_content(&batch->batch, &no_layout, (struct bytes){0});
    return batch;
}

void group_batch_free(struct group_batch *batch)
{
    if (!batch)
        return;
    batch_pause(&batch->batch);
    batch_fini(&batch->batch);
    buffer_fini(&batch->text);
    reservation_release(&batch->memory);
    free(batch);
}

/* The result is not complete once a regex has met its limit, and each further one could take as long. */
void group_batch_load(struct group_batch *batch)
{
    batch->batch.has_given_up |= batch->batch.outcome.status != STATUS_OK;
    batch_load(&batch->batch, &no_events, 0, batch->count);
}

void group_batch_keep(struct group_batch *batch)
{
    const struct formulas *formulas = batch->formulas;
    for (size_t i = 0; i < formulas->root_count; i++) {
        if (formulas->roots[i].role == ROLE_HAVING)
            (void)narrow(formulas->roots[i].node, &batch->batch, FLAG_HOLDS);
    }
}

/* ---- Leaves ---- */

static void fill_number(const struct node *node, struct batch *batch, const struct selection *selection,
                        struct column *column)
{
    const struct group_batch *of = (struct group_batch *)batch;
    const struct shaped_measure *measure = &of->shape->measures[node->layout_place];
    FOR_EACH_EVENT (event, selection)
        column->flags[event] = group_number(of->groups[event], measure, &column->numbers[event]);
}

/* State from outside may hold any number where a time should be. */
static void fill_time(const struct node *node, struct batch *batch, const struct selection *selection,
                      struct column *column)
{
    const struct group_batch *of = (struct group_batch *)batch;
    FOR_EACH_EVENT (event, selection) {
        struct number seconds;
        column->flags[event] =
            group_number(of->groups[event], &of->shape->measures[node->layout_place], &seconds);
        column->times_ns[event] = column->flags[event] ? key_clamp_time(seconds.billionths) : 0;
    }
}

static void fill_list(const struct node *node, struct batch *batch, const struct selection *selection,
                      struct column *column)
{
    struct group_batch *of = (struct group_batch *)batch;
    FOR_EACH_EVENT (event, selection) {
        const struct bytes *texts;
        size_t count = group_texts(of->groups[event], &of->shape->measures[node->layout_place], &texts);
        buffer_truncate(&of->text, 0);
        buffer_add_byte(&of->text, '[');
        for (size_t i = 0; i < count; i++) {
            buffer_add_text(&of->text, i ? ", " : "");
            text_add_json(&of->text, texts[i]);
        }
        buffer_add_byte(&of->text, ']');
        column->texts[event] = text_arena_copy(&batch->arena, buffer_text_bytes(&of->text));
        column->flags[event] = count == LEAST_TEXTS_MAX ? FLAG_UNSURE : 0;
    }
}

static void note_cut_lists(const struct node *node, struct batch *batch, const struct selection *selection)
{
    FOR_EACH_EVENT (event, selection)
        note_value(node, batch, event, NOTE_CUT_LIST);
}

static void put_text(const struct node *node, struct column *column, size_t event, struct bytes text)
{
    enum column_type type = node_type(node);
    if (type == TYPE_NUMBER)
        column->flags[event] = text.size > 0 && number_parse(text, false, &column->numbers[event]);
    else if (type == TYPE_TIME)
        column->flags[event] = text.size > 0 && time_text_parse(text, &column->times_ns[event]);
    else
        column->texts[event] = text;
}

static void fill_kept(const struct node *node, struct batch *batch, const struct selection *selection,
                      struct column *column)
{
    const struct group_batch *of = (struct group_batch *)batch;
    FOR_EACH_EVENT (event, selection) {
        const struct bytes *text;
        bool has_text = group_texts(of->groups[event], &of->shape->measures[node->layout_place], &text) > 0;
        put_text(node, column, event, has_text ? *text : (struct bytes){0});
    }
}

static struct bytes part_of(struct bytes key, size_t place)
{
    struct bytes part;
    while (key_take_part(&key, &part) && place > 0)
        place--;
    return part;
}

static void fill_key(const struct node *node, struct batch *batch, const struct selection *selection,
                     struct column *column)
{
    FOR_EACH_EVENT (event, selection)
        put_text(node, column, event,
                 part_of(((struct group_batch *)batch)->keys[event], node->layout_place));
}

static void fill_period(const struct node *node, struct batch *batch, const struct selection *selection,
                        struct column *column)
{
    FOR_EACH_EVENT (event, selection) {
        int64_t time_ns = 0;
        column->flags[event] = key_part_to_time(
            part_of(((struct group_batch *)batch)->keys[event], node->layout_place), &time_ns);
        column->times_ns[event] = key_clamp_time(time_ns);
    }
}

const struct function leaves[] = {
    [LEAF_COUNT] = {"a count", TYPE_NUMBER, .fill = fill_number},
    [LEAF_NUMBER] = {"a measure", TYPE_NUMBER, .fill = fill_number},
    [LEAF_TIME] = {"a measure", TYPE_TIME, .fill = fill_time},
    [LEAF_LIST] = {"a measure", TYPE_TEXT, .fill = fill_list, .note = note_cut_lists, DEPENDS_ON_NUMBER},
    [LEAF_KEPT_TEXT] = {"a measure", TYPE_TEXT, .fill = fill_kept},
    [LEAF_KEPT_LEVEL] = {"a measure", TYPE_LEVEL, .fill = fill_kept},
    [LEAF_KEPT_TRUTH] = {"a measure", TYPE_TEXT, .fill = fill_kept},
    [LEAF_KEPT_NUMBER] = {"a measure", TYPE_NUMBER, .fill = fill_kept},
    [LEAF_KEPT_TIME] = {"a measure", TYPE_TIME, .fill = fill_kept},
    [LEAF_KEY_TEXT] = {"a key", TYPE_TEXT, .fill = fill_key, .dependencies = DEPENDS_ON_FIELD},
    [LEAF_KEY_LEVEL] = {"a key", TYPE_LEVEL, .fill = fill_key, .dependencies = DEPENDS_ON_FIELD},
    [LEAF_KEY_TIME] = {"a key", TYPE_TIME, .fill = fill_key, .dependencies = DEPENDS_ON_FIELD},
    [LEAF_PERIOD] = {"a key", TYPE_TIME, .fill = fill_period},
};
