/* Gathers loops into kernels, moving them past tasks that they do not depend on. */
#ifndef STF_LIB_FUSE_GROUP_H
#define STF_LIB_FUSE_GROUP_H

#include "lib/fuse/fusion.h"

/* Reorders and links the members, which are in recorded order. Returns false when out of memory. */
bool stfi_group_loops(struct stfi_fusion *fusion, struct stfi_optimiser_settings settings);

#endif
