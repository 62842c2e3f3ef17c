/* The dependence analysis: the edges that make any order of a task graph give the results of
 * program order. Whatever needs to know which operation must follow which asks here. */
#ifndef STF_LIB_IR_DEPENDENCES_H
#define STF_LIB_IR_DEPENDENCES_H

#include "lib/ir/dag.h"

/* Goes by the accesses. Before the copies pass there are none, and it goes by the operands, with
 * each tile counting as its whole. Makes at most two edges for each. Returns false when out of
 * memory, with nothing to free. */
bool stfi_find_dependences(const struct stfi_dag *dag, struct stfi_edges *edges);

/* Loop-carried dependences: those between two iterations of a region's body. With them, unrolled
 * copies of the body overlap as far as their data allow, where a barrier would make each wait for
 * all of the one before.
 *
 * The first says whether the operations from `first` up to `end`, which hold no marker, are few and
 * plain enough. Spills are not, and nor are tiles: a change of phase between two iterations has no
 * join. The second makes the pruned edges of two copies of them, numbered from 0, in which every
 * operation follows its own earlier copy. */
bool stfi_can_carry(const struct stfi_dag *plan, uint32_t first, uint32_t end);
bool stfi_find_carried(const struct stfi_dag *plan, uint32_t first, uint32_t end,
                       struct stfi_edges *edges);

#endif
