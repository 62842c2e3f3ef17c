/* Copies, fills and uploads. Which node each becomes depends on layouts and sizes, which are not in
 * the key, so it is decided here and recorded as the task's kind. */
#include "lib/data/type.h"
#include "lib/record/task.h"

#include <string.h>

/* `position` counts as the task's arguments do: the target is 1. */
static stf_status find_operand(struct stfi_recorder *recorder, stf_data handle, int position,
                               const struct stfi_datum **datum) {
    *datum = stfi_table_find(recorder->table, handle);
    if (*datum && (*datum)->memory != STFI_MEMORY_TOKEN)
        return STF_OK;
    const stf_status status = *datum ? STF_ERROR_INVALID_ARGUMENT : STF_ERROR_INVALID_HANDLE;
    if (*datum)
        stfi_error_set(recorder->error, status, "%s has no contents", stfi_datum_name(*datum).text);
    else
        stfi_table_explain(recorder->table, handle, recorder->error);
    stfi_error_prefix(recorder->error, "argument %d", position);
    return status;
}

/* Managed memory is left to the kernel, as CUDA may treat it like pageable memory in a copy. */
static bool suits_copy_engine(const struct stfi_recorder *recorder,
                              const struct stfi_datum *datum) {
    return !datum->layout.has_gaps &&
           stfi_table_whole(recorder->table, datum)->memory != STFI_MEMORY_UNIFIED;
}

static bool are_conformable(const struct stfi_layout *a, const struct stfi_layout *b) {
    return a->element_size == b->element_size &&
           (memcmp(a->extent, b->extent, sizeof a->extent) == 0 ||
            (a->packed && b->packed && a->span == b->span));
}

static stf_status append(struct stfi_recorder *recorder, enum stfi_kind kind, bool empty,
                         const stf_site *site, const stf_arg *args, size_t arg_count) {
    const struct stfi_draft draft = {
        .kind = kind, .empty = empty, .expected = STFI_ANY_PARAMS, .site = site};
    return stfi_record_task(recorder, &draft, args, arg_count);
}

static int copy_on_host(const stf_host_call *call) {
    const struct stfi_layout target = stfi_layout_again(call->args[0].shape);
    const struct stfi_layout source = stfi_layout_again(call->args[1].shape);
    const struct stfi_traversal walk = stfi_traversal_copy(&target, &source);
    stfi_traversal_run(&walk, call->args[0].ptr, call->args[1].ptr);
    return 0;
}

stf_status stfi_record_copy(struct stfi_recorder *recorder, const stf_copy_params *params) {
    const struct stfi_datum *target = NULL;
    const struct stfi_datum *source = NULL;
    stf_status status = find_operand(recorder, params->target, 1, &target);
    if (status == STF_OK)
        status = find_operand(recorder, params->source, 2, &source);
    if (status == STF_OK)
        status = stfi_check_type(stfi_table_whole(recorder->table, target),
                                 stfi_table_whole(recorder->table, source)->type, "the source",
                                 STF_ERROR_INVALID_ARGUMENT, recorder->error);
    if (status != STF_OK)
        return status;

    const struct stfi_layout *to = &target->layout;
    const struct stfi_layout *from = &source->layout;
    if (!are_conformable(to, from))
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT,
                         "the shapes differ: %s has %zu x %zu x %zu x %zu elements of %zu bytes, "
                         "and %s has %zu x %zu x %zu x %zu of %zu",
                         stfi_datum_name(target).text, to->extent[0], to->extent[1], to->extent[2],
                         to->extent[3], to->element_size, stfi_datum_name(source).text,
                         from->extent[0], from->extent[1], from->extent[2], from->extent[3],
                         from->element_size);

    if (target != source &&
        stfi_table_whole(recorder->table, target) == stfi_table_whole(recorder->table, source) &&
        stfi_layouts_overlap(target->family.offset, to, source->family.offset, from))
        return stfi_fail(recorder->error, STF_ERROR_OVERLAP,
                         "the source and the target are overlapping parts of %s",
                         stfi_datum_name(stfi_table_whole(recorder->table, target)).text);

    const bool one_run = suits_copy_engine(recorder, target) &&
                         suits_copy_engine(recorder, source) &&
                         stfi_traversal_copy(to, from).rank == 0;
    const stf_arg args[] = {stf_out(params->target), stf_in(params->source)};
    const bool empty = to->span == 0 || target == source;
    if (recorder->on_host && !empty)
        return stfi_record_function(recorder, STFI_HOST_CALL, copy_on_host, &params->site, args, 2);
    return append(recorder, one_run ? STFI_COPY_CONTIGUOUS : STFI_COPY_STRIDED, empty,
                  &params->site, args, 2);
}

