/* What is known of the words that stand for zones. */
#ifndef HAYRAKE_LAYOUTS_TIME_TIME_ABBREVIATION_H
#define HAYRAKE_LAYOUTS_TIME_TIME_ABBREVIATION_H

#include "proto/time/zone.h"

bool time_is_known_abbreviation(struct bytes word);
/* Whether logs often have these capitals for something else, as they have GET, CRIT and WEST. */
bool time_is_common_word(struct bytes word);

/* Whether tzdata has a folder of that name, such as "Europe". */
bool time_is_zone_area(struct bytes word);
/* Whether tzdata has a zone of that name outside its folders, such as "PRC". */
bool time_is_short_zone_name(struct bytes word);
/* Whether it comes before "Time" in the name of a zone, as "Standard" does. */
bool time_is_kind_of_time(struct bytes word);

/* What an abbreviation stands for in `zone`, or else all over the world. False if it is unknown or, as with
 * CST and IST, has several meanings. */
bool time_abbreviation_offset(struct bytes word, const struct zone *zone, int64_t clock_s, int32_t *offset_s);

#endif
