/* The values of a spread epoch: where each task runs, and where each argument lies. */
#ifndef STF_LIB_BACKEND_SPREAD_H
#define STF_LIB_BACKEND_SPREAD_H

#include "lib/data/table.h"

struct stfi_spread_task {
    uint32_t start; /* its first word in the key */
    uint32_t device;
    size_t tickets; /* see struct stfi_placement */
    double urgency; /* tasks with more are issued first, as far as the plan allows */
};

struct stfi_spread {
    const struct stfi_table *table;
    const uint32_t *slots; /* by datum */
    struct stfi_spread_task *tasks;
    uint8_t *stores; /* by word of the key, for the arguments that are data */
    bool has_urgencies;
};

static inline struct stfi_datum *stfi_spread_datum(const struct stfi_spread *spread,
                                                   uint32_t number) {
    return &spread->table->data[spread->slots[number]];
}

/* The whole of an argument's datum. NULL for a value, and for data that need no copies. */
static inline struct stfi_datum *stfi_spread_whole(const struct stfi_spread *spread,
                                                   uint32_t word) {
    if (stfi_arg_mode(word) == 0)
        return NULL;
    struct stfi_datum *whole =
        stfi_table_whole(spread->table, stfi_spread_datum(spread, stfi_arg_number(word)));
    return whole->layout.span != 0 && !whole->unified ? whole : NULL;
}

#endif
