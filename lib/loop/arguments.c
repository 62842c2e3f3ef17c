#include "lib/loop/arguments.h"

#include "lib/base/size.h"
#include "lib/data/type.h"
#include "lib/loop/neighbourhoods.h"
#include "lib/record/recorder.h"

#include <inttypes.h>

/* Arguments of one call that are the same datum, or parts of it. */

struct argument {
    size_t position;
    stf_param_kind kind;
    const struct stfi_datum *datum;
    const stf_indexing_ *at; /* if it is indexed */
};

/* The elements that the loop can reach through a parameter. */
struct reach {
    size_t offset; /* in bytes, into the whole */
    struct stfi_layout layout;
};

static struct reach reach_of(const struct stfi_frame_head *head, unsigned rank,
                             struct argument use) {
    struct reach reach = {use.datum->family.offset, use.datum->layout};
    if (!stfi_param_is_at_point(use.kind))
        return reach;
    stf_shape shape = {.element_size = reach.layout.element_size, .rank = STF_MAX_RANK};
    uint64_t first = (uint64_t)use.at->offset;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        const bool is_further = d >= rank && stfi_param_has_reach(use.kind);
        shape.extent[d] = (size_t)(is_further ? use.at->extent[d] : head->count[d]);
        shape.stride[d] = shape.extent[d] > 1 ? (size_t)use.at->stride[d] : 1;
        first += (uint64_t)head->lower[d] * (uint64_t)use.at->stride[d];
    }
    reach.layout = stfi_layout_again(shape);
    reach.offset += first * shape.element_size;
    return reach;
}

/* Whether a point reaches one element, and no other point reaches that. */
static bool is_own_element(struct argument use, unsigned rank) {
    return stfi_param_is_each(use.kind) ||
           (stfi_param_is_at_point(use.kind) && use.datum->layout.rank <= rank);
}

/* Whether one point can reach an element through `a` that another point can reach through `b`. */
static bool points_meet(const struct stfi_frame_head *head, unsigned rank, struct argument a,
                        struct argument b) {
    const bool by_element = is_own_element(a, rank) && is_own_element(b, rank);
    if ((a.datum == b.datum && by_element) || (rank != 0 && stfi_head_points(head) <= 1))
        return false;
    const struct reach first = reach_of(head, rank, a);
    const struct reach second = reach_of(head, rank, b);
    if (by_element && first.offset == second.offset &&
        memcmp(first.layout.stride, second.layout.stride, sizeof first.layout.stride) == 0)
        return false;
    return stfi_layouts_overlap(first.offset, &first.layout, second.offset, &second.layout);
}

/* A reduction's only result is stored after every point has run. A row's is not. */
static bool is_written_by_points(const struct stfi_description *description, stf_param_kind kind) {
    return stfi_param_reduces(kind) ? description->kept != 0 : !stfi_param_only_reads(kind);
}

/* Other outputs may overlap, as the body can write them on conditions, or by atomics. */
static bool is_always_written(const struct stfi_description *description, struct argument use) {
    return stfi_param_overwrites(use.kind) && !stfi_loop_skips_points(description);
}

static bool data_overlap(struct argument a, struct argument b) {
    return stfi_layouts_overlap(a.datum->family.offset, &a.datum->layout, b.datum->family.offset,
                                &b.datum->layout);
}

/* The rule against any overlap of two arguments that are not inputs by value, or NULL. A kernel
 * that scans works on copies of all its elements. */
static const char *rule_against_overlap(const struct stfi_description *description,
                                        stf_param_kind a, stf_param_kind b) {
    if (description->kept != 0 && (stfi_param_reduces(a) || stfi_param_reduces(b)))
        return "only an input by value may overlap the results of rows";
    if (description->scans != 0 && (stfi_param_is_each(a) || stfi_param_is_each(b)))
        return "only an input by value may overlap a per-element output of a loop that scans";
    return NULL;
}

