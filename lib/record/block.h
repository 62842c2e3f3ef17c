/* Recording the markers of repeat, while and if blocks. */
#ifndef STF_LIB_RECORD_BLOCK_H
#define STF_LIB_RECORD_BLOCK_H

#include "lib/record/recorder.h"

/* A block is opened and closed whether or not its markers could be recorded, so that the caller's
 * nesting is followed through a failed epoch too.  */
void stfi_block_open(struct stfi_recorder *recorder);
void stfi_block_close(struct stfi_recorder *recorder);

/* These are for the innermost open block. */
stf_status stfi_record_begin(struct stfi_recorder *recorder, const stf_block_params *params,
                             const stf_arg *args, size_t arg_count);
stf_status stfi_record_else(struct stfi_recorder *recorder);
stf_status stfi_record_end(struct stfi_recorder *recorder);

/* Its site, for messages; all zero if none is open. */
stf_site stfi_block_site(const struct stfi_recorder *recorder);

#endif
