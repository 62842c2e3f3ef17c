/* Reading a DLPack capsule. It is left unconsumed, so the array lives as long as the capsule. */
#include "core.h"

/* The layouts that DLPack 0.x and 1.x specify. */
struct tensor {
    void *data;
    int32_t device_type, device;
    int32_t rank;
    uint8_t type_code, bits;
    uint16_t lanes;
    const int64_t *shape;
    const int64_t *strides; /* in elements; NULL for C order */
    uint64_t byte_offset;
};

struct versioned_tensor {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct versioned_tensor *self);
    uint64_t flags;
    struct tensor tensor;
};

static PyObject *tuple_of(const int64_t *numbers, int32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (int32_t i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *read_dlpack(PyObject *module, PyObject *capsule) {
    (void)module;
    const struct tensor *tensor = NULL;
    uint64_t flags = 0;
    if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const struct versioned_tensor *versioned =
            PyCapsule_GetPointer(capsule, "dltensor_versioned");
        if (versioned->major != 1)
            return PyErr_Format(PyExc_BufferError, "DLPack %u is not supported", versioned->major);
        tensor = &versioned->tensor;
        flags = versioned->flags;
    } else if (!(tensor = PyCapsule_GetPointer(capsule, "dltensor"))) {
        return NULL;
    }
    const unsigned long long address = (uintptr_t)tensor->data + tensor->byte_offset;
    return Py_BuildValue("K(iii)NNK", address, tensor->type_code, tensor->bits, tensor->lanes,
                         tuple_of(tensor->shape, tensor->rank),
                         tensor->strides ? tuple_of(tensor->strides, tensor->rank)
                                         : Py_NewRef(Py_None),
                         (unsigned long long)flags);
}