static stf_status refuse_overlap(struct argument earlier, struct argument later, const char *rule,
                                 struct stfi_error *error) {
    return stfi_fail(error, STF_ERROR_OVERLAP, "%s overlaps argument %zu, and %s",
                     stfi_datum_name(later.datum).text, earlier.position + 1, rule);
}

static stf_status compare_pointers(const struct stfi_frame_head *head,
                                   struct stfi_loop_traits *traits, struct argument earlier,
                                   struct argument later, struct stfi_error *error) {
    const struct stfi_description *description = traits->description;
    if (stfi_param_reduces(earlier.kind) && stfi_param_reduces(later.kind) &&
        earlier.datum->family.offset == later.datum->family.offset)
        return stfi_fail(error, STF_ERROR_OVERLAP, "%s is already the result of argument %zu",
                         stfi_datum_name(later.datum).text, earlier.position + 1);
    const char *rule = rule_against_overlap(description, earlier.kind, later.kind);
    if (rule && data_overlap(earlier, later))
        return refuse_overlap(earlier, later, rule, error);
    if (is_own_element(earlier, description->rank) && is_own_element(later, description->rank) &&
        (is_always_written(description, earlier) || is_always_written(description, later)) &&
        points_meet(head, description->rank, earlier, later))
        return stfi_fail(error, STF_ERROR_OVERLAP,
                         "%s has elements that other points write as argument %zu",
                         stfi_datum_name(later.datum).text, earlier.position + 1);
    traits->elements_alias |= stfi_param_is_each(earlier.kind) || stfi_param_is_each(later.kind);
    return STF_OK;
}

/* Compares the datum of parameter `last` with those before it, all of which the frame holds.
 * `data` has one for each parameter, or NULL for a value. It refuses outputs that must collide, and
 * notes aliases in the traits. It sets a bit of *overwritten for each input by value that the loop
 * may write before every point has read it. */
static stf_status check_aliases(const struct stfi_frame *frame, struct stfi_loop_traits *traits,
                                const struct stfi_table *table,
                                const struct stfi_datum *const *data, size_t last,
                                uint32_t *overwritten, struct stfi_error *error) {
    const struct stfi_description *description = traits->description;
    const stf_param *params = description->loop->source.params;
    const struct argument later = {last, params[last].kind, data[last],
                                   frame->at +
                                       stfi_indexings_before(&description->loop->source, last)};

    const stf_indexing_ *at = frame->at;
    stf_status status = STF_OK;
    for (size_t i = 0; i < last && status == STF_OK; at += stfi_param_is_indexed(&params[i++])) {
        if (!data[i])
            continue;
        const struct argument earlier = {i, params[i].kind, data[i], at};
        if (stfi_table_whole(table, earlier.datum) != stfi_table_whole(table, later.datum))
            continue;
        traits->data_alias |=
            !stfi_param_only_reads(earlier.kind) || !stfi_param_only_reads(later.kind);
        const struct argument input = stfi_param_is_loaded(earlier.kind) ? earlier : later;
        const struct argument other = stfi_param_is_loaded(earlier.kind) ? later : earlier;
        if ((earlier.kind == STF_PARAM_BINS || later.kind == STF_PARAM_BINS) &&
            data_overlap(earlier, later))
            status = refuse_overlap(earlier, later, "nothing may overlap bins", error);
        else if (!stfi_param_is_loaded(input.kind))
            status = compare_pointers(&frame->head, traits, earlier, later, error);
        else if (is_written_by_points(description, other.kind) &&
                 points_meet(&frame->head, description->rank, input, other))
            *overwritten |= UINT32_C(1) << input.position;
    }
    return status;
}

