/* The passes that tune a finished plan for a graph. None changes what it computes. */
#ifndef STF_LIB_PLAN_TUNE_H
#define STF_LIB_PLAN_TUNE_H

#include "lib/plan/plan.h"

/* Sets could_narrow, and runs the passes that are asked for. Returns false when out of memory. */
bool stfi_plan_tune(struct stfi_key key, struct stfi_tuning tuning, struct stfi_plan *plan);

#endif
