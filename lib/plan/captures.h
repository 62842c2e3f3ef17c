/* The capture pass: gives each captured task the stream that it is captured on.
 *
 * A library may keep a workspace for each stream, and count on one stream's work being in order. So
 * tasks that may overlap get different streams. Where there are too few, this adds an edge. */
#ifndef STF_LIB_PLAN_CAPTURES_H
#define STF_LIB_PLAN_CAPTURES_H

#include "lib/plan/plan.h"

enum { STFI_CAPTURE_STREAMS = 32 };

/* Returns false when out of memory. */
bool stfi_plan_captures(struct stfi_plan *plan);

#endif
