/* Asynchronous reads. Each copies a value to pinned memory of its own, beside any later epochs, and
 * is delivered by the first call that finds it finished. The datum's copies stay as they are. */
#ifndef STF_LIB_STORAGE_READS_H
#define STF_LIB_STORAGE_READS_H

#include "lib/exec/gpu.h"

struct stfi_storage;

/* All zero is none. */
struct stfi_reads {
    struct stfi_buffer pending;
    uint64_t started;
};

/* For a datum or a tile that has been written. *serial is 0 if `out` has the value already. */
stf_status stfi_read_start(struct stfi_storage *storage, const struct stfi_datum *part, void *out,
                           uint64_t *serial);

/* Delivers those from the first serial number to the last, as far as they have finished. */
stf_status stfi_reads_await(struct stfi_storage *storage, uint64_t first, uint64_t last,
                            bool blocks, bool *done);

/* For memory that is about to get a newer value: no pending read writes it afterwards. */
stf_status stfi_reads_yield(struct stfi_storage *storage, const void *out, size_t size);

/* The read writes nothing. Its memory is kept until it has finished. */
void stfi_read_cancel(struct stfi_storage *storage, uint64_t serial);

/* After a wait for the main queue, which follows them all. */
void stfi_reads_end(struct stfi_storage *storage, bool delivers);

#endif
