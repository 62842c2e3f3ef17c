#include "lib/plan/arena.h"

#include "lib/base/size_class.h"

#include <stdlib.h>
#include <string.h>

/* Temporaries take turns in slots. A slot is as large as its largest tenant, and gets its offset
 * once all are known. Only this many vacated slots are remembered, which keeps the pass linear. */
enum { MAX_VACANT = 256 };

struct slot {
    size_t size;
    size_t offset;
    uint32_t last_use; /* the head of a list: the tenant's last write and the reads after it */
    uint32_t patience; /* comparisons that may still be spent on tenants that do not fit */
};

struct use {
    uint32_t op;
    uint32_t previous;
};

struct tenant {
    uint32_t slot; /* plus one; 0 before its first use */
    uint32_t last_op;
};

struct packer {
    const struct stfi_ancestors *ancestry;
    struct tenant *tenants; /* by datum */
    struct use *uses;       /* by access */
    struct slot *slots;
    uint32_t slot_count;
    uint32_t vacant[MAX_VACANT];
    uint32_t vacant_count;
};

static bool is_clear_for(const struct packer *p, struct slot *slot, uint32_t op) {
    for (uint32_t i = slot->last_use; i != STFI_NONE; i = p->uses[i].previous) {
        const uint32_t user = p->uses[i].op;
        if (slot->patience == 0 || user == op || !stfi_precedes(p->ancestry, user, op))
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

static uint32_t choose_slot(struct packer *p, uint32_t op, size_t need, bool may_share) {
    uint32_t best = STFI_NONE;
    size_t best_size = 0;
    for (uint32_t i = p->vacant_count; i-- > 0 && may_share && best_size != need;) {
        struct slot *slot = &p->slots[p->vacant[i]];
        if (fits_better(slot->size, best_size, need) && is_clear_for(p, slot, op)) {
            best = i;
            best_size = slot->size;
        }
    }
    const uint32_t chosen = best == STFI_NONE ? p->slot_count++ : p->vacant[best];
    if (best != STFI_NONE)
        remove_vacant(p, best);
    p->slots[chosen] = (struct slot){
        .size = best_size > need ? best_size : need,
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
    p->uses[index] = (struct use){op, access->mode & STFI_WRITES ? STFI_NONE : slot->last_use};
    slot->last_use = index;
    slot->patience += 4;

    if (op == tenant->last_op) {
        if (p->vacant_count == MAX_VACANT)
            remove_vacant(p, 0);
        p->vacant[p->vacant_count++] = tenant->slot - 1;
    }
}

static void assign_slots(struct packer *p, const struct stfi_schedule *schedule,
                         const uint32_t *states) {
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
                     const struct stfi_ancestors *ancestry, struct stfi_arena *arena) {
    *arena = (struct stfi_arena){0};
    if (schedule->op_count == 0 || schedule->ops[0].kind != STFI_ARENA_ALLOC)
        return true;

    struct packer p = {
        .ancestry = ancestry,
        .tenants = calloc(schedule->datum_count, sizeof *p.tenants),
        .uses = calloc(schedule->access_count, sizeof *p.uses),
        .slots = calloc(schedule->datum_count, sizeof *p.slots),
    };
    if (p.tenants && p.uses && p.slots)
        arena->offsets = calloc(schedule->datum_count, sizeof *arena->offsets);
    if (arena->offsets) {
        assign_slots(&p, schedule, states);
        assign_offsets(&p, schedule->datum_count, arena);
    }
    free(p.tenants);
    free(p.uses);
    free(p.slots);
    return arena->offsets != NULL;
}
