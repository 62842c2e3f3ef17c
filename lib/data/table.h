/* The table of data, and the handles that point into it. A handle holds the table's identity, a
 * slot and that slot's generation, so a stale or foreign one matches nothing. */
#ifndef STF_LIB_DATA_TABLE_H
#define STF_LIB_DATA_TABLE_H

#include "lib/data/datum.h"

#define STFI_NO_SLOT UINT32_MAX

struct stfi_table {
    uint64_t identity;
    struct stfi_datum *data; /* moves when the table grows */
    uint32_t count;
    uint32_t capacity;
    uint32_t first_free;
    char null_cause[512]; /* why a null handle was last given out, or "" */
};

void stfi_table_init(struct stfi_table *table);
void stfi_table_free(struct stfi_table *table);

/* A live datum that is zero but for its generation, or NULL when out of memory. */
struct stfi_datum *stfi_table_add(struct stfi_table *table);

/* Lets the slot of a datum whose handle has ended be used again. */
void stfi_table_recycle(struct stfi_table *table, struct stfi_datum *datum);

/* Says why stfi_table_find found nothing. */
__attribute__((cold)) void stfi_table_explain(const struct stfi_table *table, stf_data handle,
                                              struct stfi_error *error);

static inline uint32_t stfi_table_slot(const struct stfi_table *table,
                                       const struct stfi_datum *datum) {
    return (uint32_t)(datum - table->data);
}

/* For a set of data that may hold too many, but never too few. */
static inline uint64_t stfi_table_bit(const struct stfi_table *table,
                                      const struct stfi_datum *datum) {
    return (uint64_t)1 << stfi_table_slot(table, datum) % 64;
}

static inline stf_data stfi_table_handle(const struct stfi_table *table,
                                         const struct stfi_datum *datum) {
    return (stf_data){table->identity,
                      (uint64_t)datum->generation << 32 | stfi_table_slot(table, datum)};
}

static inline struct stfi_datum *stfi_table_find(const struct stfi_table *table, stf_data handle) {
    const uint32_t slot = (uint32_t)handle.id_;
    if (handle.context_ != table->identity || slot >= table->count)
        return NULL;
    struct stfi_datum *datum = &table->data[slot];
    return datum->generation == handle.id_ >> 32 ? datum : NULL;
}

/* The datum that a tile is part of; any other is its own whole. */
static inline struct stfi_datum *stfi_table_whole(const struct stfi_table *table,
                                                  const struct stfi_datum *datum) {
    return &table->data[datum->memory == STFI_MEMORY_TILE ? datum->family.whole
                                                          : stfi_table_slot(table, datum)];
}

static inline void stfi_table_end_handle(struct stfi_datum *datum) {
    datum->generation++;
}

/* Makes the handle stale, and leaves the datum live. A slot's last generation must stay its last.
 */
static inline void stfi_table_withdraw_handle(struct stfi_datum *datum) {
    datum->generation += datum->generation != UINT32_MAX ? 2 : 0;
}

/* Undoes stfi_table_add. */
static inline void stfi_table_abandon(struct stfi_table *table, struct stfi_datum *datum) {
    stfi_table_end_handle(datum);
    stfi_table_recycle(table, datum);
}

#endif
