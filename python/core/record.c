/* Recording kernels and loops. This is the path that Python takes for every task. */
#include "core.h"

#include <math.h>

enum { FEW_ARGS = 24, SMALL_SHARED_BYTES = 48 << 10 };

/* Arguments. */

struct arguments {
    stf_arg *list;
    size_t count;
    PyObject *kept; /* a list of the bytes that large values point to, or NULL */
    stf_arg few[FEW_ARGS];
};

static bool arguments_begin(struct arguments *arguments, Py_ssize_t most) {
    arguments->count = 0;
    arguments->kept = NULL;
    arguments->list = most <= FEW_ARGS ? arguments->few : calloc((size_t)most, sizeof(stf_arg));
    return arguments->list || PyErr_NoMemory();
}

static void arguments_end(struct arguments *arguments) {
    if (arguments->list != arguments->few)
        free(arguments->list);
    Py_XDECREF(arguments->kept);
}

/* These three return false, with no exception, for what the launcher's helper must convert. */

static bool take_real(double number, Py_ssize_t size, stf_arg *arg) {
    if (size == sizeof(float) && (isfinite((float)number) || !isfinite(number)))
        *arg = stf_value_(&(float){(float)number}, sizeof(float));
    else if (size == sizeof(double))
        *arg = stf_value_(&number, sizeof number);
    else
        return false;
    return true;
}

static bool take_integer(PyObject *object, const struct parameter *parameter, stf_arg *arg) {
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow || parameter->size > (Py_ssize_t)sizeof number || parameter->format == 'x')
        return false;
    if (parameter->format == 'f')
        return take_real((double)number, parameter->size, arg);
    const long long half = parameter->size < 8 ? 1LL << (8 * parameter->size - 1) : 0;
    if (number < 0 ? parameter->format == 'u' || (half != 0 && number < -half)
                   : half != 0 && number >= (parameter->format == 'i' ? half : 2 * half))
        return false;
    *arg = stf_value_(&number, (size_t)parameter->size); /* CUDA is little-endian */
    return true;
}

/* One of NumPy's scalars, for a parameter whose type is not known. */
static bool take_scalar(PyObject *object, const struct parameter *parameter, stf_arg *arg) {
    Py_buffer view;
    if (parameter->format != '?' || !PyObject_CheckBuffer(object))
        return false;
    if (PyObject_GetBuffer(object, &view, PyBUF_ND) != 0) {
        PyErr_Clear();
        return false;
    }
    const bool fits = view.ndim == 0 && view.len == parameter->size &&
                      view.len <= (Py_ssize_t)sizeof arg->as.held;
    if (fits)
        *arg = stf_value_(view.buf, (size_t)view.len);
    PyBuffer_Release(&view);
    return fits;
}

static bool convert(const struct launcher *launcher, Py_ssize_t position, PyObject *object,
                    struct arguments *arguments, stf_arg *arg) {
    if (!arguments->kept && !(arguments->kept = PyList_New(0)))
        return false;
    PyObject *bytes = PyObject_CallMethod(launcher->helper, "convert", "nO", position, object);
    char *start = NULL;
    Py_ssize_t size = 0;
    const bool ok = bytes && PyBytes_AsStringAndSize(bytes, &start, &size) == 0 &&
                    PyList_Append(arguments->kept, bytes) == 0;
    *arg = stf_value_bytes(start, (size_t)size);
    Py_XDECREF(bytes);
    return ok;
}

static bool take_value(const struct launcher *launcher, Py_ssize_t position, PyObject *object,
                       struct arguments *arguments, stf_arg *arg) {
    const struct parameter *parameter = &launcher->parameters[position];
    bool is_taken = false;
    if (PyFloat_CheckExact(object)) {
        is_taken = (parameter->format == 'f' || parameter->format == '?') &&
                   take_real(PyFloat_AsDouble(object), parameter->size, arg);
    } else if (PyLong_CheckExact(object) || PyBool_Check(object)) {
        is_taken = take_integer(object, parameter, arg);
    } else if (object == Py_None) {
        is_taken = parameter->format == '?' && parameter->size == sizeof(void *);
        *arg = stf_value(void *, NULL);
    } else {
        is_taken = take_scalar(object, parameter, arg);
    }
    return is_taken || convert(launcher, position, object, arguments, arg);
}

