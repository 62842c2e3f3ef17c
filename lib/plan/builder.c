#include "lib/plan/builder.h"

void stfi_builder_access(struct stfi_builder *builder, uint32_t datum, unsigned mode,
                         enum stfi_place place) {
    builder->full = builder->accesses.size / sizeof(struct stfi_access) == STFI_MAX_ACCESSES;
    struct stfi_access *access =
        builder->full ? NULL : stfi_buffer_extend(&builder->accesses, sizeof *access);
    if (!access) {
        builder->failed = true;
        return;
    }
    *access = (struct stfi_access){datum, (uint8_t)mode, (uint8_t)place};
    if (datum < builder->datum_count)
        builder->uses_arena |= stfi_access_in_arena(access, builder->states[datum]);
}

struct stfi_op *stfi_builder_op(struct stfi_builder *builder, enum stfi_kind kind) {
    const bool writes = stfi_kind_is_arena(kind) || stfi_kind_marks(kind);
    if (writes || builder->uses_arena || stfi_key_has_blocks(builder->key))
        stfi_builder_access(builder, builder->datum_count, writes ? STFI_WRITES : STFI_READS,
                            STFI_DEVICE);
    builder->uses_arena = false;
    struct stfi_op *op = builder->failed ? NULL : stfi_buffer_extend(&builder->ops, sizeof *op);
    if (!op) {
        builder->failed = true;
        return NULL;
    }
    const uint32_t access_end = (uint32_t)(builder->accesses.size / sizeof(struct stfi_access));
    *op = builder->origin;
    op->kind = kind;
    op->access_count = access_end - op->first_access;
    builder->origin.first_access = access_end;
    return op;
}

bool stfi_builder_lacks(const struct stfi_builder *builder, uint32_t datum, enum stfi_place place) {
    const unsigned valid = builder->current[datum].valid;
    return !(builder->states[datum] & (STFI_STATE_EMPTY | STFI_STATE_UNIFIED)) && valid != 0 &&
           !(valid & STFI_AT(place));
}

void stfi_builder_make_valid(struct stfi_builder *builder, uint32_t datum, enum stfi_place place) {
    if (!stfi_builder_lacks(builder, datum, place))
        return;
    builder->current[datum].valid |= STFI_AT(place);
    const uint32_t state = builder->states[datum];
    const uint32_t users = place == STFI_HOST ? STFI_STATE_USERS_HOST : STFI_STATE_USERS_DEVICE;
    const bool keep_gaps = (state & users) && (state & STFI_STATE_GAPS);
    stfi_builder_access(builder, datum, STFI_FETCHES, place);
    stfi_builder_op(builder, keep_gaps ? STFI_FETCH_WALK : STFI_FETCH_BLOCK);
}
