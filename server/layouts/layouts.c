/* The general layouts, in the order in which they are tried, and the choice among all. Any thread. */
#include "server/layouts/layouts.h"

#include "server/layouts/described/recognition.h"
#include "server/layouts/syntax/escapes.h"

/* Each comes before those that would also accept its samples: Docker's lines are JSON, and the lines of a
 * CSV file, an access log or logfmt may carry times. The last accepts anything. */
const struct general_layout general_layouts[] = {
    {"container", container_detect, "stream, and those of the payload"},
    {"w3c", w3c_detect, "the names in the latest #Fields line"},
    {"json", json_detect, "any key"},
    {"access", access_detect,
     "client, user, method, url, path, protocol, status, bytes, referer, agent, host, pairs"},
    {"logfmt", logfmt_detect, "any key"},
    {"csv", csv_detect, "the header's names"},
    {"syslog", syslog_detect, "host, program, pid, message, repeats, pairs"},
    {"text", text_detect, "level, message, pairs"},
    {"lines", lines_detect, "pairs"},
    {0},
};

const struct general_layout *general_layout_named(struct bytes name)
{
    for (const struct general_layout *general = general_layouts; general->name; general++)
        if (bytes_equal(name, bytes_of(general->name)))
            return general;
    return NULL;
}

/* A frame holds no other frame, and no table. */
static bool may_be_payload(layout_detector *detect)
{
    return detect != container_detect && detect != w3c_detect && detect != csv_detect;
}

static const struct layout *detect_any(struct profile *profile, const struct sample *sample)
{
    const struct layout *layout = NULL;
    for (const struct general_layout *general = general_layouts; !layout; general++)
        if (!sample->is_payload || may_be_payload(general->detect))
            layout = general->detect(profile, sample, false);
    return layout->payload ? layout : recognise(profile, sample, layout);
}

static const struct layout *or_lines(const struct layout *layout)
{
    return layout ? layout : &lines_layout;
}

const struct layout *layout_detect_payload(struct profile *profile, const struct sample *sample)
{
    const struct layout_plan *plan = profile->plan;
    if (plan->forced_description)
        return or_lines(recognise_as(profile, sample, plan->forced_description));
    if (plan->forced && (!sample->is_payload || may_be_payload(plan->forced->detect)))
        return or_lines(plan->forced->detect(profile, sample, true));
    return detect_any(profile, sample);
}

/* A known layout that is forced may still lie in a frame. */
const struct layout *layout_detect(struct profile *profile, const struct sample *sample)
{
    const struct layout *layout = journal_detect(profile, sample, false);
    if (!layout && profile->plan->forced_description)
        layout = container_detect(profile, sample, false);
    return layout ? layout : layout_detect_payload(profile, sample);
}

bool layout_retry_without_colours(const struct layout *layout, struct scanner *scanner, struct bytes text,
                                  event_scan *scan)
{
    struct bytes plain = without_colours(&scanner->arena, text);
    if (plain.size == text.size || !plain.data)
        return false;
    scanner_retract(scanner);
    const uint8_t *readable_end = scanner->readable_end;
    scanner->readable_end = end_of(plain);
    bool fits = scan(layout, scanner, plain);
    scanner->readable_end = readable_end;
    return fits;
}
