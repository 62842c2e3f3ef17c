/* Where a multi-device epoch runs. A task's device may change on a hit, and which copies between
 * devices it needs depends on where earlier epochs left the data. So neither is in the plan. Each
 * launch decodes its tasks into a graph of its own, and sets their devices and stores there. An
 * operation of the plan has its task's operands, unless it is a fused kernel. All loops of such a
 * kernel, and all their data, are on one device. */
#ifndef STF_LIB_EXEC_ASSIGNMENT_H
#define STF_LIB_EXEC_ASSIGNMENT_H

#include "lib/data/table.h"
#include "lib/ir/dag.h"

struct stfi_task_extras {
    bool is_generated; /* a loop or a launch, whose kernel has block counters */
    double urgency;    /* tasks with more are issued first, as far as the plan allows */

    /* The devices of a stream task across a grid, which each have an equal share of its operands.
     * The first is the task's own. NULL for any other task. */
    const uint8_t *members;
    unsigned member_count;
};

/* All zero is none. */
struct stfi_assignment {
    struct stfi_dag tasks;
    struct stfi_task_extras *extras; /* by task */
    bool has_urgencies;
    const struct stfi_table *table;
    const uint32_t *slots; /* by datum */
};

/* For an operation of the plan. With no assignment, that is device 0. */
static inline unsigned stfi_device_of(const struct stfi_assignment *assignment,
                                      const struct stfi_op *op) {
    return assignment ? assignment->tasks.ops[op->task].device : 0;
}

static inline struct stfi_datum *stfi_assigned_datum(const struct stfi_assignment *assignment,
                                                     uint32_t number) {
    return &assignment->table->data[assignment->slots[number]];
}

/* The whole of an operand's datum. NULL for data that need no copies. */
static inline struct stfi_datum *stfi_assigned_whole(const struct stfi_assignment *assignment,
                                                     const struct stfi_operand *operand) {
    struct stfi_datum *whole =
        stfi_table_whole(assignment->table, stfi_assigned_datum(assignment, operand->datum));
    return whole->layout.span != 0 && !whole->unified ? whole : NULL;
}

#endif
