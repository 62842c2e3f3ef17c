/* Making launchers, and the kernels and loops that they stand for. */
#include "core.h"

#include <structmember.h>

stf_function function_of(int kind, void *handle) {
    return kind == LAUNCH_CUFUNCTION ? stf_function_from_driver(handle, NULL)
                                     : stf_function_from_kernel(handle, NULL);
}

static bool read_parameters(struct launcher *self) {
    self->parameter_count = PyTuple_Size(self->parameter_tuples);
    self->parameters = calloc((size_t)self->parameter_count + 1, sizeof *self->parameters);
    if (!self->parameters)
        return PyErr_NoMemory() != NULL;
    for (Py_ssize_t i = 0; i < self->parameter_count; i++) {
        struct parameter *parameter = &self->parameters[i];
        if (!PyArg_ParseTuple(PyTuple_GetItem(self->parameter_tuples, i), "CnniO",
                              &parameter->format, &parameter->size, &parameter->source,
                              &parameter->rules, &parameter->fallback))
            return false;
    }
    return true;
}

static PyObject *launcher_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    int kind = 0;
    int cooperative = 0;
    PyObject *handle = NULL;
    PyObject *name = NULL;
    PyObject *parameters = NULL;
    PyObject *helper = NULL;
    Py_ssize_t threads = 1;
    Py_ssize_t shared_bytes = 0;
    Py_ssize_t cluster = 1;
    if (!PyArg_ParseTuple(args, "iOUO!O|nnnp", &kind, &handle, &name, &PyTuple_Type, &parameters,
                          &helper, &threads, &shared_bytes, &cluster, &cooperative))
        return NULL;
    void *address = PyLong_AsVoidPtr(handle);
    const char *text = PyErr_Occurred() ? NULL : lasting_text(name);
    struct launcher *self = text ? (struct launcher *)PyType_GenericAlloc(type, 0) : NULL;
    if (!self)
        return NULL;
    self->kind = kind;
    self->name = text;
    if (kind >= LAUNCH_LOOP)
        self->loop = address;
    else
        self->function = function_of(kind, address);
    self->launch = stf_grid(1, (size_t)threads);
    self->launch.shared_bytes = (size_t)shared_bytes;
    self->launch.cooperative = cooperative;
    if (cluster > 1)
        self->launch.cluster = stf_xyz((size_t)cluster, 1, 1);
    self->parameter_tuples = Py_NewRef(parameters);
    self->helper = Py_NewRef(helper);
    if (!read_parameters(self))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static int launcher_traverse(struct launcher *self, visitproc visit, void *arg) {
    Py_VISIT(launcher_type);
    Py_VISIT(self->parameter_tuples);
    Py_VISIT(self->helper);
    return 0;
}

static void launcher_free(struct launcher *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->parameter_tuples);
    Py_XDECREF(self->helper);
    free(self->parameters);
    PyObject_GC_Del(self);
    Py_DECREF(launcher_type);
}

static PyType_Slot slots[] = {
    SLOT(Py_tp_new, launcher_new),
    SLOT(Py_tp_dealloc, launcher_free),
    SLOT(Py_tp_traverse, launcher_traverse),
    {0},
};

PyType_Spec launcher_spec = {"stf._core.Launcher", sizeof(struct launcher), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, slots};

PyObject *context_parameter_sizes(struct context *self, PyObject *args) {
    enum { MOST = 32764 }; /* each takes at least a byte of CUDA's limit */
    int kind = 0;
    PyObject *handle = NULL;
    if (!PyArg_ParseTuple(args, "iO", &kind, &handle))
        return NULL;
    const stf_function function = function_of(kind, PyLong_AsVoidPtr(handle));
    if (PyErr_Occurred())
        return NULL;
    size_t *sizes = malloc(MOST * sizeof *sizes);
    if (!sizes)
        return PyErr_NoMemory();
    size_t count = 0;
    struct turn turn;
    PyObject *bytes = NULL;
    if (turn_begin(self, &turn) &&
        turn_end(&turn, stf_kernel_param_sizes(self->ctx, &function, sizes, MOST, &count)))
        bytes = PyBytes_FromStringAndSize((const char *)sizes, (Py_ssize_t)(count * sizeof *sizes));
    free(sizes);
    return bytes;
}

