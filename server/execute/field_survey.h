/* --fields: which fields the events of a content's sample have. server/result/field_list.h describes the
 * result. */
#ifndef HAYRAKE_EXECUTE_FIELD_SURVEY_H
#define HAYRAKE_EXECUTE_FIELD_SURVEY_H

#include "server/execute/profile.h"
#include "server/result/aggregate.h"

/* `profile` was made from `sample`. False when out of memory. */
bool field_survey_run(struct layout_reader *reader, const struct content_profile *profile,
                      struct bytes sample, const struct group_shape *shape, struct aggregate *aggregate);

#endif
