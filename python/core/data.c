/* The base of stf.Data, and stf.Access. */
#include "core.h"

#include <structmember.h>

static PyObject *access_new(struct data *data, void *kind) {
    struct access *self = (struct access *)PyType_GenericAlloc(access_type, 0);
    if (self) {
        self->data = (struct data *)Py_NewRef((PyObject *)data);
        self->kind = *(const int *)kind;
    }
    return (PyObject *)self;
}

static int access_traverse(struct access *self, visitproc visit, void *arg) {
    Py_VISIT(access_type);
    Py_VISIT(self->data);
    return 0;
}

static void access_free(struct access *self) {
    PyObject_GC_UnTrack(self);
    Py_DECREF(self->data);
    PyObject_GC_Del(self);
    Py_DECREF(access_type);
}

static PyMemberDef access_members[] = {
    {"data", T_OBJECT, offsetof(struct access, data), READONLY, "The datum."},
    {"_kind", T_INT, offsetof(struct access, kind), READONLY, NULL},
    {0},
};

static PyType_Slot access_slots[] = {
    SLOT(Py_tp_dealloc, access_free),
    SLOT(Py_tp_traverse, access_traverse),
    {Py_tp_members, access_members},
    {Py_tp_doc, "A datum and how a task uses it: x.in_, x.out or x.inout."},
    {0},
};

PyType_Spec access_spec = {
    "stf.Access", sizeof(struct access), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, access_slots};

bool as_data_arg(PyObject *object, stf_arg *arg, const struct data **data) {
    if (Py_IS_TYPE(object, access_type)) {
        const struct access *access = (struct access *)object;
        *data = access->data;
        *arg = stf_access_((stf_arg_kind)access->kind, access->data->handle);
        return true;
    }
    if (PyFloat_CheckExact(object) || PyLong_CheckExact(object) ||
        !PyObject_TypeCheck(object, data_type))
        return false;
    *data = (struct data *)object;
    *arg = (*data)->read_only ? stf_in((*data)->handle) : stf_inout((*data)->handle);
    return true;
}

static int data_traverse(struct data *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->context);
    return 0;
}

static void drop(struct data *self) {
    struct keeper *keeper = self->keeper;
    self->keeper = NULL;
    if (keeper && self->context->ctx) {
        keeper->next = self->context->dropped;
        self->context->dropped = keeper;
    } else if (keeper) {
        keeper->next = NULL;
        keepers_free(&keeper);
    }
}

