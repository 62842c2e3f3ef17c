/* The scheduler: gives each task of a spread epoch its device.
 *
 * Earliest finish time is list scheduling. Tasks are taken by the length of the longest chain that
 * starts with them, and each goes to the member on which it would end first, counting the copies
 * that it would need. The model knows nothing of blocks, and takes a tile to be a datum of its own.
 * That can only cost time: order and coherence are the plan's and the directories'. */
#ifndef STF_LIB_PLACE_SCHEDULER_H
#define STF_LIB_PLACE_SCHEDULER_H

#include "lib/backend/spread.h"
#include "lib/place/costs.h"
#include "lib/record/epoch.h"

/* In a spread's stores until then, for an argument that asks for no place. */
#define STFI_WITH_TASK 0xff

/* Sets each task's device, tickets and urgency. Returns false when out of memory. */
bool stfi_choose_devices(struct stfi_spread *spread, const struct stfi_epoch *epoch,
                         const struct stfi_links *links, const struct stfi_costs *costs);

/* The devices whose tasks can use the datum's copy in the store. */
uint32_t stfi_devices_that_reach(const struct stfi_links *links, const struct stfi_datum *whole,
                                 unsigned store);

#endif
