/* Kernel, host and stream tasks all run a mix, which touches exactly its data's elements. To the
 * reference each is a kernel. Background tasks change nothing. */
#include "moves.h"
#include "random/work.h"

/* The first argument. A kernel gets the mix alone. */
struct order {
    struct mix mix;
    int64_t result;
};

struct task {
    struct statement statement;
    struct order order;
    stf_arg args[1 + MIX_MAX_OPERANDS];
    size_t arg_count;
};

static int run_function(const stf_host_call *call) {
    struct order order = stf_host_value(call, 0, struct order);
    unsigned char *data[MIX_MAX_OPERANDS] = {0};
    const size_t count = call->arg_count - 1;
    require(count <= MIX_MAX_OPERANDS, "a task has %zu arguments", call->arg_count);
    require(stf_wait(NULL) == STF_ERROR_IN_HOST_TASK, "a task could call stf");
    for (size_t i = 0; i < count; i++)
        data[i] = call->args[i + 1].ptr;
    mix_here(&order.mix, 0, 1, data, count);
    return (int)order.result;
}

static int issue_function(const stf_host_call *call) {
    struct order order = stf_host_value(call, 0, struct order);
    unsigned char *data[MIX_MAX_OPERANDS] = {0};
    for (size_t i = 1; i < call->arg_count; i++)
        data[i - 1] = call->args[i].ptr;
    const cudaError_t error = mix_issue(&order.mix, 0, 1, data, call->arg_count - 1, call->stream);
    return error != cudaSuccess ? (int)error : (int)order.result;
}

static void take_argument(struct caller *c, struct task *task) {
    struct operand *operand = &task->statement.operands[task->statement.operand_count];
    stf_arg *arg = &task->args[task->arg_count++];
    if (take_one_in(c->in, 8)) {
        const size_t size = take_size(c->in, 200);
        *arg = stf_scratch(size);
        operand->mode = STF_ARG_SCRATCH;
        operand->part.layout = mix_bytes_layout(size < 200 ? (uint32_t)size : 0);
        task->statement.operand_count++;
        return;
    }
    const struct handle *handle = take_handle(c);
    *arg = take_placed_access(c, handle);
    if (handle->params.kind == STF_DATA_TOKEN)
        return;
    *operand = operand_of(c, handle, arg->kind & STF_ARG_INOUT);
    task->statement.operand_count++;
}

static void take_task(struct caller *c, struct task *task, size_t value_size) {
    *task = (struct task){
        .statement = {&kernel_kind, .salt = take_byte(c->in), .launch = stf_grid(1, 1)},
        .args = {stf_value_bytes(&task->order, value_size)},
        .arg_count = 1,
    };
    for (unsigned left = (1 + take_below(c->in, 7)) % (MIX_MAX_OPERANDS + 1); left > 0; left--)
        take_argument(c, task);
    task->order = (struct order){mix_of(&task->statement, true), take_one_in(c->in, 32)};
    if (take_mistake(c->in)) {
        task->args[0].as.value.size = take_size(c->in, 1);
        c->must_fail = true;
    }
}

static stf_launch take_launch(struct input *in) {
    stf_launch launch = stf_grid(1 + take_below(in, 2), 32);
    if (!take_one_in(in, 4))
        return launch;
    launch.grid = stf_xyz(take_number(in, 9), 1 + take_number(in, 2), 1 + take_number(in, 1));
    launch.block = stf_xyz(1 + take_number(in, 64), 1 + take_number(in, 2), 1 + take_number(in, 1));
    launch.shared_bytes = take_number(in, 4) * 20000;
    if (take_one_in(in, 8))
        launch.cluster = stf_xyz(take_number(in, 3), 1 + take_number(in, 2), 1);
    launch.priority = -(int)(take_number(in, 3) & INT32_MAX);
    launch.cooperative = take_one_in(in, 8);
    return launch;
}