static stf_status set_box(struct stfi_frame *frame, const struct stfi_description *description,
                          const stf_box *box, struct stfi_error *error) {
    const unsigned rank = description->rank;
    if (rank != 0 && box->rank != rank)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "the box has rank %u, but the loop has rank %u", box->rank, rank);
    unsigned empty = 0; /* a bit for each index */
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        const int64_t lower = d < rank ? box->lower[d] : 0;
        const int64_t upper = d < rank ? box->upper[d] : 1;
        if (lower <= -STFI_MAX_INDEX || lower >= STFI_MAX_INDEX || upper <= -STFI_MAX_INDEX ||
            upper >= STFI_MAX_INDEX)
            return stfi_fail(error, STF_ERROR_TOO_LARGE, "the box's bounds must lie within +-2^62");
        frame->head.lower[d] = lower;
        frame->head.count[d] = upper - lower;
        empty |= (unsigned)(upper <= lower) << d;
    }
    int64_t points = 1;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        if (empty && ((empty & description->kept) || !(description->kept >> d & 1)))
            frame->head.count[d] = 0;
        if (__builtin_mul_overflow(points, frame->head.count[d], &points) ||
            points >= STFI_MAX_INDEX)
            return stfi_fail(error, STF_ERROR_TOO_LARGE, "the box must have under 2^62 points");
    }
    return STF_OK;
}

/* Unsigned, as the offset of index 0 may be far outside the datum. */
static void set_indexing(stf_indexing_ *at, const struct stfi_datum *datum) {
    uint64_t offset = 0;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        at->stride[d] = (int64_t)datum->layout.stride[d];
        at->extent[d] = (int64_t)datum->layout.extent[d];
        offset -= (uint64_t)datum->origin[d] * datum->layout.stride[d];
    }
    at->offset = (int64_t)offset;
}

static stf_status check_datum(const stf_param *param, const struct stfi_datum *datum,
                              struct stfi_error *error) {
    const struct stfi_layout *layout = &datum->layout;
    if (datum->memory == STFI_MEMORY_TOKEN)
        return stfi_fail(error, STF_ERROR_SIGNATURE, "%s has no elements",
                         stfi_datum_name(datum).text);
    if (layout->element_size != param->size)
        return stfi_fail(
            error, STF_ERROR_SIGNATURE, "%s has elements of %zu bytes, but %.100s has %zu",
            stfi_datum_name(datum).text, layout->element_size, param->type, param->size);
    if (!stfi_param_is_indexed(param) && layout->span != param->size)
        return stfi_fail(error, STF_ERROR_SIGNATURE, "%s has %zu elements, and must have one",
                         stfi_datum_name(datum).text, stfi_layout_bytes(layout) / param->size);
    return STF_OK;
}

/* A misaligned access faults the device. Memory that a device would get an aligned copy of is
 * refused too, so that a program means the same on every back end. */
static stf_status check_aligned(const stf_param *param, const struct stfi_datum *whole,
                                struct stfi_error *error) {
    const size_t alignment = param->kind == STF_PARAM_BINS ? param->size : param->alignment;
    if (alignment == 0 || whole->layout.span == 0 ||
        ((uintptr_t)whole->wrapped & (alignment - 1)) == 0)
        return STF_OK;
    return stfi_fail(error, STF_ERROR_SIGNATURE, "%s is not aligned to the %zu bytes of %.100s",
                     stfi_datum_name(whole).text, alignment, param->type);
}

/* It keeps the argument's place. The head is stored at once, as it is loaded so: a load that spans
 * several recent stores must wait for them. */
static void set_access(stf_arg *access, const stf_param *param, const stf_arg *given,
                       bool covered) {
    const stf_param_kind kind = param->kind;
    uint64_t head = covered ? STF_ARG_OUT : STFI_PARTLY_OUT_HEAD;
    if (stfi_param_only_reads(kind))
        head = STF_ARG_IN;
    else if (kind == STF_PARAM_INOUT || kind == STF_PARAM_EACH_INOUT ||
             kind == STF_PARAM_POINT_INOUT || param->accumulate)
        head = STF_ARG_INOUT;
    head |= stfi_arg_head(given) & ~(uint64_t)UINT8_MAX;
    memcpy(access, &head, sizeof head);
    access->as.data = given->as.data;
}

