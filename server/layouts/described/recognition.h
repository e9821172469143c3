/* Tells whether a content is of a known layout. A few of the sample's lines name the candidates, so that a
 * file of none costs little. Each call gives the profile the description that it finds. */
#ifndef HAYRAKE_LAYOUTS_DESCRIBED_RECOGNITION_H
#define HAYRAKE_LAYOUTS_DESCRIBED_RECOGNITION_H

#include "server/layouts/layouts.h"

/* The layout that reads the sample, which is `general` unless a description says otherwise. */
const struct layout *recognise(struct profile *profile, const struct sample *sample,
                               const struct layout *general);

/* The same for a description that is forced. NULL when out of memory. */
const struct layout *recognise_as(struct profile *profile, const struct sample *sample,
                                  const struct description *description);

/* The ways to take a frame's heading off a line; none if the line has no such heading. */
#define FRAME_MAX_PAYLOADS 2
typedef size_t payload_finder(const void *frame, struct bytes line,
                              struct bytes payloads[FRAME_MAX_PAYLOADS]);

/* The layout of what follows the headings of a frame such as syslog's, or NULL if that is none known. */
const struct layout *recognise_payload(struct profile *profile, const struct sample *sample,
                                       payload_finder *find_payloads, const void *frame);

#endif