/* The kernel as it is, if CUDA gives no CUfunction. A failure that is to be injected is stf's. */
static stf_function from_driver(struct caller *c, stf_function kernel) {
    cudaFunction_t function = NULL;
    stop_failing(c);
    return c->ordinals[0] == 0 && cudaGetFuncBySymbol(&function, kernel.kernel) == cudaSuccess
               ? stf_function_from_driver(function, kernel.host)
               : kernel;
}

void ask_param_sizes(struct caller *c) {
    const unsigned operands = take_below(c->in, MIX_MAX_OPERANDS + 1);
    stf_function function = mix_kernel(0, operands);
    if (take_one_in(c->in, 2))
        function = from_driver(c, function);
    function.reserved[1] = take_reserved(c);
    size_t sizes[3] = {0};
    size_t count = SIZE_MAX;
    const size_t capacity = take_below(c->in, COUNT_OF(sizes));
    c->must_fail |= stf_context_backend(c->ctx) == STF_HOST_BACKEND;
    const bool is_known = CALL(c, stf_kernel_param_sizes(c->ctx, &function, capacity ? sizes : NULL,
                                                         capacity, &count)) == STF_OK;
    require(count == (is_known ? 1 + operands : 0), "a kernel has %zu parameters", count);
    require(sizes[capacity] == 0 && (!is_known || capacity == 0 || sizes[0] == sizeof(struct mix)),
            "a kernel's parameters have other sizes");
}

void record_kernel(struct caller *c) {
    struct task task;
    take_task(c, &task, sizeof(struct mix));
    const unsigned flavour = take_below(c->in, 2);
    const bool wrong_kernel = take_mistake(c->in);
    c->must_fail |= wrong_kernel;
    stf_kernel_params params = {
        .function = mix_kernel(flavour, (task.statement.operand_count + wrong_kernel) %
                                            (MIX_MAX_OPERANDS + 1))};
    if (take_one_in(c->in, 16))
        params.function.host = NULL;
    if (!wrong_kernel && take_one_in(c->in, 16))
        params.function.signature_ = NULL;
    if (!wrong_kernel && take_one_in(c->in, 8))
        params.function = from_driver(c, params.function);
    params.launch = take_launch(c->in);
    params.site = take_site(c);
    params.reserved[3] = take_reserved(c);

    task.statement.flavour = flavour;
    task.statement.launch = params.launch;
    TASK(c, &task.statement, stf_record_kernel(c->ctx, &params, task.args, task.arg_count));
}

void record_host(struct caller *c) {
    struct task task;
    take_task(c, &task, sizeof(struct order));
    stf_host_params params = {.function = run_function, .site = take_site(c)};
    params.reserved[0] = take_reserved(c);
    TASK(c, &task.statement, stf_record_host(c->ctx, &params, task.args, task.arg_count));
}

/* It reads its views, for a sanitizer to check. */
static int read_function(const stf_host_call *call) {
    require(stf_wait(NULL) == STF_ERROR_IN_HOST_TASK, "a background task could call stf");
    uint64_t digest = 0;
    for (size_t i = 1; i < call->arg_count; i++) {
        const struct mix_layout layout = layout_of_given(&call->args[i].shape);
        digest = mix_read(digest, &layout, call->args[i].ptr);
    }
    return stf_host_value(call, 0, bool) ? (int)(digest % 2) : 0;
}

void record_background(struct caller *c) {
    const bool may_fail = take_one_in(c->in, 16);
    stf_arg args[1 + MIX_MAX_OPERANDS] = {stf_value(bool, may_fail)};
    const size_t count = 1 + take_below(c->in, MIX_MAX_OPERANDS);
    for (size_t i = 1; i < count; i++) {
        const struct handle *handle = take_handle(c);
        args[i] = take_one_in(c->in, 16) ? take_access(c, handle) : stf_in(handle->data);
        c->must_fail |= args[i].kind != STF_ARG_IN || handle->params.kind == STF_DATA_TOKEN;
    }
    stf_host_params params = {.function = read_function, .site = take_site(c)};
    params.reserved[2] = take_reserved(c);
    c->must_fail |= c->open.regions != 0 || c->open.recording;
    TASK(c, &(struct statement){.kind = &idle_kind},
         stf_record_background(c->ctx, &params, args, count));
}

