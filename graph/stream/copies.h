/* Peer copies: moving a scattered datum's elements between stores, as its directory says they are
 * needed. But for the last two, these functions are called between a fork and a join of the
 * streams.
 *
 * `after` is the moment that the plan's edges give. It follows whatever wrote those elements, and
 * whatever read their older contents. It does not cover the copies made for other readers, which is
 * what a datum's arrivals are for. Each function adds to *done what it has queued. */
#ifndef STF_GRAPH_STREAM_COPIES_H
#define STF_GRAPH_STREAM_COPIES_H

#include "graph/stream/streams.h"
#include "lib/exec/assignment.h"
#include "lib/exec/job.h"

/* One launch of a multi-device job. */
struct stfi_placed_job {
    const struct stfi_job *job;
    const uint8_t *stores;         /* by the plan's operand */
    struct stfi_binding *bindings; /* the job's */
};

/* Makes the operation's inputs valid in their stores, and points the bindings of all its data
 * there.
 */
stf_status stfi_copy_inputs(struct stfi_streams *streams, const struct stfi_placed_job *placed,
                            const struct stfi_op *op, const struct stfi_moment *after,
                            struct stfi_moment *done);

/* Notes in the directories that the operation has been issued. */
stf_status stfi_note_outputs(const struct stfi_placed_job *placed, const struct stfi_op *op,
                             struct stfi_error *error);

/* A plan's fetch: from the stores to the datum's host copy, or from that to the stores. */
stf_status stfi_copy_fetched(struct stfi_streams *streams, const struct stfi_placed_job *placed,
                             const struct stfi_op *fetch, const struct stfi_moment *after,
                             struct stfi_moment *done);

/* These bring part of a datum to a store, or all of it to its host copy, in the order of the
 * context's stream. */
stf_status stfi_gather(struct stfi_streams *streams, const struct stfi_datum *whole,
                       const struct stfi_part *part, unsigned store);
stf_status stfi_download(struct stfi_streams *streams, const struct stfi_datum *whole);

#endif
