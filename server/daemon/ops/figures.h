/* The daemon's figures, as INFO and as Prometheus show them. For the loop's thread alone. */
#ifndef HAYRAKE_OPS_FIGURES_H
#define HAYRAKE_OPS_FIGURES_H

#include "proto/base/buffer.h"

struct service;

void figures_add_info(struct service *service, struct buffer *out);
void figures_add_metrics(struct service *service, struct buffer *out);

#endif