/* stf lets untyped data match any type, and ignores the access that a loop is given. */
static bool check_rules(const struct launcher *launcher, Py_ssize_t position, PyObject *object,
                        const struct data *data, const stf_arg *arg) {
    const int rules = launcher->parameters[position].rules;
    const char *problem = NULL;
    if ((rules & IS_TYPED) && data->pointer_class / 2 == STF_UNTYPED && !data->is_token)
        problem = "has another dtype than its parameter";
    else if ((rules & IS_WRITTEN) && arg->kind == STF_ARG_IN && object != (PyObject *)data)
        problem = "is given as in_, but the loop writes it";
    return !problem || PyErr_Format(PyExc_TypeError, "%s: argument %zd, %R, %s", launcher->name,
                                    position + 1, data, problem);
}

/* One for each parameter, with tokens anywhere among them. */
static bool take_in_order(const struct launcher *launcher, PyObject *const *args, Py_ssize_t count,
                          struct arguments *arguments) {
    Py_ssize_t position = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        stf_arg *arg = &arguments->list[arguments->count++];
        const struct data *data = NULL;
        const bool is_datum = as_data_arg(args[i], arg, &data);
        if (position < launcher->parameter_count &&
            !(is_datum ? check_rules(launcher, position, args[i], data, arg)
                       : take_value(launcher, position, args[i], arguments, arg)))
            return false;
        position += !data || !data->is_token;
    }
    if (position == launcher->parameter_count)
        return true;
    PyErr_Format(PyExc_TypeError, "%s takes %zd arguments, but %zd were given", launcher->name,
                 launcher->parameter_count, position);
    return false;
}

static bool take_by_source(const struct launcher *launcher, PyObject *const *args,
                           struct arguments *arguments) {
    for (Py_ssize_t i = 0; i < launcher->parameter_count; i++) {
        const struct parameter *parameter = &launcher->parameters[i];
        PyObject *object = parameter->source >= 0 ? args[parameter->source] : parameter->fallback;
        stf_arg *arg = &arguments->list[arguments->count++];
        if (!as_data_arg(object, arg, &(const struct data *){NULL}) &&
            !take_value(launcher, i, object, arguments, arg))
            return false;
    }
    return true;
}

/* Shapes. */

static bool to_size(PyObject *object, size_t *size) {
    const Py_ssize_t number = PyLong_CheckExact(object)
                                  ? PyLong_AsSsize_t(object)
                                  : PyNumber_AsSsize_t(object, PyExc_OverflowError);
    if (number < 0 && !PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "a size must not be negative, and %zd is", number);
    *size = (size_t)number;
    return number >= 0;
}

/* Keeps the parts of *dim that the object leaves out. */
static bool to_dim3(PyObject *object, stf_dim3 *dim) {
    if (!PyTuple_Check(object))
        return to_size(object, &dim->x);
    size_t *const parts[] = {&dim->x, &dim->y, &dim->z};
    const Py_ssize_t count = PyTuple_Size(object);
    if (count < 1 || count > 3)
        return PyErr_Format(PyExc_ValueError, "expected 1 to 3 sizes, not %R", object) != NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!to_size(PyTuple_GetItem(object, i), parts[i]))
            return false;
    return true;
}

static bool get_bound(PyObject *range, const char *name, int64_t *bound) {
    PyObject *number = PyObject_GetAttrString(range, name);
    *bound = number ? PyLong_AsLongLong(number) : -1;
    Py_XDECREF(number);
    return *bound != -1 || !PyErr_Occurred();
}

static bool add_side(PyObject *side, stf_box *box) {
    const unsigned d = box->rank++;
    if (!Py_IS_TYPE(side, &PyRange_Type)) {
        box->upper[d] = PyLong_AsLongLong(side);
        return box->upper[d] != -1 || !PyErr_Occurred();
    }
    int64_t step = 0;
    return get_bound(side, "start", &box->lower[d]) && get_bound(side, "stop", &box->upper[d]) &&
           get_bound(side, "step", &step) &&
           (step == 1 || PyErr_Format(PyExc_ValueError, "%R must have a step of 1", side));
}

static bool to_box(PyObject *object, stf_box *box) {
    if (!PyTuple_Check(object))
        return add_side(object, box);
    if (PyTuple_Size(object) > STF_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "a box has up to %d sides", STF_MAX_RANK) != NULL;
    for (Py_ssize_t i = 0; i < PyTuple_Size(object); i++)
        if (!add_side(PyTuple_GetItem(object, i), box))
            return false;
    return true;
}

/* Launchers. */

