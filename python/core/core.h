/* stf._core: the C half of the Python package, on the stable ABI. It records tasks, and lets go of
 * the GIL around every call that may wait. stf/_core.pyi describes it to Python. */
#ifndef STF_PYTHON_CORE_CORE_H
#define STF_PYTHON_CORE_CORE_H

#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include <stf/stf.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* ISO C has no conversion between functions and the void * of a type's slots. */
#define SLOT(id, function)                                                                         \
    { id, __extension__(void *)(function) }
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* A datum's handle, and the object that owns its memory. It outlives the Python object until stf
 * has let go of both. */
struct keeper {
    struct keeper *next;
    struct context *context;
    stf_data handle;
    PyObject *owner; /* NULL unless it is wrapped */
};

struct context {
    PyObject_HEAD stf_context *ctx; /* NULL once it is closed */
    pthread_mutex_t lock;
    bool defers;         /* recording a task launches nothing */
    PyObject *launchers; /* by the id of a kernel or a loop */

    struct keeper *dropped;  /* whose objects are gone; the GIL guards this */
    struct keeper *stuck;    /* that could not be destroyed yet, as they are frozen */
    struct keeper *released; /* whose owners are to be let go of */
    char message[4096];      /* of a failure to create or destroy the context */
};

struct data {
    PyObject_HEAD struct context *context;
    struct keeper *keeper; /* NULL once it is closed */
    stf_data handle;
    bool read_only;
    bool is_token;
    int pointer_class; /* twice its stf_type, plus 1 if it is aligned to 16 bytes */
};

/* A datum, and how a task uses it. */
struct access {
    PyObject_HEAD struct data *data;
    int kind;
};

extern PyTypeObject *context_type, *data_type, *access_type, *launcher_type;
extern PyType_Spec context_spec, data_spec, access_spec, launcher_spec;

/* Turns. A thread has the context's lock from the beginning of one to its end, and not the GIL. */

struct turn {
    struct context *context;
    PyThreadState *thread; /* NULL if the GIL is kept */
};

bool context_lock_within(struct context *context, double seconds);

/* These return false with an exception set. */
bool context_lock(struct context *context);
bool turn_begin(struct context *context, struct turn *turn);

/* For a call that neither waits nor calls CUDA. */
bool turn_begin_with_gil(struct context *context, struct turn *turn);

bool turn_end(const struct turn *turn, stf_status status);

/* Lets the data that were frozen be destroyed. Called during a turn. */
void turn_retry_stuck(const struct turn *turn);

/* An stf_memory_callback for a keeper. */
void keeper_release(void *keeper, void *memory);
void keepers_free(struct keeper **list);

static inline PyObject *none_if(bool ok) {
    return ok ? Py_NewRef(Py_None) : NULL;
}

/* Raises what the package makes of the status. Returns NULL. */
PyObject *raise_status(struct context *context, stf_status status, const char *message);

/* Text that lasts as long as the process, or NULL with an exception set. */
const char *lasting_text(PyObject *text);

/* The line of the innermost caller outside the package. */
bool site_of_caller(const char *name, stf_site *site);

/* Says whether the object is a datum or an access. If so, *arg is for it. */
bool as_data_arg(PyObject *object, stf_arg *arg, const struct data **data);

/* Tasks that call Python. */
bool is_in_task(void);
PyObject *defer_interrupt(PyObject *module, PyObject *unused);
void resume_interrupt(void);
PyObject *stop_tasks(PyObject *module, PyObject *unused);

/* Methods and functions that other files list. */
PyObject *context_launch(struct context *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *names);
PyObject *context_triton(struct context *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *names);
PyObject *context_run(struct context *self, PyObject *const *args, Py_ssize_t count);
PyObject *context_record_task(struct context *self, PyObject *args);
PyObject *context_parameter_sizes(struct context *self, PyObject *args);
PyObject *context_create_loop(struct context *self, PyObject *args);
PyObject *context_destroy_loop(struct context *self, PyObject *loop);
PyObject *read_dlpack(PyObject *module, PyObject *capsule);

/* How to record one kernel or loop from Python's arguments. */

enum launcher_kind { LAUNCH_CUKERNEL, LAUNCH_CUFUNCTION, LAUNCH_LOOP, LAUNCH_GRID_LOOP };

enum { IS_TYPED = 1, IS_WRITTEN = 2 };

struct parameter {
    int format; /* 'i', 'u' or 'f' for that kind of number, '?' for any, or 'x' for none */
    Py_ssize_t size;
    Py_ssize_t source;  /* the argument's position, or -1 if it is a default */
    int rules;          /* for a loop's datum */
    PyObject *fallback; /* the default, which the launcher's tuple keeps */
};

struct launcher {
    PyObject_HEAD int kind;
    stf_function function;
    const stf_loop *loop;
    const char *name;
    stf_launch launch; /* Triton's, but for the grid */
    PyObject *parameter_tuples;
    PyObject *helper; /* converts values that C does not, and keeps the kernel loaded */
    Py_ssize_t parameter_count;
    struct parameter *parameters;
};

stf_function function_of(int kind, void *handle);

#endif
