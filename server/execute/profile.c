/* Profiles one content. Runs on the worker that first reads it. */
#include "server/execute/profile.h"

#include <stdlib.h>
#include <strings.h>

#include "proto/base/hash.h"

static bool compile_prefilter(struct content_profile *profile, const struct event_plan *plan)
{
    struct required_texts texts = filter_required_texts(&plan->filter, profile->layout);
    for (size_t i = 0; i < texts.count; i++) {
        if (!(profile->literal_storage[i] = malloc(literal_storage_bytes(texts.items[i].size))))
            return false;
        literal_init(&profile->literals[profile->literal_count++], texts.items[i].data, texts.items[i].size,
                     texts.caseless >> i & 1, false, profile->literal_storage[i]);
    }
    profile->escapes = texts.escapes;
    return true;
}

struct bytes profile_name_hint(struct bytes name)
{
    static const char *const hints[] = {".csv", ".tsv"};
    for (size_t end = name.size; end > 0 && name.data[end - 1] != '/'; end--) {
        for (size_t i = 0; (end == name.size || name.data[end] == '.') && i < LENGTH_OF(hints); i++) {
            size_t size = strlen(hints[i]);
            if (end >= size && strncasecmp((const char *)name.data + end - size, hints[i], size) == 0)
                return bytes_of(hints[i]);
        }
    }
    return bytes_of("");
}

struct content_profile *profile_new(const struct event_plan *plan, const struct query *query,
                                    const struct content *content, struct bytes sample)
{
    struct content_profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return NULL;
    buffer_add(&profile->name, content->path);
    if (content->member.data) {
        buffer_add_byte(&profile->name, ':');
        buffer_add(&profile->name, content->member);
    }
    profile->hole_bytes = content->hole_bytes;
    profile->least_guessed_s = INT64_MAX;
    struct time_rules rules = {
        .zone = query->times.zone,
        .format = query->events.time_format,
        .year = (int)query->events.year,
        .modified_s = content->modified_s ? content->modified_s : query->times.now_ns / BILLION,
        .least_guessed_s = &profile->least_guessed_s,
    };
    profile->layout =
        layout_profile_new(plan->layout, bytes_first(sample, LAYOUT_SAMPLE_BYTES),
                           sample.size < PROFILE_SAMPLE_BYTES && !content->is_growing,
                           profile_name_hint(content->member.data ? content->member : content->path), &rules);
    if (profile->name.failed || !profile->layout ||
        (query->match.matcher == MATCHER_AUTO && !compile_prefilter(profile, plan))) {
        profile_free(profile);
        return NULL;
    }
    return profile;
}

void profile_free(struct content_profile *profile)
{
    if (!profile)
        return;
    if (profile->layout)
        layout_profile_free(profile->layout);
    buffer_fini(&profile->name);
    for (size_t i = 0; i < profile->literal_count; i++)
        free(profile->literal_storage[i]);
    free(profile);
}

bool profile_skips_events(const struct content_profile *profile, const struct event_plan *plan)
{
    return filter_required_texts(&plan->filter, profile ? profile->layout : NULL).count > 0 ||
           plan->matches_early || plan->filter.has_step[STEP_LINES];
}

uint64_t profile_name_digest(const struct event_plan *plan, struct bytes path, uint64_t seed)
{
    return hash_of(tree_depends_on(&plan->tree, DEPENDS_ON_PATH) ? path : profile_name_hint(path), seed);
}
