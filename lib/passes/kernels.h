/* The kernels that a context has generated, by their trees. Plans point into it, and it outlives
 * them. So planning an epoch again generates no text, and gives the same verdicts. */
#ifndef STF_LIB_PASSES_KERNELS_H
#define STF_LIB_PASSES_KERNELS_H

#include "lib/ir/kernel.h"

enum { STFI_KERNEL_BUCKETS = 256 };

/* How many distinct groups one loop may lead. Without a bound, a program that keeps recording new
 * combinations of its loops would compile without end. */
#define STFI_MOST_GROUPS_LED 32

struct stfi_kernel_entry;

/* All zero is an empty one. */
struct stfi_kernel_table {
    struct stfi_kernel_entry *buckets[STFI_KERNEL_BUCKETS];
    struct stfi_buffer identity; /* working space */
};

/* Finds the scheduled tree's kernel, or else generates it. *found is NULL if that would pass the
 * bound. With `verifies` it generates the text anyway, and fails if the table has another. */
stf_status stfi_kernel_table_find(struct stfi_kernel_table *table, const struct stfi_kernel *tree,
                                  bool verifies, struct stfi_generated **found,
                                  struct stfi_error *error);

void stfi_kernel_table_clear(struct stfi_kernel_table *table);

#endif
