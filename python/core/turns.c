/* Taking turns in a context, and destroying the data that Python has dropped. An object may be
 * freed on any thread at any time, even inside a task, so freeing one only lists its datum. */
#include "core.h"

#include <time.h>

bool context_lock_within(struct context *context, double seconds) {
    struct timespec deadline;
    (void)clock_gettime(CLOCK_REALTIME, &deadline);
    const long long ns = deadline.tv_nsec + (long long)(seconds * 1e9);
    deadline.tv_sec += ns / 1000000000;
    deadline.tv_nsec = ns % 1000000000;
    PyThreadState *thread = PyEval_SaveThread();
    const int result = pthread_mutex_timedlock(&context->lock, &deadline);
    PyEval_RestoreThread(thread);
    return result == 0;
}

static bool wait_for_lock(struct context *context) {
    while (!context_lock_within(context, 0.05))
        if (PyErr_CheckSignals() != 0)
            return false;
    return true;
}

bool context_lock(struct context *context) {
    if (is_in_task())
        return raise_status(context, STF_ERROR_IN_HOST_TASK, "a task may not call stf") != NULL;
    if (context->ctx) {
        if (pthread_mutex_trylock(&context->lock) != 0 && !wait_for_lock(context))
            return false;
        if (context->ctx)
            return true;
        (void)pthread_mutex_unlock(&context->lock);
    }
    return raise_status(context, STF_ERROR_INVALID_HANDLE,
                        "the context is closed, or was made before a fork") != NULL;
}

static void push(struct keeper **list, struct keeper *keeper) {
    keeper->next = *list;
    *list = keeper;
}

void keeper_release(void *keeper, void *memory) {
    (void)memory;
    push(&((struct keeper *)keeper)->context->released, keeper);
}

void keepers_free(struct keeper **list) {
    while (*list) {
        struct keeper *keeper = *list;
        *list = keeper->next;
        Py_XDECREF(keeper->owner);
        free(keeper);
    }
}

static void destroy_all(struct context *context, struct keeper *list) {
    while (list) {
        struct keeper *keeper = list;
        list = keeper->next;
        const bool is_wrapped = keeper->owner != NULL;
        if ((is_wrapped
                 ? stf_data_destroy_async(context->ctx, keeper->handle, keeper_release, keeper)
                 : stf_data_destroy(context->ctx, keeper->handle)) != STF_OK)
            push(&context->stuck, keeper);
        else if (!is_wrapped)
            free(keeper);
    }
}

void turn_retry_stuck(const struct turn *turn) {
    struct keeper *stuck = turn->context->stuck;
    turn->context->stuck = NULL;
    destroy_all(turn->context, stuck);
}

bool turn_begin(struct context *context, struct turn *turn) {
    if (!context_lock(context))
        return false;
    struct keeper *dropped = context->dropped;
    context->dropped = NULL;
    *turn = (struct turn){context, PyEval_SaveThread()};
    destroy_all(context, dropped);
    return true;
}

bool turn_begin_with_gil(struct context *context, struct turn *turn) {
    *turn = (struct turn){context, NULL};
    return context_lock(context);
}

PyObject *raise_status(struct context *context, stf_status status, const char *message) {
    PyObject *text = PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace");
    stf_site site;
    if (text && site_of_caller(NULL, &site)) {
        PyObject *result = PyObject_CallMethod((PyObject *)context, "_raise", "iOzi", (int)status,
                                               text, site.file, site.line);
        Py_XDECREF(result);
    }
    Py_XDECREF(text);
    return NULL;
}

bool turn_end(const struct turn *turn, stf_status status) {
    struct context *context = turn->context;
    if (turn->thread)
        PyEval_RestoreThread(turn->thread);
    resume_interrupt();
    char *message = NULL;
    if (status != STF_OK)
        message = strdup(context->ctx ? stf_error_message(context->ctx) : context->message);
    struct keeper *released = context->released;
    context->released = NULL;
    (void)pthread_mutex_unlock(&context->lock);

    keepers_free(&released);
    if (status == STF_OK)
        return true;
    (void)(message ? raise_status(context, status, message) : PyErr_NoMemory());
    free(message);
    return false;
}
