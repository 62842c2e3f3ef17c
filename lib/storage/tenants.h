/* The tenants: the data that hold device memory of the library's, in a copy or in replicas.
 * Making room looks at these alone, however many other data there are. */
#ifndef STF_LIB_STORAGE_TENANTS_H
#define STF_LIB_STORAGE_TENANTS_H

#include "lib/storage/storage.h"

/* To be called whenever a datum has gained or lost some. */
void stfi_tenants_update(struct stfi_storage *storage, struct stfi_datum *datum);

#endif
