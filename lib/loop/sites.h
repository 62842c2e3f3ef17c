/* The names and files of loops from text. Messages and reports point to them, so they last as long
 * as the context, even if their loop does not. Equal sites share one copy. */
#ifndef STF_LIB_LOOP_SITES_H
#define STF_LIB_LOOP_SITES_H

#include <stf/api.h>

enum { STFI_SITE_BUCKETS = 64 };

/* All zero is an empty set. */
struct stfi_sites {
    struct stfi_kept_site *buckets[STFI_SITE_BUCKETS];
};

/* Points the site to copies of its strings. Returns false when out of memory. */
bool stfi_sites_keep(struct stfi_sites *sites, stf_site *site);

void stfi_sites_free(struct stfi_sites *sites);

#endif
