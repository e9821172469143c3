/* The layout of a systemd journal's text: syslog, in which the decoder has put each entry's priority before
 * it. Splitting takes that mark off. */
#include "proto/base/journal_mark.h"
#include "server/layouts/described/recognition.h"
#include "server/layouts/frames/frames.h"
#include "server/layouts/syntax/json_syntax.h"

static bool has_mark(struct bytes line)
{
    return line.size > 2 && line.data[0] == JOURNAL_PRIORITY_MARK &&
           byte_is_one_of(line.data[1], "01234567-");
}

static enum line_kind classify(const struct layout *layout, struct scanner *scanner, struct bytes line,
                               uint64_t offset)
{
    (void)layout, (void)scanner, (void)offset;
    return has_mark(line) ? LINE_OPENS : LINE_CONTINUES;
}

/* All that a service prints has one priority, so a message that is JSON knows its level better. */
static struct bytes level_in_object(struct bytes text)
{
    const uint8_t *start = memmem(text.data, text.size, ": {\"", 4);
    if (!start || find_byte(bytes_between(text.data, start), '{') || end_of(text)[-1] != '}')
        return (struct bytes){0};
    struct json_members members = json_members_of(bytes_between(start + 2, end_of(text)));
    for (struct bytes key, value; json_next_member(&members, &key, &value);)
        if (level_is_key(key) && is_level_word(without_quotes(value)))
            return without_quotes(value);
    return (struct bytes){0};
}

static void offer_level(struct scanner *scanner, struct bytes text)
{
    if (scanner->profile->plan->wants_level && scanner->ranks[ROLE_LEVEL] > 0) {
        scanner_offer(scanner, ROLE_LEVEL, 0, level_in_object(text));
        scanner_offer(
            scanner, ROLE_LEVEL, 0,
            level_name(level_on_scale(&level_scales[SCALE_SYSLOG], (struct bytes){&scanner->mark, 1})));
    }
}

/* The level is offered before the payload is scanned, so that the payload need not search for one, and again
 * afterwards, since a payload that retries forgets it. */
static bool scan(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    offer_level(scanner, text);
    bool fits = layout->payload->scan(layout->payload, scanner, text);
    offer_level(scanner, text);
    return fits;
}

const struct layout *journal_detect(struct bound_profile *profile, const struct sample *sample,
                                    bool is_forced)
{
    (void)is_forced;
    uint8_t *room =
        has_mark(sample->text) ? text_arena_reserve(sample->scratch, sample->text.size + 1) : NULL;
    if (!room)
        return NULL;
    uint8_t *out = room;
    for (struct bytes rest = sample->text; rest.size > 0;) {
        struct bytes line = take_line(&rest);
        line = bytes_after(line, has_mark(line) ? 2 : 0);
        out = mempcpy(out, line.data, line.size);
        if (!sample->is_mid_line)
            *out++ = '\n';
    }
    struct sample_times times = {0};
    struct sample inner = sample_of_payloads(sample, text_arena_commit(sample->scratch, (size_t)(out - room)),
                                             &times, &profile->plan->kernels);
    const struct layout_plan *plan = profile->plan;
    const struct layout *payload = plan->forced || plan->forced_description
                                       ? sample->detect_payload(profile, &inner)
                                       : recognise_syslog(profile, &inner, true);
    if (!payload)
        return NULL;
    struct layout model = {.traits = payload->traits,
                           .has_marks = true,
                           .line_times = payload->line_times,
                           .payload = payload,
                           .names_own_fields = payload->names_own_fields,
                           .watched = payload->records ? NULL : payload->watched,
                           .watched_remark = payload->watched_remark,
                           .scan = scan,
                           .classify = classify};
    model.traits.has_continuations = true;
    model.traits.has_no_levels = false;
    model.traits.cut = LAYOUT_CUT_ANYWHERE;
    return layout_new(profile, &model, sizeof model);
}
