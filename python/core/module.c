/* The module, and the source locations that it gives to stf. */
#include "core.h"

PyTypeObject *context_type, *data_type, *access_type, *launcher_type;

static PyObject *texts;       /* a dict that keeps each string, and so its UTF-8 */
static PyObject *own_files;   /* a tuple: how the names of files begin whose lines are no site */
static PyObject *latest_code; /* of a caller in none of them */
static const char *latest_file;

const char *lasting_text(PyObject *text) {
    PyObject *kept = PyDict_GetItemWithError(texts, text);
    if (!kept) {
        kept = PyErr_Occurred() ? NULL : PyUnicode_AsEncodedString(text, "utf-8", "replace");
        if (!kept)
            return NULL;
        const int failed = PyDict_SetItem(texts, text, kept);
        Py_DECREF(kept);
        if (failed)
            return NULL;
    }
    return PyBytes_AsString(kept);
}

/* Makes the code the latest, unless it is the package's. Returns -1 on failure, or whether it did.
 */
static int note_code(PyObject *code) {
    if (code == latest_code)
        return 1;
    PyObject *name = PyObject_GetAttrString(code, "co_filename");
    if (!name)
        return -1;
    Py_ssize_t is_own = 0;
    for (Py_ssize_t i = 0; own_files && is_own == 0 && i < PyTuple_Size(own_files); i++)
        is_own = PyUnicode_Tailmatch(name, PyTuple_GetItem(own_files, i), 0, PY_SSIZE_T_MAX, -1);
    const char *file = is_own == 0 ? lasting_text(name) : NULL;
    Py_DECREF(name);
    if (!file)
        return is_own > 0 ? 0 : -1;
    Py_XDECREF(latest_code);
    latest_code = Py_NewRef(code);
    latest_file = file;
    return 1;
}

bool site_of_caller(const char *name, stf_site *site) {
    *site = (stf_site){name, NULL, 0};
    PyObject *frame = Py_XNewRef((PyObject *)PyEval_GetFrame());
    int found = 0;
    while (frame && frame != Py_None && found == 0) {
        PyObject *code = (PyObject *)PyFrame_GetCode((PyFrameObject *)frame);
        found = note_code(code);
        Py_DECREF(code);
        if (found > 0)
            *site = (stf_site){name, latest_file, PyFrame_GetLineNumber((PyFrameObject *)frame)};
        PyObject *outer = found == 0 ? PyObject_GetAttrString(frame, "f_back") : NULL;
        found = found == 0 && !outer ? -1 : found;
        Py_DECREF(frame);
        frame = outer;
    }
    Py_XDECREF(frame);
    return found >= 0;
}

static PyObject *set_own_files(PyObject *module, PyObject *files) {
    (void)module;
    Py_XDECREF(own_files);
    own_files = Py_NewRef(files);
    Py_RETURN_NONE;
}

static PyObject *in_task(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyBool_FromLong(is_in_task());
}

static PyMethodDef functions[] = {
    {"set_own_files", set_own_files, METH_O, NULL},
    {"in_task", in_task, METH_NOARGS, NULL},
    {"defer_interrupt", defer_interrupt, METH_NOARGS, NULL},
    {"stop_tasks", stop_tasks, METH_NOARGS, NULL},
    {"read_dlpack", read_dlpack, METH_O, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "stf._core", .m_size = -1,
                                 .m_methods = functions};

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type) {
    *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    texts = PyDict_New();
    PyObject *module = texts ? PyModule_Create(&definition) : NULL;
    if (module && add_type(module, &context_spec, &context_type) &&
        add_type(module, &data_spec, &data_type) && add_type(module, &access_spec, &access_type) &&
        add_type(module, &launcher_spec, &launcher_type))
        return module;
    Py_XDECREF(module);
    return NULL;
}
