/* The memory that a plan which spills needs besides its data's: the window on the device, and
 * pinned staging for its temporaries. Launches never overlap, so all plans share them. They grow to
 * fit, and stay until they are given back. All here is called between the back end's enter and
 * leave. */
#ifndef STF_LIB_EXEC_SPILL_SPACE_H
#define STF_LIB_EXEC_SPILL_SPACE_H

#include "lib/exec/backend.h"

/* Gives the job what its plan needs. Graphs take a new address as they do a new shared arena. */
stf_status stfi_spill_space_fit(struct stfi_backend *backend, struct stfi_job *job);

stf_status stfi_spill_space_release(struct stfi_backend *backend, enum stfi_place place);

/* Refuses if pinning this much more, in sizes from stfi_pinned_size, would pass the bound. */
stf_status stfi_check_pinned_room(struct stfi_backend *backend, size_t bytes);

static inline size_t stfi_pinned_size(size_t bytes) {
    return stfi_size_class_bytes(stfi_size_class(bytes));
}

#endif
