/* What all kinds of layout use. Any thread. */
#include "server/layouts/scan/layout_kind.h"

#include "proto/base/invariant.h"

#define KNOWN_NAME(constant, name) [constant] = (name),

const char *const known_field_names[KNOWN_END] = {KNOWN_FIELDS(KNOWN_NAME)};

void *layout_new(struct bound_profile *profile, const struct layout *model, size_t size)
{
    INVARIANT(profile->owned_count < PROFILE_MAX_LAYOUTS);
    struct layout *layout = malloc(size);
    profile->failed |= !layout;
    return layout ? profile->owned[profile->owned_count++] = memcpy(layout, model, size) : NULL;
}
