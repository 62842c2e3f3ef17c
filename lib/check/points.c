#include "lib/check/points.h"

#include "lib/check/declarations.h"
#include "lib/check/reversal.h"
#include "lib/check/shadows.h"
#include "lib/loop/accesses.h"

#include <setjmp.h>

struct inspection {
    struct stfi_point_visitor visitor;
    struct stfi_loop_check *check;
    const struct stfi_frame_head *head;
    size_t param_count;
    struct stfi_checked_datum data[STF_MAX_LOOP_PARAMS];
    stf_checker_ checkers[STF_MAX_LOOP_PARAMS];
    struct stfi_body_accesses accesses;
    struct stfi_shadows shadows;
    struct stfi_duties duties;

    bool reports;         /* it is not a trial, and nothing has been found yet */
    const int64_t *point; /* that is running, or for a launch its block */
    sigjmp_buf end_of_point;
};

#define REPORT(in, status, about, format, ...)                                                     \
    ((in)->reports = false, (in)->check->param = (about),                                          \
     stfi_error_set(&(in)->check->finding, (status), "in %s, " format,                             \
                    stfi_loop_name((in)->check->description->loop).text, __VA_ARGS__))

static void touch(struct inspection *in, unsigned param, uint64_t offset, bool may_read) {
    const struct stfi_checked_datum *data = &in->data[param];
    const size_t size = data->param->size;
    if (in->reports &&
        !stfi_shadows_touch(&in->shadows, param, data->first + offset * size, size, may_read)) {
        in->check->lacked_memory = true;
        in->reports = false;
    }
}

/* An access that is out of range ends its point. No stand-in for the element would be safe, as the
 * body may go on from its address. */
static int64_t reach(const stf_checker_ *checker, unsigned count, int64_t i, int64_t j, int64_t k,
                     int64_t l) {
    struct inspection *in = checker->state;
    const unsigned param = (unsigned)(checker - in->checkers);
    const struct stfi_checked_datum *data = &in->data[param];
    const int64_t index[STF_MAX_RANK] = {i, j, k, l};
    const struct stfi_description *description = in->check->description;
    const struct stfi_access_at access = {description, data, in->point, count, index};
    const bool is_declared = stfi_param_has_reach(data->param->kind);
    if (is_declared ? !stfi_is_as_declared(&access) : !stfi_is_in_range(data, count, index)) {
        if (in->reports)
            REPORT(in, STF_ERROR_OUT_OF_RANGE, param, "at %s, %s",
                   stfi_name_point(description, in->point).text,
                   is_declared ? stfi_name_undeclared_access(&access).text
                               : stfi_name_bad_access(data, count, index).text);
        siglongjmp(in->end_of_point, 1);
    }
    if (in->reports)
        stfi_duties_note(&in->duties, param, &access);
    const uint64_t offset = stfi_offset_at(data->at, index);
    if (in->accesses.watched >> param & 1)
        touch(in, param, offset, in->accesses.read >> param & 1);
    return (int64_t)offset;
}

static void run_point(struct inspection *in, const stf_operand_ *operands,
                      const stf_sweep_ *sweep) {
    if (sigsetjmp(in->end_of_point, 0) == 0)
        stfi_run_sweep(in->check->description->on_host, operands, sweep);
}

static int64_t number_of(const struct stfi_frame_head *head, const int64_t *point) {
    int64_t number = 0;
    for (unsigned d = STF_MAX_RANK; d-- > 0;)
        number = number * head->count[d] + (point[d] - head->lower[d]);
    return number;
}

static struct stfi_phrase name_numbered(const struct inspection *in, int64_t number) {
    int64_t point[STF_MAX_RANK];
    for (unsigned d = 0; d < STF_MAX_RANK; number /= in->head->count[d++])
        point[d] = in->head->lower[d] + number % in->head->count[d];
    return stfi_name_point(in->check->description, point);
}

/* A conflict is found at the later access, which may be the write. */
static unsigned param_to_blame(const struct inspection *in, const struct stfi_conflict *conflict) {
    if (conflict->both_write || (in->accesses.read >> conflict->param & 1))
        return conflict->param;
    for (unsigned i = 0; i < in->param_count; i++)
        if ((in->accesses.read >> i & 1) && in->data[i].datum == in->data[conflict->param].datum)
            return i;
    return conflict->param;
}

