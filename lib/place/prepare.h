/* Readying an epoch's data for its places, before it is sealed, and settling them afterwards. */
#ifndef STF_LIB_PLACE_PREPARE_H
#define STF_LIB_PLACE_PREPARE_H

#include "lib/exec/assignment.h"
#include "lib/place/costs.h"
#include "lib/record/epoch.h"

/* For an epoch that is multi-device: chooses the devices, checks the arguments' places, and gives
 * the data their replicas. No contents change. It may be called again after a failure. */
stf_status stfi_places_prepare(struct stfi_assignment *assignment, const struct stfi_epoch *epoch,
                               struct stfi_storage *storage, const struct stfi_costs *costs);

/* For any other: gathers the data that it needs on device 0. */
stf_status stfi_places_gather(const struct stfi_epoch *epoch, struct stfi_storage *storage);

/* Follows either, before stfi_epoch_settle. */
void stfi_places_settle(const struct stfi_epoch *epoch, struct stfi_storage *storage,
                        enum stfi_outcome outcome);

void stfi_assignment_free(struct stfi_assignment *assignment);

/* The scheduler: gives each task of a multi-device epoch its device.
 *
 * Earliest finish time is list scheduling. Tasks are taken by the length of the longest chain that
 * starts with them, and each goes to the member on which it would end first, counting the copies
 * that it would need. The model knows nothing of regions, and takes a tile to be a datum of its
 * own. That can only cost time: order and coherence are the plan's and the directories'. */

/* The store of an operand that asks for no place, until its task has a device. */
#define STFI_WITH_TASK 0xff

/* Sets each task's device and extras. Returns false when out of memory. */
bool stfi_choose_devices(struct stfi_assignment *assignment, const struct stfi_epoch *epoch,
                         const struct stfi_links *links, const struct stfi_costs *costs);

/* The devices whose tasks can use the datum's copy in the store. */
uint32_t stfi_devices_that_reach(const struct stfi_links *links, const struct stfi_datum *whole,
                                 unsigned store);

#endif
