#include "lib/data/table.h"

#include "lib/base/hash.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

void stfi_table_init(struct stfi_table *table) {
    /* The address tells live tables apart, and the time those that follow each other at one. */
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    const uint64_t nanoseconds = (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
    *table = (struct stfi_table){
        .identity = stfi_hash_word(stfi_hash_word((uintptr_t)table) + nanoseconds) | 1,
        .first_free = STFI_NO_SLOT,
    };
}

void stfi_table_free(struct stfi_table *table) {
    for (uint32_t slot = 0; slot < table->count; slot++) {
        stfi_buffer_free(&table->data[slot].label);
        stfi_buffer_free(&table->data[slot].family.children);
    }
    free(table->data);
    *table = (struct stfi_table){0};
}

static bool grow(struct stfi_table *table) {
    if (table->capacity > UINT32_MAX / 2)
        return false;
    const uint32_t capacity = table->capacity ? 2 * table->capacity : 32;
    struct stfi_datum *data = aligned_alloc(_Alignof(struct stfi_datum), capacity * sizeof *data);
    if (!data)
        return false;
    if (table->data)
        memcpy(data, table->data, table->count * sizeof *data);
    free(table->data);
    table->data = data;
    table->capacity = capacity;
    return true;
}

struct stfi_datum *stfi_table_add(struct stfi_table *table) {
    struct stfi_datum *datum = NULL;
    uint32_t generation = 1;
    struct stfi_buffer label = {0};
    struct stfi_buffer children = {0};
    if (table->first_free != STFI_NO_SLOT) {
        datum = &table->data[table->first_free];
        table->first_free = datum->next;
        generation += datum->generation;
        label = (struct stfi_buffer){datum->label.bytes, 0, datum->label.capacity};
        children =
            (struct stfi_buffer){datum->family.children.bytes, 0, datum->family.children.capacity};
    } else if (table->count < table->capacity || grow(table)) {
        datum = &table->data[table->count++];
    } else {
        return NULL;
    }
    *datum =
        (struct stfi_datum){.generation = generation, .label = label, .family.children = children};
    return datum;
}

void stfi_table_recycle(struct stfi_table *table, struct stfi_datum *datum) {
    if (datum->generation == 0)
        return; /* it has wrapped around, so the slot retires before an old handle can match */
    datum->next = table->first_free;
    table->first_free = stfi_table_slot(table, datum);
}

void stfi_table_explain(const struct stfi_table *table, stf_data handle, struct stfi_error *error) {
    const char *problem = "is stale: its data was destroyed or unsplit";
    const char *cause = "";
    if (handle.context_ == 0) {
        cause = table->null_cause;
        problem = *cause ? "is null; the last declaration to fail was " : "is null";
    } else if (handle.context_ != table->identity) {
        problem = "belongs to another context";
    }
    stfi_error_set(error, STF_ERROR_INVALID_HANDLE, "the handle %s%s", problem, cause);
}
