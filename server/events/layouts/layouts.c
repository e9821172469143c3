/* The layouts, in the order in which they are tried. Any thread. */
#include "server/events/layouts/layouts.h"

/* Each comes before those that would also accept its samples: Docker's lines are JSON, and the lines of a
 * CSV file, an access log or logfmt may carry times. The last accepts anything. */
static const struct layout *const content_layouts[] = {
    &container_layout, &w3c_layout,    &json_layout, &access_layout, &logfmt_layout,
    &csv_layout,       &syslog_layout, &text_layout, &lines_layout,
};

static const struct layout *const payload_layouts[] = {
    &json_layout, &access_layout, &logfmt_layout, &syslog_layout, &text_layout, &lines_layout,
};

const struct layout *layout_named(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(content_layouts); i++)
        if (strcmp(content_layouts[i]->name, name) == 0)
            return content_layouts[i];
    return NULL;
}

static const struct layout *first_that_fits(const struct layout *const *layouts, struct profile *profile,
                                            const struct sample *sample)
{
    while (!(*layouts)->detect(profile, sample))
        layouts++;
    return *layouts;
}

const struct layout *layout_detect(struct profile *profile, const struct sample *sample)
{
    return first_that_fits(content_layouts, profile, sample);
}

const struct layout *layout_detect_payload(struct profile *profile, const struct sample *sample)
{
    return first_that_fits(payload_layouts, profile, sample);
}
