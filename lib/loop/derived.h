/* The loops that a grid needs besides one that reduces: one that reduces a part, and for each
 * reduction one that folds the parts' results. The registry keeps them with the original. */
#ifndef STF_LIB_LOOP_DERIVED_H
#define STF_LIB_LOOP_DERIVED_H

#include "lib/loop/registry.h"

/* The loop itself, or if it accumulates, the same without that. */
stf_status stfi_loop_for_part(struct stfi_registry *registry, struct stfi_known_loop *known,
                              const stf_loop **loop, struct stfi_error *error);

/* Its box is the parts, and it takes their results and then the datum of parameter `param`. It runs
 * only on a device. */
stf_status stfi_loop_for_total(struct stfi_registry *registry, struct stfi_known_loop *known,
                               size_t param, const stf_loop **loop, struct stfi_error *error);

#endif
