#include "lib/watch/inputs.h"

/* An input may change if the task also names it, or something that overlaps it, as an output. */
static bool must_stay(const struct stfi_turn *turn, uint32_t arg) {
    if (!stfi_turn_uses(turn, arg, STFI_READS) || stfi_kind_moves(turn->task.kind))
        return false;
    const struct stfi_contents input = stfi_turn_contents(turn, arg);
    for (uint32_t other = 0; other < turn->task.arg_count; other++) {
        if (!stfi_turn_uses(turn, other, STFI_WRITES))
            continue;
        const struct stfi_contents output = stfi_turn_contents(turn, other);
        if (other == arg || stfi_layouts_overlap((uintptr_t)input.memory, input.layout,
                                                 (uintptr_t)output.memory, output.layout))
            return false;
    }
    return true;
}

stf_status stfi_inputs_keep(struct stfi_backend *backend, const struct stfi_turn *turn,
                            struct stfi_buffer *kept) {
    stf_status status = STF_OK;
    kept->size = 0;
    for (uint32_t arg = 0; arg < turn->task.arg_count && status == STF_OK; arg++)
        if (must_stay(turn, arg))
            status = stfi_contents_read(backend, stfi_turn_contents(turn, arg), kept);
    return status;
}

static void blame(const struct stfi_turn *turn, uint32_t arg, const unsigned char *before,
                  const unsigned char *after, struct stfi_error *finding) {
    size_t byte = 0;
    while (before[byte] == after[byte])
        byte++;
    stfi_error_set(finding, STF_ERROR_UNDECLARED_WRITE,
                   "%s: it is declared read-only, but the task changed element %zu",
                   stfi_turn_name(turn, arg).text,
                   byte / stfi_turn_contents(turn, arg).layout->element_size);
}

stf_status stfi_inputs_compare(struct stfi_backend *backend, const struct stfi_turn *turn,
                               struct stfi_buffer *kept, struct stfi_error *finding) {
    const size_t end = kept->size;
    size_t start = 0;
    for (uint32_t arg = 0; arg < turn->task.arg_count && finding->status == STF_OK; arg++) {
        if (!must_stay(turn, arg))
            continue;
        const stf_status status = stfi_contents_read(backend, stfi_turn_contents(turn, arg), kept);
        if (status != STF_OK)
            return status;
        const unsigned char *bytes = kept->bytes;
        if (memcmp(bytes + start, bytes + end, kept->size - end) != 0)
            blame(turn, arg, bytes + start, bytes + end, finding);
        start += kept->size - end;
        kept->size = end;
    }
    return STF_OK;
}