void record_stream(struct caller *c) {
    struct task task;
    take_task(c, &task, sizeof(struct order));
    stf_stream_params params = {.function = issue_function, .site = take_site(c)};
    params.capture = (stf_capture)take_number(c->in, STF_CAPTURE_NEVER + 1);
    params.host = take_one_in(c->in, 16) ? NULL : run_function;
    params.reserved[1] = take_reserved(c);
    TASK(c, &task.statement, stf_record_stream(c->ctx, &params, task.args, task.arg_count));
}

/* The first member does all the work, so the others must be able to share what it writes. */
void record_across(struct caller *c) {
    struct task task;
    take_task(c, &task, sizeof(struct order));
    const stf_place common = take_data_place(c);
    for (stf_arg *arg = task.args + 1; arg < task.args + task.arg_count; arg++) {
        const bool writes = arg->kind == STF_ARG_OUT || arg->kind == STF_ARG_INOUT;
        if (arg->place == STF_PLACE_BLOCKED + 1) /* drawn as a mistake, so it must stay one */
            arg->place = UINT8_MAX;
        else if (writes && arg->place == 0 && !take_mistake(c->in))
            *arg = stf_placed(*arg, common);
    }
    stf_stream_params params = {.function = issue_function, .site = take_site(c)};
    params.capture = (stf_capture)take_number(c->in, STF_CAPTURE_NEVER + 1);
    params.host = take_one_in(c->in, 16) ? NULL : run_function;
    params.reserved[1] = take_reserved(c);
    TASK(c, &task.statement, stf_record_stream_across(c->ctx, &params, task.args, task.arg_count));
}

/* (scratch, share unless it is a token's). Each member copies its share, gaps and all. */
static int copy_shares(const stf_host_call *call) {
    cudaError_t error = cudaSuccess;
    for (unsigned m = 0; m < call->member_count && error == cudaSuccess; m++) {
        const stf_host_call *own = call->members[m];
        const size_t span = own->arg_count == 2 ? span_of(&own->args[1].shape) : 0;
        if (!own->stream || span == 0 || span > MAX_SPAN)
            continue;
        error = cudaSetDevice(own->ordinal);
        if (error == cudaSuccess)
            error = cudaMemcpyAsync(own->args[0].ptr, own->args[1].ptr, span, cudaMemcpyDefault,
                                    own->stream);
    }
    return (int)error;
}

/* It distributes a datum, and leaves its contents as they are. */
void record_shares(struct caller *c) {
    const struct handle *handle = take_handle(c);
    const stf_arg access = take_one_in(c->in, 4) ? stf_in(handle->data) : stf_inout(handle->data);
    const struct statement statement = {
        &idle_kind, {operand_of(c, handle, access.kind)}, .operand_count = 1};
    TASK(c, &statement,
         stf_stream_across(c->ctx, stf_with_host(copy_shares, copy_shares), stf_scratch(MAX_SPAN),
                           stf_placed(access, stf_place_blocked())));
}

/* Enough tasks side by side for a trial of lanes. */
void record_many(struct caller *c) {
    enum { MANY = 70 };
    for (int i = 0; i < MANY && c->open.regions == 0; i++)
        if (CALL(c, stf_kernel(c->ctx, k_nothing, stf_grid(1, 1))) != STF_OK)
            return;
}

/* Rare, as little can be checked afterwards. */
void record_fault(struct caller *c) {
    stf_kernel_params params = {.function = k_fault, .launch = stf_grid(1, 1)};
    params.function.host = NULL;
    if (take_one_in(c->in, 8))
        TASK(c, &(struct statement){.kind = &idle_kind},
             stf_record_kernel(c->ctx, &params, NULL, 0));
}
