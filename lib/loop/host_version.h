/* The host version of a loop that was made from text. It comes from this process's earlier ones, or
 * else from the disk cache, or else from the compiler. The process keeps it until it ends. */
#ifndef STF_LIB_LOOP_HOST_VERSION_H
#define STF_LIB_LOOP_HOST_VERSION_H

#include "lib/ir/loop.h"

/* Sets `on_host`. Any thread may call it, and waits only for another that wants the same text. */
stf_status stfi_make_host_version(struct stfi_description *description, struct stfi_error *error);

#endif