static void visit(struct stfi_point_visitor *visitor, const stf_operand_ *operands,
                  const stf_sweep_ *sweep) {
    struct inspection *in = (struct inspection *)visitor;
    const struct stfi_description *description = in->check->description;
    in->point = description->rank != 0 ? sweep->first_ : &sweep->team_.rank[STF_BLOCK];

    /* A per-element output counts only if the point changes it, and not by an atomic. */
    for (unsigned i = 0; i < in->param_count && !description->has_atomics; i++)
        if (in->shadows.of_param[i].words && stfi_param_is_each(in->data[i].param->kind))
            touch(in, i, stfi_offset_at(in->data[i].at, sweep->first_), false);

    stf_sweep_ checked = *sweep;
    checked.checkers_ = in->checkers;
    run_point(in, operands, &checked);

    struct stfi_conflict c;
    if (in->reports && in->shadows.touches.size != 0 &&
        stfi_shadows_settle(&in->shadows, number_of(in->head, sweep->first_), &c)) {
        c.param = param_to_blame(in, &c);
        REPORT(in, STF_ERROR_DATA_RACE, c.param, "%s %s %s, which %s writes",
               name_numbered(in, c.other).text, c.both_write ? "writes" : "reads",
               stfi_name_element(&in->data[c.param], c.address).text,
               name_numbered(in, c.writer).text);
    }

    unsigned param = 0;
    struct stfi_phrase access;
    if (in->reports && stfi_duties_settle(&in->duties, in->data, in->point, &param, &access))
        REPORT(in, STF_ERROR_NEVER_WRITTEN, param, "%s does not write %s of its STF_POINT_OUT",
               stfi_name_point(description, in->point).text, access.text);
}

static void find_data(struct inspection *in, const stf_host_call *call, const stf_indexing_ *at) {
    const stf_param *params = in->check->description->loop->source.params;
    for (size_t i = 0; i < in->param_count; i++) {
        in->checkers[i] = (stf_checker_){reach, in};
        at += stfi_param_is_indexed(&params[i]);
        if (stfi_param_is_indexed(&params[i]) && !stfi_param_reduces(params[i].kind))
            in->data[i] = (struct stfi_checked_datum){
                &params[i],         call->args[i].ptr,    at - 1,
                in->check->data[i], in->check->wholes[i], in->accesses.addressed >> i & 1};
    }
}

static bool hides_access_to_output(const struct inspection *in) {
    for (size_t i = 0; i < in->param_count; i++)
        for (size_t out = 0; (in->accesses.hidden >> i & 1) && out < in->param_count; out++)
            if (in->data[out].whole == in->data[i].whole &&
                !stfi_param_only_reads(in->data[out].param->kind))
                return true;
    return false;
}

/* Returns false when out of memory. */
static bool prepare_for_races(struct inspection *in, const stf_host_call *call,
                              struct stfi_difference *difference) {
    const struct stfi_description *description = in->check->description;
    const struct stfi_reversal loop = {call, description, in->data, &in->visitor};
    if (description->self_contained && !description->has_atomics && hides_access_to_output(in) &&
        !stfi_try_reversal(&loop, difference))
        return false;
    return stfi_shadows_make(&in->shadows, in->data, in->param_count, in->accesses.watched);
}

int stfi_check_loop(const stf_host_call *call, struct stfi_loop_check *check) {
    const struct stfi_frame *frame = call->args[call->arg_count - 1].ptr;
    const struct stfi_description *description = check->description;
    struct inspection in = {.visitor.visit = visit,
                            .check = check,
                            .head = &frame->head,
                            .param_count = description->loop->source.param_count};
    check->lacked_memory = !stfi_find_accesses(description->loop, &in.accesses);
    find_data(&in, call, frame->at);

    /* The threads of a launch may share data, between its barriers. */
    struct stfi_difference difference = {0};
    if (!check->lacked_memory && description->rank != 0 && stfi_head_points(&frame->head) > 1)
        check->lacked_memory = !prepare_for_races(&in, call, &difference);
    if (!check->lacked_memory && stfi_head_points(&frame->head) != 0)
        check->lacked_memory =
            !stfi_duties_make(&in.duties, description, in.data, in.accesses.unbounded);
    in.reports = true;
    const int code = check->lacked_memory ? 0 : stfi_visit_on_host(call, description, &in.visitor);
    stfi_shadows_free(&in.shadows);
    stfi_duties_free(&in.duties);
    if (in.reports && difference.address)
        REPORT(&in, STF_ERROR_DATA_RACE, difference.param,
               "%s, which %s writes, depends on the order of the points, or on which of them run: "
               "some point touches what another writes",
               stfi_name_element(&in.data[difference.param], difference.address).text,
               stfi_name_point(description, difference.writer).text);
    return code;
}

int stfi_check_loop_on_host(const stf_host_call *call) {
    const struct stfi_frame *frame = call->args[call->arg_count - 1].ptr;
    return stfi_check_loop(call, frame->head.with.counters);
}
