/* The memory behind replicas. All here is called between the back end's enter and leave. */
#ifndef STF_LIB_STORAGE_REPLICAS_H
#define STF_LIB_STORAGE_REPLICAS_H

#include "lib/data/replicas.h"
#include "lib/storage/storage.h"

/* Gives the datum replicas, with no memory yet, unless it has some. */
stf_status stfi_replicas_add(struct stfi_storage *storage, struct stfi_datum *whole);

/* In place of stfi_storage_prepare: gives it memory in the wanted stores, and a directory. */
stf_status stfi_replicas_prepare(struct stfi_storage *storage, struct stfi_datum *whole);

/* Queues the copies that give device 0 all of the device copy, if that is valid. */
stf_status stfi_replicas_gather(struct stfi_storage *storage, struct stfi_datum *whole);

/* Releases those that hold nothing that is not valid elsewhere. Unless a pending task or a freeze
 * is using the datum, the host counts as elsewhere. */
stf_status stfi_replicas_drop_spare(struct stfi_storage *storage, struct stfi_datum *whole);

/* For a datum whose device copy is not needed any more. Goes on after a failure. */
stf_status stfi_replicas_release(struct stfi_storage *storage, struct stfi_datum *whole);

#endif
