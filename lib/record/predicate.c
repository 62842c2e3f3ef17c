#include "lib/record/predicate.h"

#include "lib/record/task.h"

/* The task's arguments are the predicate's, then the predicate itself and the condition. */
enum { OWN_ARGS = 2 };

static int call_predicate(const stf_host_call *call) {
    stf_host_call inner = *call;
    inner.arg_count -= OWN_ARGS;
    const int result = stf_host_value(call, inner.arg_count, stf_host_function)(&inner);
    *stf_host_pointer(call, inner.arg_count + 1, unsigned char) = result > 0;
    return result < 0 ? result : 0;
}

/* A value that the argument holds, or that recording will refuse, has nothing to copy. */
static size_t bytes_to_copy(const stf_arg *arg) {
    const bool sound = arg->kind == STF_ARG_VALUE && arg->held == 0 && arg->as.value.bytes &&
                       arg->as.value.size <= STFI_MAX_VALUE_BYTES;
    return sound ? arg->as.value.size : 0;
}

stf_status stfi_predicate_keep(struct stfi_open_block *block, const stf_arg *args, size_t arg_count,
                               struct stfi_error *error) {
    if ((!args && arg_count != 0) || arg_count > STFI_MAX_ARGS)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "the arguments are NULL, or too many");
    block->arg_count = arg_count + OWN_ARGS;
    size_t size = block->arg_count * sizeof(stf_arg);
    for (size_t i = 0; i < arg_count; i++)
        size += bytes_to_copy(&args[i]);
    stf_arg *kept = stfi_buffer_extend(&block->call, size);
    if (!kept)
        return stfi_fail_host_memory(error, "a predicate's arguments");

    unsigned char *bytes = (unsigned char *)(kept + block->arg_count);
    for (size_t i = 0; i < arg_count; i++) {
        kept[i] = args[i];
        if (bytes_to_copy(&args[i]) != 0)
            kept[i].as.value.bytes = memcpy(bytes, args[i].as.value.bytes, args[i].as.value.size);
        bytes += bytes_to_copy(&args[i]);
    }
    kept[arg_count] = stf_value_bytes(&block->params.predicate, sizeof block->params.predicate);
    kept[arg_count + 1] = stf_out(block->params.condition);
    return STF_OK;
}

stf_status stfi_predicate_record(struct stfi_recorder *recorder,
                                 const struct stfi_open_block *block) {
    return stfi_record_function(recorder, STFI_HOST_CALL, call_predicate, &block->params.site,
                                block->call.bytes, block->arg_count);
}
