/* The hazard pass: the edges that make any order of the DAG give program order's results. */
#ifndef STF_LIB_PLAN_HAZARDS_H
#define STF_LIB_PLAN_HAZARDS_H

#include "lib/plan/edges.h"
#include "lib/plan/schedule.h"

/* Makes at most two edges per access. Returns false when out of memory, with nothing to free. */
bool stfi_plan_hazards(const struct stfi_schedule *schedule, struct stfi_edges *edges);

#endif
