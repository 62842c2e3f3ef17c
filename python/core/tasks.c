/* Host tasks and stream tasks that call Python. */
#include "core.h"

#include <stdatomic.h>

enum task_kind { HOST, BACKGROUND, PURE, UNCAPTURED };

/* A task's first argument. The package keeps the callable until the task's epoch is over. The
 * serial number tells the cache a new one from an old one at the same address. */
struct callee {
    PyObject *callable;
    unsigned long long serial;
};

static _Thread_local unsigned open_tasks;
static atomic_bool are_stopped;

bool is_in_task(void) {
    return open_tasks != 0;
}

/* A thread that asks for the GIL while the interpreter ends never gets it. */
PyObject *stop_tasks(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    are_stopped = true;
    Py_RETURN_NONE;
}

/* A task on the main thread must not be cut short, so Ctrl-C waits for the end of the call. */
static _Thread_local bool is_interrupt_deferred;

PyObject *defer_interrupt(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    const bool was_deferred = is_interrupt_deferred;
    is_interrupt_deferred = true;
    return PyBool_FromLong(was_deferred);
}

void resume_interrupt(void) {
    if (!is_interrupt_deferred)
        return;
    is_interrupt_deferred = false;
    PyErr_SetInterrupt();
}

static void take_signals(void) {
    if (PyErr_CheckSignals() == 0)
        return;
    if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        PyErr_Clear();
        is_interrupt_deferred = true;
    } else {
        PyErr_WriteUnraisable(NULL);
    }
}

static PyObject *addresses_of(const stf_host_call *call) {
    PyObject *addresses = PyTuple_New((Py_ssize_t)call->arg_count - 1);
    for (size_t i = 1; addresses && i < call->arg_count; i++) {
        PyObject *address = PyLong_FromVoidPtr(call->args[i].ptr);
        if (!address || PyTuple_SetItem(addresses, (Py_ssize_t)i - 1, address) != 0)
            Py_CLEAR(addresses);
    }
    return addresses;
}

/* The callable catches its own exceptions, and returns whether it has succeeded. */
static int run_python_task(const stf_host_call *call) {
    if (are_stopped)
        return 1;
    PyObject *callable = stf_host_value(call, 0, struct callee).callable;
    open_tasks++;
    const PyGILState_STATE gil = PyGILState_Ensure();
    take_signals();
    PyObject *result =
        PyObject_CallFunction(callable, "NN", addresses_of(call), PyLong_FromVoidPtr(call->stream));
    const bool ok = result == Py_True;
    if (!result)
        PyErr_WriteUnraisable(callable);
    Py_XDECREF(result);
    PyGILState_Release(gil);
    open_tasks--;
    return !ok;
}

static stf_status record(stf_context *ctx, int kind, stf_site site, const stf_arg *args,
                         size_t count) {
    const stf_host_params host = {.function = run_python_task, .site = site};
    const stf_stream_params stream = {
        .function = run_python_task,
        .capture = kind == PURE ? STF_CAPTURE_PURE : STF_CAPTURE_NEVER,
        .host = run_python_task,
        .site = site,
    };
    if (kind == HOST || kind == BACKGROUND)
        return (kind == HOST ? stf_record_host : stf_record_background)(ctx, &host, args, count);
    return stf_record_stream(ctx, &stream, args, count);
}

PyObject *context_record_task(struct context *self, PyObject *args) {
    int kind = 0;
    struct callee callee;
    PyObject *name = NULL;
    PyObject *data = NULL;
    stf_site site;
    if (!PyArg_ParseTuple(args, "iOKUO!", &kind, &callee.callable, &callee.serial, &name,
                          &PyList_Type, &data))
        return NULL;
    const char *text = lasting_text(name);
    if (!text || !site_of_caller(text, &site))
        return NULL;
    const size_t count = (size_t)PyList_Size(data) + 1;
    stf_arg *list = calloc(count, sizeof *list);
    if (!list)
        return PyErr_NoMemory();
    list[0] = stf_value(struct callee, callee);
    for (size_t i = 1; i < count; i++) /* stf refuses any that is left as zeros */
        (void)as_data_arg(PyList_GetItem(data, (Py_ssize_t)i - 1), &list[i],
                          &(const struct data *){NULL});
    struct turn turn;
    const bool ok =
        turn_begin(self, &turn) && turn_end(&turn, record(self->ctx, kind, site, list, count));
    free(list);
    return none_if(ok);
}
