#include "lib/watch/inputs.h"

static bool must_stay(const struct stfi_turn *turn, uint32_t arg) {
    return stfi_turn_uses(turn, arg, STFI_READS) && !stfi_turn_uses(turn, arg, STFI_WRITES) &&
           !stfi_kind_moves(turn->task.kind);
}

/* An element of an input may change if it also lies in an output of the task. */
static bool is_in_output(const struct stfi_turn *turn, struct stfi_contents input, size_t element) {
    const size_t size = input.layout->element_size;
    const struct stfi_layout one = {.span = size, .element_size = size, .extent = {1, 1, 1, 1}};
    uintptr_t address = (uintptr_t)input.memory;
    for (unsigned d = 0; d < input.layout->rank; element /= input.layout->extent[d++])
        address += element % input.layout->extent[d] * input.layout->stride[d] * size;
    for (uint32_t arg = 0; arg < turn->task.arg_count; arg++) {
        if (!stfi_turn_uses(turn, arg, STFI_WRITES))
            continue;
        const struct stfi_contents output = stfi_turn_contents(turn, arg);
        if (stfi_layouts_overlap(address, &one, (uintptr_t)output.memory, output.layout))
            return true;
    }
    return false;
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
    const struct stfi_contents input = stfi_turn_contents(turn, arg);
    const size_t size = input.layout->element_size;
    const size_t count = stfi_layout_bytes(input.layout) / size;
    for (size_t i = 0; i < count && finding->status == STF_OK; i++)
        if (memcmp(before + i * size, after + i * size, size) != 0 && !is_in_output(turn, input, i))
            stfi_error_set(finding, STF_ERROR_UNDECLARED_WRITE,
                           "%s: it is declared read-only, but the task changed element %zu",
                           stfi_turn_name(turn, arg).text, i);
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
