/* The summary. Data are told apart by name, so those made at one line share a row unless they have
 * labels, and a row outlasts its data. */
#ifndef STF_LIB_WATCH_SUMMARY_H
#define STF_LIB_WATCH_SUMMARY_H

#include "lib/watch/file.h"
#include "lib/watch/ledger.h"
#include "lib/watch/run.h"

/* All zero is an empty one. */
struct stfi_summary {
    uint64_t epochs;
    uint64_t tasks;
    uint64_t hits;
    struct stfi_ledger misses;
    struct stfi_ledger copies;
};

void stfi_summary_add(struct stfi_summary *summary, const struct stfi_run *run);

/* For the storage's on_copy, with a summary as its user. */
void stfi_summary_note_copy(void *summary, const struct stfi_datum *datum, enum stfi_copy_way way,
                            size_t bytes);

/* Writes the summary and empties it. */
void stfi_summary_end(struct stfi_summary *summary, struct stfi_file *file, const char *description,
                      uint64_t peak_device_bytes);

#endif
