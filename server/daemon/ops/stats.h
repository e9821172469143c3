/* The daemon's stats, as INFO and as Prometheus show them. For the loop's thread alone. */
#ifndef HAYRAKE_OPS_STATS_H
#define HAYRAKE_OPS_STATS_H

#include "proto/base/buffer.h"

struct service;

void stats_add_info(struct service *service, struct buffer *out);
void stats_add_metrics(struct service *service, struct buffer *out);

#endif