static stf_status take_value(const stf_param *param, const stf_arg *arg, struct stfi_error *error) {
    if (!stfi_is_value(arg))
        return stfi_fail(error, STF_ERROR_SIGNATURE, "it must be a value");
    if (stfi_value_size(arg) != param->size)
        return stfi_fail(error, STF_ERROR_SIGNATURE, "the value has %zu bytes, but %.100s has %zu",
                         stfi_value_size(arg), param->type, param->size);
    if (!stfi_value_bytes(arg))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "the value has no bytes");
    return STF_OK;
}

struct filler {
    struct stfi_frame *frame;
    struct stfi_loop_traits *traits;
    stf_indexing_ *next_at;
    unsigned last_rank; /* of the indexing before it */
    const struct stfi_table *table;
    struct stfi_error *error;
    uint64_t wholes; /* of the arguments so far; see stfi_table_bit */
    bool may_alias;  /* the latest argument's whole was among them */
};

/* Whether every term of an element's offset, and so every sum of them, is compact. */
static bool is_compact(const struct stfi_datum *datum) {
    const int64_t *origin = datum->origin;
    if ((origin[0] | origin[1] | origin[2] | origin[3]) == 0 && datum->layout.span != 0 &&
        datum->layout.span <= STFI_MAX_COMPACT)
        return true;
    double reach = 0;
    for (unsigned d = 0; d < datum->layout.rank; d++) {
        if (datum->layout.extent[d] > STFI_MAX_COMPACT)
            return false; /* even in an empty datum, as a body can ask for it */
        reach += ((double)imaxabs(datum->origin[d]) + (double)datum->layout.extent[d] - 1) *
                 (double)datum->layout.stride[d];
    }
    return reach < (double)STFI_MAX_COMPACT;
}

/* Strides past the rank meet only an index of 0. They vary with sizes, which must stay out of the
 * key. */
static void note_indexing(struct filler *filler, const stf_indexing_ *at,
                          const struct stfi_datum *datum, unsigned rank) {
    struct stfi_loop_traits *traits = filler->traits;
    const unsigned number = (unsigned)(at - filler->frame->at);
    unsigned unit = 0;
    while (unit < rank && at->stride[unit] != 1)
        unit++;
    if (unit < rank)
        traits->unit_dimensions |= (uint64_t)unit << 2 * number;
    else
        traits->strided |= UINT32_C(1) << number;
    if (rank == filler->last_rank && at->offset == at[-1].offset &&
        memcmp(at->stride, at[-1].stride, rank * sizeof *at->stride) == 0)
        traits->like_previous |= UINT32_C(1) << number;
    if (!is_compact(datum))
        traits->width = STFI_WIDE;
    filler->last_rank = rank;
}

static void note_bins(struct stfi_loop_traits *traits, size_t position,
                      const struct stfi_layout *layout) {
    const int number = __builtin_popcount(traits->description->bins & ((1U << position) - 1));
    const int64_t count = (int64_t)(layout->span / layout->element_size);
    if (number < STFI_CLASSED_BINS)
        traits->bins_classes |= (uint32_t)stfi_count_class(count, STFI_MANY_BINS) << 4 * number;
}

/* Whether the loop writes all that the parameter reaches of its datum. */
static bool writes_all(const struct stfi_description *description, stf_param_kind kind) {
    if (stfi_param_scans(kind))
        return description->bounded == 0;
    return stfi_param_combines(kind) || !stfi_loop_skips_points(description);
}

