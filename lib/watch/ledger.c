#include "lib/watch/ledger.h"

#include "lib/base/hash.h"

#include <stdlib.h>

enum { MAX_ROWS = 2048 };

static struct stfi_ledger_row *row_for(struct stfi_ledger *ledger, const char *name) {
    const size_t length = strnlen(name, sizeof ledger->rest.name - 1);
    const uint64_t hash = stfi_hash_bytes(name, length);
    struct stfi_ledger_row *rows = ledger->rows.bytes;
    const size_t count = ledger->rows.size / sizeof *rows;
    for (size_t i = 0; i < count; i++)
        if (rows[i].hash == hash && strncmp(rows[i].name, name, sizeof rows->name - 1) == 0)
            return &rows[i];
    struct stfi_ledger_row *row =
        count < MAX_ROWS ? stfi_buffer_extend(&ledger->rows, sizeof *row) : NULL;
    if (!row)
        return &ledger->rest;
    *row = (struct stfi_ledger_row){.hash = hash};
    memcpy(row->name, name, length);
    return row;
}

void stfi_ledger_add(struct stfi_ledger *ledger, const char *name, unsigned column,
                     uint64_t amount) {
    struct stfi_ledger_row *row = row_for(ledger, name);
    row->sums[column] += amount;
    row->total += amount;
}

static int by_falling_total(const void *left, const void *right) {
    const struct stfi_ledger_row *a = left;
    const struct stfi_ledger_row *b = right;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return strcmp(a->name, b->name);
}

size_t stfi_ledger_rank(struct stfi_ledger *ledger, size_t most) {
    struct stfi_ledger_row *rows = ledger->rows.bytes;
    size_t count = ledger->rows.size / sizeof *rows;
    if (count != 0)
        qsort(rows, count, sizeof *rows, by_falling_total);
    for (; count > most; count--) {
        ledger->rest.total += rows[count - 1].total;
        for (unsigned column = 0; column < STFI_LEDGER_COLUMNS; column++)
            ledger->rest.sums[column] += rows[count - 1].sums[column];
    }
    ledger->rows.size = count * sizeof *rows;
    return count;
}
