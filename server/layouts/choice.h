/* The general layouts, and the choice of a content's layout among them and the known ones. */
#ifndef HAYRAKE_LAYOUTS_CHOICE_H
#define HAYRAKE_LAYOUTS_CHOICE_H

#include "server/layouts/scan/layout_kind.h"

struct general_layout {
    const char *name;
    layout_detector *detect;
    const char *fields;      /* for --list-layouts */
    bool is_frame, is_table; /* a frame holds neither */
};

/* A NULL name ends the list. */
extern const struct general_layout general_layouts[];
/* NULL if there is none. */
const struct general_layout *general_layout_named(struct bytes name);

/* Never NULL. */
const struct layout *layout_detect(struct bound_profile *profile, const struct sample *sample);
/* The same for a text that lies in no frame, or has been taken out of one. */
payload_detector layout_detect_payload;

#endif
