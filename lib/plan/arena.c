#include "lib/plan/arena.h"

#include "lib/base/size_class.h"

#include <stdlib.h>
#include <string.h>

/* Temporaries take turns in slots. A slot is as large as its largest tenant, and gets its offset
 * once all are known. A temporary is offered the slots that were vacated last, and those that its
 * task's parents vacated, however long ago. The bounds keep the pass linear. */
enum { MAX_VACANT = 256, MAX_PARENTS = 16, MAX_PARENT_ACCESSES = 16 };

struct slot {
    size_t size;
    size_t offset;
    uint32_t last_use; /* the head of a list: the tenant's last write and the reads after it */
    uint32_t patience; /* comparisons that may still be spent on tenants that do not fit */
    bool vacant;
};

struct use {
    uint32_t op;
    uint32_t previous;
    uint32_t vacates; /* a slot plus one, if this is its tenant's last use */
};

struct tenant {
    uint32_t slot; /* plus one; 0 before its first use */
    uint32_t last_op;
};

struct packer {
    const struct stfi_schedule *schedule;
    const struct stfi_edges *edges;
    const struct stfi_ancestors *ancestry;
    uint32_t *child_counts; /* by operation, freeing the arena aside */
    struct tenant *tenants; /* by datum */
    struct use *uses;       /* by access */
    struct slot *slots;
    uint32_t slot_count;
    uint32_t vacant[MAX_VACANT];
    uint32_t vacant_count;
};

/* `parent` is known to come before `op`, or is STFI_NONE. */
static bool is_clear_for(const struct packer *p, struct slot *slot, uint32_t op, uint32_t parent) {
    for (uint32_t i = slot->last_use; i != STFI_NONE; i = p->uses[i].previous) {
        const uint32_t user = p->uses[i].op;
        if (slot->patience == 0 || user == op ||
            (user != parent && !stfi_precedes(p->ancestry, user, op)))
            return false;
        slot->patience--;
    }
    return true;
}

/* The smallest slot that is large enough is best, and failing that the largest. */
static bool fits_better(size_t size, size_t rival, size_t need) {
    return rival >= need ? size >= need && size < rival : size > rival;
}

static void remove_vacant(struct packer *p, uint32_t position) {
    p->vacant_count--;
    memmove(p->vacant + position, p->vacant + position + 1,
            (p->vacant_count - position) * sizeof *p->vacant);
}

struct search {
    uint32_t op;
    size_t need;
    uint32_t best;
    size_t best_size;
};

static void offer(struct packer *p, struct search *search, uint32_t candidate, uint32_t parent) {
    struct slot *slot = &p->slots[candidate];
    if (slot->vacant && fits_better(slot->size, search->best_size, search->need) &&
        is_clear_for(p, slot, search->op, parent)) {
        search->best = candidate;
        search->best_size = slot->size;
    }
}

/* Two rounds: first the parents with no other child, whose slots no other task is as sure to get.
 */
static void offer_parents_slots(struct packer *p, struct search *search) {
    const uint32_t *parents = p->edges->from + p->edges->start[search->op];
    const uint32_t count = stfi_edges_into(p->edges, search->op);
    const uint32_t tried = count < MAX_PARENTS ? count : MAX_PARENTS;
    for (uint32_t i = 0; i < 2 * tried; i++) {
        const uint32_t parent = parents[i < tried ? i : i - tried];
        if ((p->child_counts[parent] == 1) != (i < tried))
            continue;
        const struct stfi_op *op = &p->schedule->ops[parent];
        for (uint32_t a = 0; a < op->access_count && a < MAX_PARENT_ACCESSES; a++)
            if (p->uses[op->first_access + a].vacates != 0)
                offer(p, search, p->uses[op->first_access + a].vacates - 1, parent);
    }
}

static uint32_t choose_slot(struct packer *p, uint32_t op, size_t need, bool may_share) {
    struct search search = {.op = op, .need = need, .best = STFI_NONE};
    if (may_share)
        offer_parents_slots(p, &search);
    for (uint32_t i = p->vacant_count; i-- > 0 && may_share && search.best_size != need;)
        offer(p, &search, p->vacant[i], STFI_NONE);

    const uint32_t chosen = search.best == STFI_NONE ? p->slot_count++ : search.best;
    for (uint32_t i = p->vacant_count; search.best != STFI_NONE && i-- > 0;)
        if (p->vacant[i] == chosen)
            remove_vacant(p, i);
    p->slots[chosen] = (struct slot){
        .size = search.best_size > need ? search.best_size : need,
        .last_use = STFI_NONE,
        .patience = MAX_VACANT,
    };
    return chosen;
}