/* A new reference to what the context knows of the object, which `method` makes at first. */
static PyObject *look_up(struct context *self, PyObject *object, const char *method,
                         PyTypeObject *type) {
    PyObject *id = PyLong_FromVoidPtr(object);
    PyObject *found = id ? PyDict_GetItemWithError(self->launchers, id) : NULL;
    Py_XDECREF(id);
    if (found && Py_IS_TYPE(found, type))
        return Py_NewRef(found);
    return PyErr_Occurred() ? NULL : PyObject_CallMethod((PyObject *)self, method, "(O)", object);
}

static struct launcher *find_launcher(struct context *self, PyObject *object, bool is_loop) {
    const char *method = is_loop ? "_prepare_loop" : "_prepare_kernel";
    PyObject *found = look_up(self, object, method, launcher_type);
    if (found && (((struct launcher *)found)->kind >= LAUNCH_LOOP) != is_loop) {
        Py_DECREF(found);
        found = PyObject_CallMethod((PyObject *)self, method, "(O)", object); /* it refuses */
    }
    return (struct launcher *)found;
}

/* stf has learnt of the kernel already, and asks CUDA again only for an unusual launch. */
static bool record_kernel(struct context *self, const struct launcher *launcher,
                          const stf_launch *launch, const struct arguments *arguments) {
    const bool is_quick = self->defers && launch->shared_bytes <= SMALL_SHARED_BYTES &&
                          !launch->cooperative && launch->cluster.x == 0;
    stf_site site;
    struct turn turn;
    return site_of_caller(launcher->name, &site) &&
           (is_quick ? turn_begin_with_gil : turn_begin)(self, &turn) &&
           turn_end(&turn, stf_kernel_(self->ctx, site, launcher->function, *launch,
                                       arguments->list, arguments->count));
}

static bool read_options(PyObject *const *values, PyObject *names, stf_launch *launch) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(names); i++) {
        PyObject *name = PyTuple_GetItem(names, i);
        if (PyUnicode_CompareWithASCIIString(name, "shared") == 0)
            (void)to_size(values[i], &launch->shared_bytes);
        else if (PyUnicode_CompareWithASCIIString(name, "cooperative") == 0)
            launch->cooperative = PyObject_IsTrue(values[i]) > 0;
        else
            PyErr_Format(PyExc_TypeError, "launch has no option %R", name);
        if (PyErr_Occurred())
            return false;
    }
    return true;
}

PyObject *context_launch(struct context *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *names) {
    if (count < 3)
        return PyErr_Format(PyExc_TypeError, "launch takes a kernel, a grid and a block first");
    struct launcher *launcher = find_launcher(self, args[0], false);
    if (!launcher)
        return NULL;
    stf_launch launch = launcher->launch;
    struct arguments arguments;
    const bool ok = arguments_begin(&arguments, count) && to_dim3(args[1], &launch.grid) &&
                    to_dim3(args[2], &launch.block) &&
                    (!names || read_options(args + count, names, &launch)) &&
                    take_in_order(launcher, args + 3, count - 3, &arguments) &&
                    record_kernel(self, launcher, &launch, &arguments);
    arguments_end(&arguments);
    Py_DECREF(launcher);
    return none_if(ok);
}

static bool record_loop(struct context *self, const struct launcher *launcher, PyObject *box,
                        const struct arguments *arguments) {
    stf_loop_params params = {.loop = launcher->loop};
    stf_arg whole;
    const struct data *data = NULL;
    stf_dim3 widths = {0, 0, 0};
    struct turn turn;
    if (launcher->kind == LAUNCH_GRID_LOOP
            ? !to_dim3(box, &widths)
            : !as_data_arg(box, &whole, &data) && !to_box(box, &params.box))
        return false;
    params.widths = stf_widths_of(widths.x, widths.y, widths.z);
    if (!site_of_caller(launcher->name, &params.site) || !turn_begin(self, &turn))
        return false;
    if (data)
        params.box = stf_box_of(self->ctx, data->handle);
    return turn_end(&turn,
                    data && params.box.rank == 0
                        ? stf_error_status(self->ctx)
                        : stf_record_loop(self->ctx, &params, arguments->list, arguments->count));
}

PyObject *context_run(struct context *self, PyObject *const *args, Py_ssize_t count) {
    if (count < 2)
        return PyErr_Format(PyExc_TypeError, "run takes a loop and a box first");
    struct launcher *launcher = find_launcher(self, args[0], true);
    if (!launcher)
        return NULL;
    struct arguments arguments;
    const bool ok = arguments_begin(&arguments, count) &&
                    take_in_order(launcher, args + 2, count - 2, &arguments) &&
                    record_loop(self, launcher, args[1], &arguments);
    arguments_end(&arguments);
    Py_DECREF(launcher);
    return none_if(ok);
}

