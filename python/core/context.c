/* The base of stf.Context: its life, its epochs, and the calls that are not about one task. */
#include "core.h"

#include <structmember.h>
#include <time.h>

static void keep_message(void *user, stf_status status, const char *message) {
    (void)status;
    struct context *self = user;
    (void)snprintf(self->message, sizeof self->message, "%s", message);
}

static PyObject *context_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)args, (void)keywords;
    struct context *self = (struct context *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    self->launchers = PyDict_New();
    if (!self->launchers)
        Py_CLEAR(self);
    return (PyObject *)self;
}

static int context_traverse(struct context *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->launchers);
    return 0;
}

static void free_keepers(struct context *self) {
    keepers_free(&self->dropped);
    keepers_free(&self->stuck);
    keepers_free(&self->released);
}

/* The subclass has closed it, unless that was refused. Its memory must then stay. */
static void context_free(struct context *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    PyObject_GC_UnTrack(self);
    if (self->ctx)
        return;
    free_keepers(self);
    Py_XDECREF(self->launchers);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyObject *open_context(struct context *self, PyObject *args) {
    int backend = 0;
    int execution = 0;
    PyObject *stream = NULL;
    stf_context_params params = {.on_error = keep_message, .on_error_user = self};
    if (!PyArg_ParseTuple(args, "iiiO", &backend, &execution, &params.device, &stream))
        return NULL;
    params.backend = (stf_backend)backend;
    params.execution = (stf_execution)execution;
    params.use_device = params.device >= 0;
    params.device = params.use_device ? params.device : 0;
    params.stream = PyLong_AsVoidPtr(stream);
    if (PyErr_Occurred())
        return NULL;
    stf_context *ctx = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const stf_status status = stf_context_create(&ctx, &params);
    PyEval_RestoreThread(thread);
    if (status != STF_OK)
        return raise_status(self, status, self->message);
    self->ctx = ctx;
    self->defers = params.execution == STF_EXECUTE_DEFERRED;
    return Py_BuildValue("isN", (int)stf_context_backend(ctx), stf_context_description(ctx),
                         PyLong_FromVoidPtr(stf_context_stream(ctx)));
}

static PyObject *close_context(struct context *self, PyObject *unused) {
    (void)unused;
    struct turn turn;
    if (!turn_begin(self, &turn))
        return NULL;
    const stf_status status = stf_context_destroy(self->ctx);
    PyEval_RestoreThread(turn.thread);
    turn.thread = NULL;
    if (status != STF_ERROR_CAPTURING) {
        self->ctx = NULL;
        free_keepers(self);
        PyDict_Clear(self->launchers);
    }
    return none_if(turn_end(&turn, status));
}

/* In a child of fork, where another thread may have had the lock. */
static PyObject *abandon(struct context *self, PyObject *unused) {
    (void)unused;
    self->ctx = NULL;
    self->stuck = self->released = NULL;
    Py_RETURN_NONE;
}

static PyObject *is_closed(struct context *self, void *unused) {
    (void)unused;
    return PyBool_FromLong(!self->ctx);
}

static PyObject *lock(struct context *self, PyObject *unused) {
    (void)unused;
    return none_if(context_lock(self));
}

static PyObject *try_lock(struct context *self, PyObject *number) {
    const double seconds = PyFloat_AsDouble(number);
    return PyErr_Occurred() ? NULL : PyBool_FromLong(context_lock_within(self, seconds));
}

static PyObject *unlock(struct context *self, PyObject *unused) {
    (void)unused;
    (void)pthread_mutex_unlock(&self->lock); /* it fails, harmlessly, in a child of fork */
    Py_RETURN_NONE;
}

static PyObject *call(struct context *self, stf_status (*function)(stf_context *)) {
    struct turn turn;
    return none_if(turn_begin(self, &turn) && turn_end(&turn, function(self->ctx)));
}

#define PLAIN_METHOD(name, function)                                                               \
    static PyObject *name(struct context *self, PyObject *unused) {                                \
        (void)unused;                                                                              \
        return call(self, function);                                                               \
    }

static stf_status trim_memory(stf_context *ctx) {
    return stf_memory_trim(ctx, true);
}

PLAIN_METHOD(submit, stf_submit)
PLAIN_METHOD(wait_for_all, stf_wait)
PLAIN_METHOD(discard, stf_discard)
PLAIN_METHOD(region_else, stf_block_else)
PLAIN_METHOD(region_end, stf_block_end)
PLAIN_METHOD(trim, trim_memory)

static PyObject *set_cap(struct context *self, PyObject *number,
                         stf_status (*set)(stf_context *, size_t)) {
    const size_t bytes = PyLong_AsSize_t(number);
    struct turn turn;
    if (PyErr_Occurred() || !turn_begin(self, &turn))
        return NULL;
    return none_if(turn_end(&turn, set(self->ctx, bytes)));
}

static PyObject *cap_memory(struct context *self, PyObject *number) {
    return set_cap(self, number, stf_memory_cap);
}

static PyObject *cap_spilling(struct context *self, PyObject *number) {
    return set_cap(self, number, stf_memory_spill_cap);
}

static int to_handle(PyObject *object, stf_data *handle) {
    stf_arg arg = {0};
    const struct data *data = NULL;
    if (object != Py_None && !as_data_arg(object, &arg, &data)) {
        PyErr_Format(PyExc_TypeError, "expected an stf.Data, not %R", object);
        return 0;
    }
    *handle = arg.as.data;
    return 1;
}

static PyObject *region_begin(struct context *self, PyObject *args) {
    static const char *const names[] = {"repeat", "while", "if"};
    unsigned kind = 0;
    long long limit = 0;
    stf_block_params params = {0};
    struct turn turn;
    if (!PyArg_ParseTuple(args, "ILO&O&O&", &kind, &limit, to_handle, &params.condition, to_handle,
                          &params.index, to_handle, &params.capped) ||
        !site_of_caller(names[kind % COUNT_OF(names)], &params.site) || !turn_begin(self, &turn))
        return NULL;
    params.kind = (stf_block_kind)kind;
    params.limit = (uint64_t)limit;
    const stf_status status = stf_block_begin(self->ctx, &params, NULL, 0);
    if (status != STF_OK)
        (void)stf_block_end(self->ctx);
    return none_if(turn_end(&turn, status));
}

/* Events and exports are plain values, which Python keeps as bytes. */
static bool from_bytes(PyObject *bytes, void *value, size_t size) {
    char *start = NULL;
    Py_ssize_t length = 0;
    if (PyBytes_AsStringAndSize(bytes, &start, &length) != 0)
        return false;
    if ((size_t)length != size) {
        PyErr_SetString(PyExc_ValueError, "the handle has the wrong size");
        return false;
    }
    memcpy(value, start, size);
    return true;
}

static int to_event(PyObject *bytes, stf_event *event) {
    return from_bytes(bytes, event, sizeof *event);
}

static int to_export(PyObject *bytes, stf_export *exported) {
    return from_bytes(bytes, exported, sizeof *exported);
}

static int to_stream(PyObject *number, struct CUstream_st **stream) {
    *stream = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

static PyObject *make_event(struct context *self, PyObject *data) {
    stf_data handle;
    stf_event event;
    struct turn turn;
    if (!to_handle(data, &handle) || !turn_begin(self, &turn) ||
        !turn_end(&turn, data == Py_None ? stf_event_for_all(self->ctx, &event)
                                         : stf_event_for_data(self->ctx, handle, &event)))
        return NULL;
    return PyBytes_FromStringAndSize((const char *)&event, sizeof event);
}

static double seconds_now(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* It spins, as CUDA's own waits do. Between calls Python handles signals, and other threads get
 * their turns. */
static PyObject *poll_event(struct context *self, PyObject *args) {
    stf_event event;
    double seconds = 0;
    struct turn turn;
    if (!PyArg_ParseTuple(args, "O&d", to_event, &event, &seconds) || !turn_begin(self, &turn))
        return NULL;
    const double deadline = seconds_now() + seconds;
    bool done = false;
    stf_status status = STF_OK;
    do
        status = stf_event_query(self->ctx, event, &done);
    while (status == STF_OK && !done && seconds_now() < deadline);
    return turn_end(&turn, status) ? PyBool_FromLong(done) : NULL;
}

static PyObject *precede(struct context *self, PyObject *args) {
    stf_event event;
    struct CUstream_st *stream = NULL;
    struct turn turn;
    return none_if(PyArg_ParseTuple(args, "O&O&", to_event, &event, to_stream, &stream) &&
                   turn_begin(self, &turn) &&
                   turn_end(&turn, stf_event_precede(self->ctx, event, stream)));
}

static PyObject *follow(struct context *self, PyObject *number) {
    struct CUstream_st *stream = NULL;
    struct turn turn;
    return none_if(to_stream(number, &stream) && turn_begin(self, &turn) &&
                   turn_end(&turn, stf_after_stream(self->ctx, stream)));
}

static PyObject *export_epoch(struct context *self, PyObject *number) {
    struct CUstream_st *stream = NULL;
    stf_export exported;
    struct turn turn;
    if (!to_stream(number, &stream) || !turn_begin(self, &turn) ||
        !turn_end(&turn, stf_submit_to_capture(self->ctx, stream, &exported)))
        return NULL;
    return PyBytes_FromStringAndSize((const char *)&exported, sizeof exported);
}

static PyObject *release_export(struct context *self, PyObject *args) {
    struct CUstream_st *stream = NULL;
    stf_export exported;
    struct turn turn;
    if (!PyArg_ParseTuple(args, "O&O&", to_export, &exported, to_stream, &stream) ||
        !turn_begin(self, &turn))
        return NULL;
    const stf_status status = stf_export_release(self->ctx, exported, stream);
    if (status == STF_OK)
        turn_retry_stuck(&turn);
    return none_if(turn_end(&turn, status));
}

static PyObject *get_counters(struct context *self, PyObject *unused) {
    (void)unused;
    stf_counters counters;
    struct turn turn;
    if (!turn_begin_with_gil(self, &turn) ||
        !turn_end(&turn, stf_context_counters(self->ctx, &counters)))
        return NULL;
    return PyBytes_FromStringAndSize((const char *)&counters, sizeof counters);
}

static PyObject *get_miss_reason(struct context *self, PyObject *unused) {
    (void)unused;
    if (!context_lock(self))
        return NULL;
    const char *reason = stf_cache_miss_reason(self->ctx);
    PyObject *text = PyUnicode_DecodeUTF8(reason, (Py_ssize_t)strlen(reason), "replace");
    (void)pthread_mutex_unlock(&self->lock);
    return text;
}

static PyObject *watch(struct context *self, PyObject *args) {
    stf_watch_params params = {0};
    int times = 0;
    struct turn turn;
    if (!PyArg_ParseTuple(args, "zp", &params.dot, &times) || !turn_begin(self, &turn))
        return NULL;
    params.times = times;
    return none_if(turn_end(&turn, stf_watch_configure(self->ctx, &params)));
}

static PyMethodDef methods[] = {
    {"launch", AS_METHOD(context_launch), METH_FASTCALL | METH_KEYWORDS,
     "launch($self, kernel, grid, block, /, *args, shared=0, cooperative=False)\n--\n\n"
     "Record a launch of a cupy.RawKernel, a cupy.cuda.Function or a cuda.core.Kernel.\n\n"
     "The grid and the block are numbers or tuples. A Python int or float is passed as an\n"
     "integer or a floating-point number of its parameter's size, and None as a null pointer."},
    {"triton", AS_METHOD(context_triton), METH_FASTCALL | METH_KEYWORDS,
     "triton($self, kernel, grid, /, *args, **kwargs)\n--\n\n"
     "Record kernel[grid](*args, **kwargs) for a triton.jit function, with data for tensors."},
    {"run", AS_METHOD(context_run), METH_FASTCALL,
     "run($self, loop, box, /, *args)\n--\n\n"
     "Record an stf.Loop, with a datum or a value for each of its parameters.\n\n"
     "The box is a count or a range for each index, or a datum for all of its elements.\n"
     "For a loop without indices it is (blocks, threads, shared_bytes)."},
    {"_record_task", AS_METHOD(context_record_task), METH_VARARGS, NULL},
    {"_parameter_sizes", AS_METHOD(context_parameter_sizes), METH_VARARGS, NULL},
    {"_create_loop", AS_METHOD(context_create_loop), METH_VARARGS, NULL},
    {"_destroy_loop", AS_METHOD(context_destroy_loop), METH_O, NULL},
    {"_open", AS_METHOD(open_context), METH_VARARGS, NULL},
    {"_close", AS_METHOD(close_context), METH_NOARGS, NULL},
    {"_abandon", AS_METHOD(abandon), METH_NOARGS, NULL},
    {"_lock", AS_METHOD(lock), METH_NOARGS, NULL},
    {"_try_lock", AS_METHOD(try_lock), METH_O, NULL},
    {"_unlock", AS_METHOD(unlock), METH_NOARGS, NULL},
    {"_submit", AS_METHOD(submit), METH_NOARGS, NULL},
    {"_wait", AS_METHOD(wait_for_all), METH_NOARGS, NULL},
    {"_discard", AS_METHOD(discard), METH_NOARGS, NULL},
    {"_cap_memory", AS_METHOD(cap_memory), METH_O, NULL},
    {"_cap_spilling", AS_METHOD(cap_spilling), METH_O, NULL},
    {"_trim", AS_METHOD(trim), METH_NOARGS, NULL},
    {"_region_begin", AS_METHOD(region_begin), METH_VARARGS, NULL},
    {"_region_else", AS_METHOD(region_else), METH_NOARGS, NULL},
    {"_region_end", AS_METHOD(region_end), METH_NOARGS, NULL},
    {"_event", AS_METHOD(make_event), METH_O, NULL},
    {"_poll", AS_METHOD(poll_event), METH_VARARGS, NULL},
    {"_precede", AS_METHOD(precede), METH_VARARGS, NULL},
    {"_follow", AS_METHOD(follow), METH_O, NULL},
    {"_export", AS_METHOD(export_epoch), METH_O, NULL},
    {"_release_export", AS_METHOD(release_export), METH_VARARGS, NULL},
    {"_counters", AS_METHOD(get_counters), METH_NOARGS, NULL},
    {"_miss_reason", AS_METHOD(get_miss_reason), METH_NOARGS, NULL},
    {"_watch", AS_METHOD(watch), METH_VARARGS, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"_launchers", T_OBJECT, offsetof(struct context, launchers), READONLY, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"closed", (getter)is_closed, NULL, "Whether the context has been closed.", NULL},
    {0},
};

static PyType_Slot slots[] = {
    SLOT(Py_tp_new, context_new),
    SLOT(Py_tp_dealloc, context_free),
    SLOT(Py_tp_traverse, context_traverse),
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {Py_tp_getset, properties},
    {0},
};

PyType_Spec context_spec = {"stf._core.Context", sizeof(struct context), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