static void track_use(struct packer *p, uint32_t op, uint32_t index,
                      const struct stfi_access *access, uint32_t state) {
    struct tenant *tenant = &p->tenants[access->datum];
    /* A first use that only reads is a tile's, and other tiles' uses need not follow it. */
    if (tenant->slot == 0)
        tenant->slot = 1 + choose_slot(p, op, stfi_size_class_bytes(stfi_state_size_class(state)),
                                       access->mode != STFI_READS);

    /* The hazards put a write after every earlier use, so it alone stands for them. */
    struct slot *slot = &p->slots[tenant->slot - 1];
    p->uses[index] = (struct use){op, access->mode & STFI_WRITES ? STFI_NONE : slot->last_use, 0};
    slot->last_use = index;
    slot->patience += 4;

    if (op == tenant->last_op) {
        if (p->vacant_count == MAX_VACANT)
            remove_vacant(p, 0);
        p->vacant[p->vacant_count++] = tenant->slot - 1;
        slot->vacant = true;
        p->uses[index].vacates = tenant->slot;
    }
}

static void assign_slots(struct packer *p, const uint32_t *states) {
    const struct stfi_schedule *schedule = p->schedule;
    for (uint32_t e = 0; e < p->edges->start[schedule->op_count - 1]; e++)
        p->child_counts[p->edges->from[e]]++;

    /* The first sweep finds each temporary's last use, and the second places it. */
    for (int sweep = 0; sweep < 2; sweep++) {
        for (uint32_t op = 0; op < schedule->op_count; op++) {
            const uint32_t first = schedule->ops[op].first_access;
            for (uint32_t i = first; i < first + schedule->ops[op].access_count; i++) {
                const struct stfi_access *access = &schedule->accesses[i];
                if (access->datum == schedule->datum_count ||
                    !stfi_access_in_arena(access, states[access->datum]))
                    continue;
                if (sweep == 0)
                    p->tenants[access->datum].last_op = op;
                else
                    track_use(p, op, i, access, states[access->datum]);
            }
        }
    }
}

static void assign_offsets(struct packer *p, uint32_t datum_count, struct stfi_arena *arena) {
    for (uint32_t i = 0; i < p->slot_count && arena->size <= STFI_MAX_BYTES; i++) {
        p->slots[i].offset = arena->size;
        arena->size += p->slots[i].size;
    }
    for (uint32_t datum = 0; datum < datum_count; datum++)
        if (p->tenants[datum].slot != 0)
            arena->offsets[datum] = p->slots[p->tenants[datum].slot - 1].offset;
}

bool stfi_plan_arena(const struct stfi_schedule *schedule, const uint32_t *states,
                     const struct stfi_edges *edges, const struct stfi_ancestors *ancestry,
                     struct stfi_arena *arena) {
    *arena = (struct stfi_arena){0};
    if (schedule->op_count == 0 || schedule->ops[0].kind != STFI_ARENA_ALLOC)
        return true;

    struct packer p = {
        .schedule = schedule,
        .edges = edges,
        .ancestry = ancestry,
        .child_counts = calloc(schedule->op_count, sizeof *p.child_counts),
        .tenants = calloc(schedule->datum_count, sizeof *p.tenants),
        .uses = calloc(schedule->access_count, sizeof *p.uses),
        .slots = calloc(schedule->datum_count, sizeof *p.slots),
    };
    size_t *offsets = calloc(schedule->datum_count, sizeof *offsets);
    if (p.child_counts && p.tenants && p.uses && p.slots && offsets) {
        arena->offsets = offsets;
        assign_slots(&p, states);
        assign_offsets(&p, schedule->datum_count, arena);
    } else {
        free(offsets);
    }
    free(p.child_counts);
    free(p.tenants);
    free(p.uses);
    free(p.slots);
    return arena->offsets != NULL;
}