static void data_free(struct data *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    PyObject_GC_UnTrack(self);
    drop(self);
    Py_XDECREF((PyObject *)self->context);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

/* From (element size, extents, strides), where a stride of -1 is a broadcast. */
static int to_shape(PyObject *layout, stf_shape *shape) {
    Py_ssize_t size = 0;
    PyObject *extents = NULL;
    PyObject *strides = NULL;
    if (!PyArg_ParseTuple(layout, "nO!O!", &size, &PyTuple_Type, &extents, &PyTuple_Type, &strides))
        return 0;
    *shape = (stf_shape){.element_size = (size_t)size, .rank = (unsigned)PyTuple_Size(extents)};
    for (unsigned d = 0; d < shape->rank && d < STF_MAX_RANK && !PyErr_Occurred(); d++) {
        PyObject *stride = PyTuple_GetItem(strides, d);
        const Py_ssize_t step = stride ? PyLong_AsSsize_t(stride) : 0;
        shape->stride[d] = step < 0 ? STF_BROADCAST : (size_t)step;
        shape->extent[d] = PyLong_AsSize_t(PyTuple_GetItem(extents, d));
    }
    return !PyErr_Occurred();
}

static struct keeper *keeper_new(struct context *context, PyObject *owner) {
    struct keeper *keeper = calloc(1, sizeof *keeper);
    if (!keeper)
        return (struct keeper *)PyErr_NoMemory();
    keeper->context = context;
    keeper->owner = owner != Py_None ? Py_NewRef(owner) : NULL;
    return keeper;
}

static PyObject *data_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    struct context *context = NULL;
    stf_data_params params = {0};
    int kind = 0;
    int element_type = 0;
    int read_only = 0;
    PyObject *address = NULL;
    PyObject *owner = NULL;
    const char *label = NULL;
    if (!PyArg_ParseTuple(args, "O!iO&iOOpz", context_type, &context, &kind, to_shape,
                          &params.shape, &element_type, &address, &owner, &read_only, &label) ||
        !site_of_caller(NULL, &params.site))
        return NULL;
    params.kind = (stf_data_kind)kind;
    params.read_only = read_only;
    params.memory = PyLong_AsVoidPtr(address);
    struct data *self = PyErr_Occurred() ? NULL : (struct data *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->context = (struct context *)Py_NewRef((PyObject *)context);
    self->read_only = read_only;
    self->is_token = params.kind == STF_DATA_TOKEN;

    struct keeper *keeper = keeper_new(context, owner);
    struct turn turn;
    bool ok = keeper && turn_begin(context, &turn);
    if (ok) {
        self->handle = keeper->handle = stf_data_declare(context->ctx, &params);
        stf_status status =
            stf_data_is_null(self->handle) ? stf_error_status(context->ctx) : STF_OK;
        if (status == STF_OK) {
            self->keeper = keeper;
            keeper = NULL;
        }
        if (status == STF_OK && element_type != STF_UNTYPED)
            status = stf_data_set_type(context->ctx, self->handle, (stf_type)element_type);
        if (status == STF_OK && label)
            status = stf_data_set_label(context->ctx, self->handle, label);
        ok = turn_end(&turn, status);
    }
    keepers_free(&keeper);
    if (!ok)
        Py_CLEAR(self);
    return (PyObject *)self;
}

static PyObject *destroy(struct data *self, PyObject *unused) {
    (void)unused;
    struct turn turn;
    if (!self->keeper || !self->context->ctx) {
        drop(self);
        Py_RETURN_NONE;
    }
    if (!turn_begin(self->context, &turn))
        return NULL;
    const stf_status status = stf_data_destroy(self->context->ctx, self->handle);
    if (self->keeper && status != STF_ERROR_FROZEN && status != STF_ERROR_CAPTURING) {
        keeper_release(self->keeper, NULL);
        self->keeper = NULL;
    }
    return none_if(turn_end(&turn, status));
}

static PyObject *rebind(struct data *self, PyObject *args) {
    PyObject *address = NULL;
    PyObject *owner = NULL;
    if (!PyArg_ParseTuple(args, "OO", &address, &owner))
        return NULL;
    const void *memory = PyLong_AsVoidPtr(address);
    struct keeper *keeper = PyErr_Occurred() ? NULL : keeper_new(self->context, owner);
    struct turn turn;
    bool ok = keeper && turn_begin(self->context, &turn);
    if (ok) {
        const stf_status status =
            stf_data_rebind(self->context->ctx, self->handle, memory, keeper_release, self->keeper);
        if (status == STF_OK) {
            keeper->handle = self->handle;
            self->keeper = keeper;
            keeper = NULL;
        }
        ok = turn_end(&turn, status);
    }
    keepers_free(&keeper);
    return none_if(ok);
}

/* Acquires the datum if the stream is None, and otherwise freezes it. */
static PyObject *borrow(struct data *self, PyObject *args) {
    int kind = 0;
    PyObject *number = NULL;
    if (!PyArg_ParseTuple(args, "iO", &kind, &number))
        return NULL;
    struct CUstream_st *stream = number != Py_None ? PyLong_AsVoidPtr(number) : NULL;
    const stf_arg access = stf_access_((stf_arg_kind)kind, self->handle);
    stf_view view = {0};
    struct turn turn;
    if (PyErr_Occurred() || !turn_begin(self->context, &turn))
        return NULL;
    stf_context *ctx = self->context->ctx;
    return turn_end(&turn, number == Py_None ? stf_data_acquire(ctx, access, &view)
                                             : stf_data_freeze(ctx, access, stream, &view))
               ? PyLong_FromVoidPtr(view.ptr)
               : NULL;
}

static PyObject *give_back(struct data *self, PyObject *number) {
    struct CUstream_st *stream = number != Py_None ? PyLong_AsVoidPtr(number) : NULL;
    struct turn turn;
    if (PyErr_Occurred() || !turn_begin(self->context, &turn))
        return NULL;
    stf_context *ctx = self->context->ctx;
    return none_if(turn_end(&turn, number == Py_None
                                       ? stf_data_release(ctx, self->handle)
                                       : stf_data_unfreeze(ctx, self->handle, stream)));
}

static PyObject *write_bytes(struct data *self, PyObject *args) {
    int fills = 0;
    Py_buffer bytes;
    if (!PyArg_ParseTuple(args, "y*p", &bytes, &fills))
        return NULL;
    stf_write_params params = {
        .target = self->handle, .bytes = bytes.buf, .size = (size_t)bytes.len};
    struct turn turn;
    const bool ok =
        site_of_caller(fills ? "fill" : "upload", &params.site) &&
        turn_begin(self->context, &turn) &&
        turn_end(&turn, (fills ? stf_record_fill : stf_record_upload)(self->context->ctx, &params));
    PyBuffer_Release(&bytes);
    return none_if(ok);
}

static PyObject *copy_from(struct data *self, PyObject *args) {
    struct data *source = NULL;
    if (!PyArg_ParseTuple(args, "O!", data_type, &source))
        return NULL;
    stf_copy_params params = {.target = self->handle, .source = source->handle};
    struct turn turn;
    return none_if(site_of_caller("copy", &params.site) && turn_begin(self->context, &turn) &&
                   turn_end(&turn, stf_record_copy(self->context->ctx, &params)));
}

static PyObject *set_origin(struct data *self, PyObject *args) {
    long long at[STF_MAX_RANK] = {0};
    struct turn turn;
    return none_if(PyArg_ParseTuple(args, "|LLLL:set_origin", &at[0], &at[1], &at[2], &at[3]) &&
                   turn_begin(self->context, &turn) &&
                   turn_end(&turn, stf_data_set_origin(self->context->ctx, self->handle, at[0],
                                                       at[1], at[2], at[3])));
}

static PyObject *forgo_write_back(struct data *self, PyObject *unused) {
    (void)unused;
    struct turn turn;
    return none_if(
        turn_begin_with_gil(self->context, &turn) &&
        turn_end(&turn, stf_data_set_write_back(self->context->ctx, self->handle, false)));
}

static PyMethodDef methods[] = {
    {"copy_from", AS_METHOD(copy_from), METH_VARARGS,
     "copy_from($self, source, /)\n--\n\nRecord a copy from a datum of the same shape and dtype."},
    {"set_origin", AS_METHOD(set_origin), METH_VARARGS,
     "set_origin($self, /, *indices)\n--\n\n"
     "Set the indices that loops give the first element, such as -1, -1 for a halo."},
    {"_destroy", AS_METHOD(destroy), METH_NOARGS, NULL},
    {"_forgo_write_back", AS_METHOD(forgo_write_back), METH_NOARGS, NULL},
    {"_rebind", AS_METHOD(rebind), METH_VARARGS, NULL},
    {"_borrow", AS_METHOD(borrow), METH_VARARGS, NULL},
    {"_give_back", AS_METHOD(give_back), METH_O, NULL},
    {"_write", AS_METHOD(write_bytes), METH_VARARGS, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"context", T_OBJECT, offsetof(struct data, context), READONLY, "The datum's context."},
    {"readonly", T_BOOL, offsetof(struct data, read_only), READONLY, "Whether tasks only read it."},
    {"_is_token", T_BOOL, offsetof(struct data, is_token), READONLY, NULL},
    {"_pointer_class", T_INT, offsetof(struct data, pointer_class), 0, NULL},
    {0},
};

static PyObject *has_handle(struct data *self, void *unused) {
    (void)unused;
    return PyBool_FromLong(self->keeper != NULL);
}

static int kinds[] = {STF_ARG_IN, STF_ARG_OUT, STF_ARG_INOUT};

static PyGetSetDef properties[] = {
    {"_has_handle", (getter)has_handle, NULL, NULL, NULL},
    {"in_", (getter)access_new, NULL, "For a task that only reads the datum.", &kinds[0]},
    {"out", (getter)access_new, NULL, "For a task that writes all of it and reads none.",
     &kinds[1]},
    {"inout", (getter)access_new, NULL, "For a task that reads and writes it.", &kinds[2]},
    {0},
};

static PyType_Slot slots[] = {
    SLOT(Py_tp_new, data_new),
    SLOT(Py_tp_dealloc, data_free),
    SLOT(Py_tp_traverse, data_traverse),
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {Py_tp_getset, properties},
    {0},
};

PyType_Spec data_spec = {"stf._core.Data", sizeof(struct data), 0,
                         Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
