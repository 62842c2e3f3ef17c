/* Allocation: plain, pinned, managed and from pools. */
#ifndef STF_TESTS_SIM_MEMORY_H
#define STF_TESTS_SIM_MEMORY_H

#include "block.h"

/* Books a block as allocated, and returns its address. The allocation owns the reference. */
void *sim_memory_hand_out(struct sim_block *block);

/* Books the allocation that starts at `address` as freed, and passes its reference to the caller.
 * NULL, with a violation, if there is none. */
struct sim_block *sim_memory_take_back(const void *address, bool pinned);

void sim_memory_usage(struct sim_usage *usage);
/* Pinned and managed memory. Charging fails if too little is left. */
bool sim_host_charge(size_t bytes);
void sim_host_refund(size_t bytes);

bool sim_pool_lets_in(const struct sim_pool *pool, int device);

/* The pools that are not for the whole process. */
size_t sim_private_pools(void);

void sim_reset_memory(void);

/* Returns a freed block's bytes to its pool. */
void sim_pool_refund(struct sim_pool *pool, size_t bytes);

/* At a synchronisation, pools give up what they hold beyond their release thresholds. */
void sim_pools_release_excess(void);
void sim_reset_pools(void);

#endif