/* Triton compiles a kernel for each combination of its constants and of its other arguments'
 * classes. The context keeps a tuple for each function: a dict of launchers by that combination,
 * a byte for each position that says whether it is a constant, and the names of those that are not.
 */

static PyObject *class_of(PyObject *object) {
    const struct data *data = NULL;
    if (as_data_arg(object, &(stf_arg){0}, &data))
        return PyLong_FromLong(16 + data->pointer_class);
    if (!PyLong_Check(object) || PyBool_Check(object))
        return Py_NewRef(Py_None); /* the type says all */
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow)
        return Py_NewRef(object);
    return PyLong_FromLong((number == 1) | (number % 16 == 0) << 1 |
                           (number < INT32_MIN || number > INT32_MAX) << 2);
}

static PyObject *make_key(PyObject *entry, PyObject *const *args, Py_ssize_t count,
                          PyObject *names) {
    char *constants = NULL;
    Py_ssize_t known = 0;
    const Py_ssize_t total = count + (names ? PyTuple_Size(names) : 0);
    if (PyBytes_AsStringAndSize(PyTuple_GetItem(entry, 1), &constants, &known) != 0)
        return NULL;
    PyObject *key = PyTuple_New(2 * total + 1);
    if (key)
        (void)PyTuple_SetItem(key, 2 * total, Py_NewRef(names ? names : Py_None));
    for (Py_ssize_t i = 0; key && i < total; i++) {
        const int varies = i < count ? i >= known || !constants[i]
                                     : PySet_Contains(PyTuple_GetItem(entry, 2),
                                                      PyTuple_GetItem(names, i - count));
        PyObject *part = varies < 0 ? NULL : varies ? class_of(args[i]) : Py_NewRef(args[i]);
        if (!part || PyTuple_SetItem(key, 2 * i, part) != 0 ||
            PyTuple_SetItem(key, 2 * i + 1, Py_NewRef((PyObject *)Py_TYPE(args[i]))) != 0)
            Py_CLEAR(key);
    }
    return key;
}

static PyObject *pack(PyObject *const *args, Py_ssize_t count, PyObject *names) {
    const Py_ssize_t total = count + (names ? PyTuple_Size(names) : 0);
    PyObject *tuple = PyTuple_New(total);
    for (Py_ssize_t i = 0; tuple && i < total; i++)
        (void)PyTuple_SetItem(tuple, i, Py_NewRef(args[i]));
    return tuple;
}

static struct launcher *specialise(struct context *self, PyObject *kernel, PyObject *const *args,
                                   Py_ssize_t count, PyObject *names) {
    PyObject *entry = look_up(self, kernel, "_prepare_triton", &PyTuple_Type);
    PyObject *key = entry ? make_key(entry, args, count, names) : NULL;
    PyObject *found =
        key ? Py_XNewRef(PyDict_GetItemWithError(PyTuple_GetItem(entry, 0), key)) : NULL;
    if (!found && !PyErr_Occurred())
        found = PyObject_CallMethod((PyObject *)self, "_specialise_triton", "OONO", kernel, key,
                                    pack(args, count, names), names ? names : Py_None);
    Py_XDECREF(key);
    Py_XDECREF(entry);
    return (struct launcher *)found;
}

PyObject *context_triton(struct context *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *names) {
    if (count < 2)
        return PyErr_Format(PyExc_TypeError, "triton takes a kernel and a grid first");
    struct launcher *launcher = specialise(self, args[0], args + 2, count - 2, names);
    if (!launcher)
        return NULL;
    PyObject *grid = PyCallable_Check(args[1])
                         ? PyObject_CallMethod(launcher->helper, "grid", "ON", args[1],
                                               pack(args + 2, count - 2, names))
                         : Py_NewRef(args[1]);
    stf_launch launch = launcher->launch;
    struct arguments arguments;
    bool ok = arguments_begin(&arguments, launcher->parameter_count) && grid &&
              to_dim3(grid, &launch.grid) && take_by_source(launcher, args + 2, &arguments);
    if (launch.cluster.x != 0 &&
        __builtin_mul_overflow(launch.grid.x, launch.cluster.x, &launch.grid.x))
        launch.grid.x = SIZE_MAX; /* which stf refuses */
    ok = ok && record_kernel(self, launcher, &launch, &arguments);
    arguments_end(&arguments);
    Py_XDECREF(grid);
    Py_DECREF(launcher);
    return none_if(ok);
}