/* Host tasks that stand in for a fill or an upload at the host place, or whose value is too large
 * for a kernel's parameter. Their arguments already get a copy per launch in flight. */
static int write_on_host(const stf_host_call *call,
                         struct stfi_traversal (*walk_to)(const struct stfi_layout *)) {
    const struct stfi_layout layout = stfi_layout_again(call->args[0].shape);
    const struct stfi_traversal walk = walk_to(&layout);
    stfi_traversal_run(&walk, call->args[0].ptr, call->args[1].ptr);
    return 0;
}

static int fill_on_host(const stf_host_call *call) {
    return write_on_host(call, stfi_traversal_fill);
}

static int upload_on_host(const stf_host_call *call) {
    return write_on_host(call, stfi_traversal_unpack);
}

stf_status stfi_record_fill(struct stfi_recorder *recorder, const stf_write_params *params) {
    const struct stfi_datum *target = NULL;
    stf_status status = find_operand(recorder, params->target, 1, &target);
    if (status == STF_OK)
        status = stfi_check_type(stfi_table_whole(recorder->table, target), stfi_fill_type(params),
                                 "the value", STF_ERROR_INVALID_ARGUMENT, recorder->error);
    if (status != STF_OK)
        return status;
    const size_t size = target->layout.element_size;
    if (!params->bytes && params->size == 0)
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT,
                         "argument 2 must be a value, as stf_value makes");
    if (params->size != size)
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT,
                         "the value has %zu bytes, but the elements of %s have %zu", params->size,
                         stfi_datum_name(target).text, size);

    const stf_arg args[] = {stf_out(params->target), stf_value_bytes(params->bytes, size)};
    if (size > STFI_INLINE_BYTES || recorder->on_host)
        return stfi_record_function(recorder, STFI_HOST_CALL, fill_on_host, &params->site, args, 2);
    const struct stfi_datum *whole = stfi_table_whole(recorder->table, target);
    const bool aligned =
        whole->memory != STFI_MEMORY_DEVICE || (uintptr_t)whole->wrapped % size == 0;
    const bool memset_can =
        (size == 1 || size == 2 || size == 4) && aligned && suits_copy_engine(recorder, target);
    return append(recorder, memset_can ? STFI_FILL_MEMSET : STFI_FILL_KERNEL,
                  target->layout.span == 0, &params->site, args, 2);
}

stf_status stfi_record_upload(struct stfi_recorder *recorder, const stf_write_params *params) {
    const struct stfi_datum *target = NULL;
    const stf_status status = find_operand(recorder, params->target, 1, &target);
    if (status != STF_OK)
        return status;
    const size_t size = stfi_layout_bytes(&target->layout);
    if (params->size != size)
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT,
                         "it is given %zu bytes, but the elements of %s have %zu in all",
                         params->size, stfi_datum_name(target).text, size);
    if (!params->bytes && size != 0)
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT, "the bytes are NULL");

    stf_arg args[] = {stf_out(params->target), stf_value_bytes(params->bytes, size)};
    if (size > STFI_INLINE_BYTES || (recorder->on_host && size != 0))
        return stfi_record_function(recorder, STFI_HOST_CALL, upload_on_host, &params->site, args,
                                    2);

    /* Padded to one size, so that other lengths are cache hits. */
    unsigned char padded[STFI_INLINE_BYTES] = {0};
    if (size != 0)
        memcpy(padded, params->bytes, size);
    args[1] = stf_value_bytes(padded, sizeof padded);
    return append(recorder, STFI_UPLOAD, size == 0, &params->site, args, 2);
}
