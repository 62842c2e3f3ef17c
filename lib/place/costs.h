/* The table of measured task costs. */
#ifndef STF_LIB_PLACE_COSTS_H
#define STF_LIB_PLACE_COSTS_H

#include "lib/base/buffer.h"
#include "lib/base/error.h"

#include <stdint.h>

#define STFI_COST_NAME_BYTES 128
#define STFI_MAX_COSTS 65536
#define STFI_MAX_SIZE_BITS 64

struct stfi_task_cost {
    uint32_t size_bits;              /* of the bytes of its data */
    char name[STFI_COST_NAME_BYTES]; /* cut short; no control characters or final spaces */
    uint64_t ns;                     /* the mean */
    uint64_t runs;
};

/* All zero is an empty one. */
struct stfi_costs {
    struct stfi_buffer entries;
    struct stfi_buffer order; /* their positions, sorted; a new entry shifts only these uint16_t */
};

static inline size_t stfi_cost_count(const struct stfi_costs *costs) {
    return costs->entries.size / sizeof(struct stfi_task_cost);
}

/* Returns false when out of memory, with nothing to free. */
void stfi_costs_free(struct stfi_costs *costs);

/* `name` may be NULL in these two. */
bool stfi_costs_find(const struct stfi_costs *costs, const char *name, size_t bytes, double *us);

/* Both return false if a new entry finds no memory, or the table full. */
bool stfi_costs_add_run(struct stfi_costs *costs, const char *name, size_t bytes, uint64_t ns);

/* The cost file. Its last line counts the costs, so that a file that was cut short is noticed.
 *
 *     stf costs 1
 *     MEAN_NANOSECONDS RUNS SIZE_BITS NAME
 *     ...
 *     end COUNT */

/* A failure changes neither the file nor the table. */
stf_status stfi_costs_save(const struct stfi_costs *costs, const char *path,
                           struct stfi_error *error);
stf_status stfi_costs_load(struct stfi_costs *costs, const char *path, struct stfi_error *error);

#endif
