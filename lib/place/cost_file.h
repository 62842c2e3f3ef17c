/* The cost file. Its last line counts the costs, so that a file that was cut short is noticed.
 *
 *     stf costs 1
 *     MEAN_NANOSECONDS RUNS SIZE_BITS NAME
 *     ...
 *     end COUNT */
#ifndef STF_LIB_PLACE_COST_FILE_H
#define STF_LIB_PLACE_COST_FILE_H

#include "lib/base/error.h"
#include "lib/place/costs.h"

/* A failure changes neither the file nor the table. */
stf_status stfi_costs_save(const struct stfi_costs *costs, const char *path,
                           struct stfi_error *error);
stf_status stfi_costs_load(struct stfi_costs *costs, const char *path, struct stfi_error *error);

#endif
