/* Copies, fills and uploads. */
#include "moves.h"

void record_copy(struct caller *c) {
    const struct handle *target = take_handle(c);
    const stf_shape *shape = &target->params.shape;
    const struct handle *source = take_handle_like(c, shape->element_size, stf_shape_count(shape));
    stf_copy_params params = {target->data, source->data, take_site(c), {0}};
    params.reserved[2] = take_reserved(c);
    const struct statement statement = {
        &copy_kind,
        {operand_of(c, target, STF_ARG_OUT), operand_of(c, source, STF_ARG_IN)},
        .operand_count = 2};
    TASK(c, &statement, stf_record_copy(c->ctx, &params));
}

void record_write(struct caller *c) {
    const struct handle *target = take_handle(c);
    const stf_shape *shape = &target->params.shape;
    const bool uploads = take_one_in(c->in, 2);
    const struct statement statement = {uploads ? &upload_kind : &fill_kind,
                                        {operand_of(c, target, STF_ARG_OUT)},
                                        1,
                                        .salt = take_byte(c->in)};
    unsigned char bytes[MAX_SPAN];
    stf_write_params params = {target->data, bytes, shape->element_size, take_site(c), {0}};
    if (uploads)
        params.size *= stf_shape_count(shape);
    if (take_mistake(c->in))
        params.size = take_number(c->in, 8);
    if (params.size > sizeof bytes || take_mistake(c->in))
        params.bytes = NULL;
    else
        transfer_bytes(bytes, params.size, statement.salt);
    params.reserved[3] = take_reserved(c);
    if (!uploads && params.bytes && params.size == WORD && params.reserved[3] == 0 &&
        take_one_in(c->in, 2)) {
        uint32_t word = 0;
        memcpy(&word, bytes, sizeof word);
        const stf_type type = type_of(c, target);
        c->must_fail |= type != STF_UNTYPED && type != STF_TYPE_UINT32;
        TASK(c, &statement, stf_fill(c->ctx, target->data, stf_value(uint32_t, word)));
    } else if (uploads)
        TASK(c, &statement, stf_record_upload(c->ctx, &params));
    else
        TASK(c, &statement, stf_record_fill(c->ctx, &params));
}