static stf_status take_datum(struct filler *filler, const stf_param *param, const stf_arg *arg,
                             stf_arg *access, const struct stfi_datum **found) {
    if (!stfi_is_access(arg))
        return stfi_fail(filler->error, STF_ERROR_SIGNATURE, "it must be data");
    const struct stfi_datum *datum = stfi_table_find(filler->table, arg->as.data);
    if (!datum) {
        stfi_table_explain(filler->table, arg->as.data, filler->error);
        return STF_ERROR_INVALID_HANDLE;
    }
    *found = datum;
    const struct stfi_datum *whole = stfi_table_whole(filler->table, datum);
    filler->may_alias = filler->wholes & stfi_table_bit(filler->table, whole);
    filler->wholes |= stfi_table_bit(filler->table, whole);
    const struct stfi_description *description = filler->traits->description;
    const size_t position = (size_t)(param - description->loop->source.params);
    bool covered = stfi_param_combines(param->kind);
    stf_status status = check_datum(param, datum, filler->error);
    if (status == STF_OK && whole->type != STF_UNTYPED)
        status = stfi_check_type(whole, description->types[position], "the parameter",
                                 STF_ERROR_SIGNATURE, filler->error);
    if (param->kind == STF_PARAM_BINS)
        note_bins(filler->traits, position, &datum->layout);
    if (status == STF_OK)
        status = check_aligned(param, whole, filler->error);
    if (status == STF_OK && stfi_param_is_indexed(param)) {
        stf_indexing_ *at = filler->next_at++;
        set_indexing(at, datum);
        if (description->iterates && param->kind == STF_PARAM_IN &&
            datum->layout.span <= STFI_SMALL_INPUT_BYTES)
            filler->traits->small_inputs |= (uint8_t)(UINT32_C(1) << (at - filler->frame->at));
        const struct stfi_local_use use = {filler->frame, filler->traits, param, datum, at};
        const bool has_by = stfi_by_count(param) != 0;
        if (has_by || stfi_param_is_local(param->kind))
            status = (has_by ? stfi_fit_by : stfi_fit_box)(&use, &covered, filler->error);
        if (status == STF_OK && description->is_stencil)
            stfi_note_geometry(&use);
        const bool is_flat = at->stride[1] == 0 && !stfi_layout_broadcasts(&datum->layout);
        const unsigned rank = is_flat ? 1 : datum->layout.rank;
        note_indexing(filler, at, datum, has_by ? description->rank : rank);
    }
    set_access(access, param, arg, covered && writes_all(description, param->kind));
    return status;
}

stf_status stfi_frame_fill(struct stfi_frame *frame, struct stfi_loop_traits *traits,
                           const struct stfi_description *description, const stf_box *box,
                           const struct stfi_table *table, const stf_arg *args, stf_arg *task_args,
                           uint32_t *overwritten, struct stfi_error *error) {
    const stf_loop_source *source = &description->loop->source;
    struct filler filler = {
        .frame = frame, .traits = traits, .next_at = frame->at, .table = table, .error = error};
    *traits = (struct stfi_loop_traits){.description = description};
    const struct stfi_datum *data[STF_MAX_LOOP_PARAMS];
    *overwritten = 0;
    stf_status status = set_box(frame, description, box, error);
    if (status == STF_OK && description->is_stencil)
        stfi_begin_geometry(&frame->head, traits);
    for (size_t i = 0; status == STF_OK && i < source->param_count; i++) {
        const stf_param *param = &source->params[i];
        if (param->kind == STF_PARAM_VALUE)
            task_args[i] = args[i];
        data[i] = NULL;
        filler.may_alias = false;
        status = param->kind == STF_PARAM_VALUE
                     ? take_value(param, &args[i], error)
                     : take_datum(&filler, param, &args[i], &task_args[i], &data[i]);
        if (status == STF_OK && filler.may_alias)
            status = check_aliases(frame, traits, table, data, i, overwritten, error);
        if (status != STF_OK)
            stfi_error_prefix(error, "argument %zu '%s'", i + 1, param->name);
    }
    return status;
}