static uint64_t pack_indices(const int *by, int count) {
    switch (count) {
    case 1:
        return STF_INDICES(by[0]);
    case 2:
        return STF_INDICES(by[0], by[1]);
    case 3:
        return STF_INDICES(by[0], by[1], by[2]);
    case 4:
        return STF_INDICES(by[0], by[1], by[2], by[3]);
    default:
        return 0;
    }
}

/* The lists have all their places filled. The texts belong to the tuple. */
static bool read_param(PyObject *tuple, stf_param *param) {
    int kind = 0;
    int accumulates = 0;
    int operation = 0;
    int bounded = 0;
    int by_count = 0;
    int by[STF_MAX_RANK];
    int r[2 * STF_MAX_RANK];
    Py_ssize_t size = 0;
    Py_ssize_t alignment = 0;
    *param = (stf_param){0};
    if (!PyArg_ParseTuple(tuple, "issnnpzziii(iiii)(iiiiiiii)", &kind, &param->type, &param->name,
                          &size, &alignment, &accumulates, &param->combine, &param->identity,
                          &operation, &bounded, &by_count, &by[0], &by[1], &by[2], &by[3], &r[0],
                          &r[1], &r[2], &r[3], &r[4], &r[5], &r[6], &r[7]))
        return false;
    param->kind = (stf_param_kind)kind;
    param->size = (size_t)size;
    param->alignment = (size_t)alignment;
    param->accumulate = accumulates;
    if (kind == STF_PARAM_NEAR)
        param->reserved[0] = STF_REACH((r[0], r[1]), (r[2], r[3]), (r[4], r[5]), (r[6], r[7]));
    if (kind == STF_PARAM_UPPER_BOUND)
        param->reserved[1] = STF_BOUNDED_INDEX(bounded);
    else
        param->reserved[1] = operation != 0 ? STF_OPERATION(operation) : pack_indices(by, by_count);
    return true;
}

PyObject *context_create_loop(struct context *self, PyObject *args) {
    stf_param params[STF_MAX_LOOP_PARAMS];
    stf_definitions own = {.name = "definitions"};
    const stf_definitions *definitions[3] = {0};
    stf_loop_source source = {.params = params, .definitions = definitions};
    PyObject *tuples = NULL;
    int strict = 0;
    int fast = 0;
    if (!PyArg_ParseTuple(args, "(ssi)zszppO!", &source.site.name, &source.site.file,
                          &source.site.line, &source.indices, &source.body, &own.text, &strict,
                          &fast, &PyTuple_Type, &tuples))
        return NULL;
    source.param_count = (size_t)PyTuple_Size(tuples);
    if (source.param_count > STF_MAX_LOOP_PARAMS)
        return PyErr_Format(PyExc_ValueError, "a loop may have %d parameters", STF_MAX_LOOP_PARAMS);
    for (size_t i = 0; i < source.param_count; i++)
        if (!read_param(PyTuple_GetItem(tuples, (Py_ssize_t)i), &params[i]))
            return NULL;
    if (strict)
        definitions[source.definition_count++] = &stf_strict;
    if (fast)
        definitions[source.definition_count++] = &stf_fast;
    if (own.text)
        definitions[source.definition_count++] = &own;

    const stf_loop *loop = NULL;
    struct turn turn;
    return turn_begin(self, &turn) && turn_end(&turn, stf_loop_create(self->ctx, &source, &loop))
               ? PyLong_FromVoidPtr((void *)loop)
               : NULL;
}

PyObject *context_destroy_loop(struct context *self, PyObject *loop) {
    const stf_loop *address = PyLong_AsVoidPtr(loop);
    struct turn turn;
    return none_if(!PyErr_Occurred() && turn_begin(self, &turn) &&
                   turn_end(&turn, stf_loop_destroy(self->ctx, address)));
}
