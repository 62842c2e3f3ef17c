/* Shares: giving each store memory for the part of a datum that it needs. No contents change. All
 * here is for a datum that has replicas, between the back end's enter and leave. */
#ifndef STF_LIB_STORAGE_SHARES_H
#define STF_LIB_STORAGE_SHARES_H

#include "lib/storage/storage.h"

/* Notes that a task of the epoch in hand names the datum, or this tile of it, in the store. Returns
 * false when out of memory. */
bool stfi_share_want(struct stfi_datum *whole, const struct stfi_datum *part, unsigned store);

/* Gives the stores what is wanted. If it `covers`, every layer gets memory in some wanted store. */
stf_status stfi_shares_allocate(struct stfi_storage *storage, struct stfi_datum *whole,
                                bool covers);

/* Gives the store memory for all of it. On device 0 that is the datum's own copy. */
stf_status stfi_share_all(struct stfi_storage *storage, struct stfi_datum *whole, unsigned store);

/* Releases the slabs of these stores, which own nothing that is needed. As with the datum's own
 * copies, each is forgotten even on failure. */
stf_status stfi_shares_release(struct stfi_storage *storage, struct stfi_datum *whole,
                               uint32_t stores);

#endif
