/* A block's host predicate. It is recorded as a host task that writes the block's condition: once
 * before the block, and for a while again as the last task of the body. */
#ifndef STF_LIB_RECORD_PREDICATE_H
#define STF_LIB_RECORD_PREDICATE_H

#include "lib/record/recorder.h"

/* Copies the arguments into the block, whose condition must be set. */
stf_status stfi_predicate_keep(struct stfi_open_block *block, const stf_arg *args, size_t arg_count,
                               struct stfi_error *error);

stf_status stfi_predicate_record(struct stfi_recorder *recorder,
                                 const struct stfi_open_block *block);

#endif
