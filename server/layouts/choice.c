/* The general layouts, in the order in which they are tried, and the choice among all. Any thread. */
#include "server/layouts/choice.h"

#include "server/layouts/csv/csv_layout.h"
#include "server/layouts/described/recognition.h"
#include "server/layouts/frames/frames.h"
#include "server/layouts/json/json.h"
#include "server/layouts/text/text_layouts.h"

/* Each comes before those that would also accept its samples: Docker's lines are JSON, and the lines of a
 * CSV file, an access log or logfmt may carry times. The last accepts anything. */
const struct general_layout general_layouts[] = {
    {"container", container_detect, .fields = "stream, and those of the payload", .is_frame = true},
    {"w3c", w3c_detect, .fields = "the names in the latest #Fields line", .is_table = true},
    {"json", json_detect, .fields = "any key"},
    {"access", access_detect,
     .fields = "client, user, method, url, path, protocol, status, bytes, referer, agent, host, pairs"},
    {"logfmt", logfmt_detect, .fields = "any key"},
    {"csv", csv_detect, .fields = "the header's names", .is_table = true},
    {"syslog", recognise_syslog, .fields = "host, program, pid, message, repeats, pairs"},
    {"text", text_detect, .fields = "level, message, pairs"},
    {"lines", lines_detect, .fields = "pairs"},
    {0},
};

const struct general_layout *general_layout_named(struct bytes name)
{
    for (const struct general_layout *general = general_layouts; general->name; general++)
        if (bytes_equal(name, bytes_of(general->name)))
            return general;
    return NULL;
}

static bool may_be_of(const struct sample *sample, const struct general_layout *general)
{
    return !sample->is_payload || !(general->is_frame || general->is_table);
}

static const struct layout *detect_any(struct bound_profile *profile, const struct sample *sample)
{
    const struct layout *layout = NULL;
    for (const struct general_layout *general = general_layouts; !layout; general++)
        if (may_be_of(sample, general))
            layout = general->detect(profile, sample, false);
    return layout->payload ? layout : recognise(profile, sample, layout);
}

static const struct layout *or_lines(const struct layout *layout)
{
    return layout ? layout : lines_layout;
}

const struct layout *layout_detect_payload(struct bound_profile *profile, const struct sample *sample)
{
    const struct layout_plan *plan = profile->plan;
    if (plan->forced_description)
        return or_lines(recognise_as(profile, sample, plan->forced_description));
    if (plan->forced && may_be_of(sample, plan->forced))
        return or_lines(plan->forced->detect(profile, sample, true));
    return detect_any(profile, sample);
}

/* A known layout that is forced may still lie in a frame. */
const struct layout *layout_detect(struct bound_profile *profile, const struct sample *sample)
{
    const struct layout *layout = journal_detect(profile, sample, false);
    if (!layout && profile->plan->forced_description)
        layout = container_detect(profile, sample, false);
    return layout ? layout : layout_detect_payload(profile, sample);
}
