/* Copies, fills and uploads. */
#include "moves.h"
#include "random/dice.h"

void record_copy(struct caller *c) {
    const struct handle *target = take_handle(c);
    const stf_shape *shape = &target->params.shape;
    const struct handle *source = take_handle_like(c, shape->element_size, stf_shape_count(shape));
    stf_copy_params params = {target->data, source->data, take_site(c), {0}};
    params.reserved[2] = take_reserved(c);
    const struct step step = {
        STEP_COPY, .operands = {operand_of(target, STF_ARG_OUT), operand_of(source, STF_ARG_IN)}};
    TASK(c, &step, stf_record_copy(c->ctx, &params));
}

void record_write(struct caller *c) {
    const struct handle *target = take_handle(c);
    const stf_shape *shape = &target->params.shape;
    const bool uploads = take_one_in(c->in, 2);
    const struct step step = {uploads ? STEP_UPLOAD : STEP_FILL,
                              {operand_of(target, STF_ARG_OUT)},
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
        random_bytes(bytes, params.size, step.salt);
    params.reserved[3] = take_reserved(c);
    if (uploads)
        TASK(c, &step, stf_record_upload(c->ctx, &params));
    else
        TASK(c, &step, stf_record_fill(c->ctx, &params));
}
