#include "lib/watch/summary.h"

#include "lib/watch/wording.h"

#include <inttypes.h>

enum { MAX_REASONS = 5, MAX_DATA = 40 };

/* The columns. Those between epochs follow, by enum stfi_copy_way. */
enum { FETCHED_TO_DEVICE, FETCHED_TO_HOST, BETWEEN_EPOCHS };

/* Only a block that the submitting thread drives has fetches in its body. */
static void add_fetches(struct stfi_summary *summary, const struct stfi_run *run) {
    const struct stfi_schedule *schedule = &run->job->plan->schedule;
    uint64_t runs[STFI_MAX_DEPTH + 1] = {1};
    uint32_t depth = 0;
    for (const struct stfi_op *op = schedule->ops; op < schedule->ops + schedule->op_count; op++) {
        depth += stfi_kind_opens(op->kind);
        depth -= op->kind == STFI_BLOCK_END && depth > 0;
        if (stfi_kind_opens(op->kind) || op->kind == STFI_BLOCK_ELSE)
            runs[depth] = run->job->probe->passes[op->task];
        if (!stfi_op_fetches(op) || runs[depth] == 0)
            continue;
        const struct stfi_access *fetch = stfi_run_fetch(run, op);
        stfi_ledger_add(&summary->copies, stfi_datum_name(stfi_run_whole(run, fetch->datum)).text,
                        fetch->place == STFI_HOST ? FETCHED_TO_HOST : FETCHED_TO_DEVICE,
                        runs[depth] * stfi_run_fetch_bytes(run, op));
    }
}

void stfi_summary_add(struct stfi_summary *summary, const struct stfi_run *run) {
    summary->epochs++;
    summary->tasks += run->epoch->task_count;
    if (run->miss_reason)
        stfi_ledger_add(&summary->misses, run->miss_reason, 0, 1);
    else
        summary->hits++;
    add_fetches(summary, run);
}

void stfi_summary_note_copy(void *summary, const struct stfi_datum *datum, enum stfi_copy_way way,
                            size_t bytes) {
    stfi_ledger_add(&((struct stfi_summary *)summary)->copies, stfi_datum_name(datum).text,
                    BETWEEN_EPOCHS + way, bytes);
}

static void write_reason(struct stfi_file *file, const struct stfi_ledger_row *row) {
    stfi_file_print(file, "%11" PRIu64 "  ", row->total);
}

static void write_copies(struct stfi_file *file, const struct stfi_ledger_row *row) {
    for (unsigned column = 0; column < STFI_LEDGER_COLUMNS; column++)
        stfi_file_print(file, "%11s",
                        row->sums[column] ? stfi_bytes_text(row->sums[column]).text : "-");
    stfi_file_print(file, "  ");
}

static void write_ledger(struct stfi_file *file, struct stfi_ledger *ledger, size_t most,
                         void (*write_sums)(struct stfi_file *, const struct stfi_ledger_row *)) {
    const size_t count = stfi_ledger_rank(ledger, most);
    const struct stfi_ledger_row *rows = ledger->rows.bytes;
    for (size_t i = 0; i < count; i++) {
        write_sums(file, &rows[i]);
        stfi_write_escaped(file, STFI_IN_LINE, rows[i].name);
        stfi_file_print(file, "\n");
    }
    if (ledger->rest.total != 0) {
        write_sums(file, &ledger->rest);
        stfi_file_print(file, "others\n");
    } else if (count == 0) {
        stfi_file_print(file, "%11s\n", "none");
    }
    stfi_buffer_free(&ledger->rows);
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
    write_ledger(file, &summary->misses, MAX_REASONS, write_reason);
    stfi_file_print(file, "copies that stf made:\n  %-22s%s\n%11s%11s%11s%11s%11s\n",
                    "inside epochs", "between epochs", "to device", "to host", "to device",
                    "to host", "on host");
    write_ledger(file, &summary->copies, MAX_DATA, write_copies);
    *summary = (struct stfi_summary){0};
}
