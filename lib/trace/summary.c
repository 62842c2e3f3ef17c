#include "lib/trace/summary.h"

#include "lib/base/hash.h"
#include "lib/trace/file.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_ROWS = 2048 };

static struct stfi_totals_row *row_for(struct stfi_totals *totals, const char *name) {
    const size_t length = strnlen(name, sizeof totals->rest.name - 1);
    const uint64_t hash = stfi_hash_bytes(name, length);
    struct stfi_totals_row *rows = totals->rows.bytes;
    const size_t count = totals->rows.size / sizeof *rows;
    for (size_t i = 0; i < count; i++)
        if (rows[i].hash == hash && strncmp(rows[i].name, name, sizeof rows->name - 1) == 0)
            return &rows[i];
    struct stfi_totals_row *row =
        count < MAX_ROWS ? stfi_buffer_extend(&totals->rows, sizeof *row) : NULL;
    if (!row)
        return &totals->rest;
    *row = (struct stfi_totals_row){.hash = hash};
    memcpy(row->name, name, length);
    return row;
}

static void totals_add(struct stfi_totals *totals, const char *name, unsigned column,
                       uint64_t amount) {
    struct stfi_totals_row *row = row_for(totals, name);
    row->sums[column] += amount;
    row->total += amount;
}

static int by_falling_total(const void *left, const void *right) {
    const struct stfi_totals_row *a = left;
    const struct stfi_totals_row *b = right;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* Sorts the rows by falling total, moves all but `most` into the rest, and returns how many stay.
 */
static size_t totals_rank(struct stfi_totals *totals, size_t most) {
    struct stfi_totals_row *rows = totals->rows.bytes;
    size_t count = totals->rows.size / sizeof *rows;
    if (count != 0)
        qsort(rows, count, sizeof *rows, by_falling_total);
    for (; count > most; count--) {
        totals->rest.total += rows[count - 1].total;
        for (unsigned column = 0; column < STFI_TOTALS_COLUMNS; column++)
            totals->rest.sums[column] += rows[count - 1].sums[column];
    }
    totals->rows.size = count * sizeof *rows;
    return count;
}

enum { MAX_REASONS = 5, MAX_DATA = 40 };

/* The columns. Those between epochs follow, by enum stfi_copy_way. */
enum { FETCHED_TO_DEVICE, FETCHED_TO_HOST, BETWEEN_EPOCHS };

/* Only a region that the submitting thread drives has fetches in its body. */
static void add_fetches(struct stfi_summary *summary, const struct stfi_run *run) {
    const struct stfi_dag *plan = run->job->plan;
    uint64_t runs[STFI_MAX_DEPTH + 1] = {1};
    uint32_t depth = 0;
    for (const struct stfi_op *op = plan->ops; op < plan->ops + plan->op_count; op++) {
        depth += stfi_kind_opens_region(op->kind);
        depth -= op->kind == STFI_REGION_END && depth > 0;
        if (stfi_kind_opens_region(op->kind) || op->kind == STFI_REGION_ELSE)
            runs[depth] = run->job->probe->crossings[op->task];
        if (!stfi_kind_is_fetch(op->kind) || runs[depth] == 0)
            continue;
        const struct stfi_access *fetch = stfi_run_fetch(run, op);
        totals_add(&summary->copies, stfi_datum_name(stfi_run_whole(run, fetch->datum)).text,
                   fetch->place == STFI_HOST ? FETCHED_TO_HOST : FETCHED_TO_DEVICE,
                   runs[depth] * stfi_run_fetch_bytes(run, op));
    }
}

void stfi_summary_add(struct stfi_summary *summary, const struct stfi_run *run) {
    summary->epochs++;
    summary->tasks += run->epoch->task_count;
    if (run->miss_reason)
        totals_add(&summary->misses, run->miss_reason, 0, 1);
    else
        summary->hits++;
    add_fetches(summary, run);
}

void stfi_summary_note_copy(void *summary, const struct stfi_datum *datum, enum stfi_copy_way way,
                            size_t bytes) {
    totals_add(&((struct stfi_summary *)summary)->copies, stfi_datum_name(datum).text,
               BETWEEN_EPOCHS + way, bytes);
}

static void write_reason(struct stfi_file *file, const struct stfi_totals_row *row) {
    stfi_file_print(file, "%11" PRIu64 "  ", row->total);
}

static void write_copies(struct stfi_file *file, const struct stfi_totals_row *row) {
    for (unsigned column = 0; column < STFI_TOTALS_COLUMNS; column++)
        stfi_file_print(file, "%11s",
                        row->sums[column] ? stfi_bytes_text(row->sums[column]).text : "-");
    stfi_file_print(file, "  ");
}

static void write_totals(struct stfi_file *file, struct stfi_totals *totals, size_t most,
                         void (*write_sums)(struct stfi_file *, const struct stfi_totals_row *)) {
    const size_t count = totals_rank(totals, most);
    const struct stfi_totals_row *rows = totals->rows.bytes;
    for (size_t i = 0; i < count; i++) {
        write_sums(file, &rows[i]);
        stfi_write_escaped(file, STFI_IN_LINE, rows[i].name);
        stfi_file_print(file, "\n");
    }
    if (totals->rest.total != 0) {
        write_sums(file, &totals->rest);
        stfi_file_print(file, "others\n");
    } else if (count == 0) {
        stfi_file_print(file, "%11s\n", "none");
    }
    stfi_buffer_free(&totals->rows);
}

void stfi_summary_end(struct stfi_summary *summary, struct stfi_file *file, const char *description,
                      uint64_t peak_device_bytes) {
    const unsigned per_mille =
        summary->epochs ? (unsigned)(1000 * summary->hits / summary->epochs) : 0;
    stfi_file_print(file,
                    "stf summary: %s\n"
                    "epochs: %" PRIu64 ", with %" PRIu64 " task%s\n"
                    "cache hits: %" PRIu64 " (%u.%u%%)\n"
                    "peak device memory: %s\n"
                    "commonest miss reasons:\n",
                    description, summary->epochs, summary->tasks, stfi_plural(summary->tasks),
                    summary->hits, per_mille / 10, per_mille % 10,
                    stfi_bytes_text(peak_device_bytes).text);
    write_totals(file, &summary->misses, MAX_REASONS, write_reason);
    stfi_file_print(file, "copies that stf made:\n  %-22s%s\n%11s%11s%11s%11s%11s\n",
                    "inside epochs", "between epochs", "to device", "to host", "to device",
                    "to host", "on host");
    write_totals(file, &summary->copies, MAX_DATA, write_copies);
    *summary = (struct stfi_summary){0};
}
