/* Tells whether a content is of a known layout. A few of the sample's lines name the candidates, so that a
 * file of none costs little. Each call gives the profile the description that it finds. */
#ifndef HAYRAKE_LAYOUTS_DESCRIBED_RECOGNITION_H
#define HAYRAKE_LAYOUTS_DESCRIBED_RECOGNITION_H

#include "server/layouts/scan/scanner.h"

/* The layout that reads the sample, which is `general` unless a description says otherwise. */
const struct layout *recognise(struct bound_profile *profile, const struct sample *sample,
                               const struct layout *general);

/* The same for a description that is forced. NULL when out of memory. */
const struct layout *recognise_as(struct bound_profile *profile, const struct sample *sample,
                                  const struct description *description);

/* The syslog layout, with the known layout of its messages as its payload, if they have one. */
layout_detector recognise_syslog;

#endif
