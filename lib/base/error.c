#include "lib/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void stfi_error_set(struct stfi_error *error, stf_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    (void)vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
    error->status = status;
    error->announced = false;
}

void stfi_error_prefix(struct stfi_error *error, const char *format, ...) {
    char prefix[sizeof error->message];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(prefix, sizeof prefix, format, args);
    va_end(args);

    const struct stfi_error inner = *error;
    stfi_error_set(error, inner.status, "%s: %s", prefix, inner.message);
}

const char *stf_status_text(stf_status status) {
    static const char *const texts[] = {
        [STF_OK] = "no error",
        [STF_ERROR_INVALID_ARGUMENT] = "an argument is invalid",
        [STF_ERROR_INVALID_HANDLE] = "a data handle is null, destroyed or from another context",
        [STF_ERROR_NEVER_WRITTEN] = "data is read that was never written",
        [STF_ERROR_READ_ONLY] = "read-only data is written",
        [STF_ERROR_OVERLAP] = "the memory is already wrapped",
        [STF_ERROR_TOO_LARGE] = "a size or count is too large",
        [STF_ERROR_LAUNCH_SHAPE] = "the kernel cannot be launched in this shape",
        [STF_ERROR_SIGNATURE] = "the arguments do not match the kernel's parameters",
        [STF_ERROR_OUT_OF_MEMORY] = "out of memory",
        [STF_ERROR_NO_GPU] = "the back end needs a GPU, and there is no usable one",
        [STF_ERROR_NO_HOST_VERSION] = "the host back end needs a host version of the kernel",
        [STF_ERROR_ACQUIRED] = "data is used while acquired, or released while not",
        [STF_ERROR_CAPTURING] = "the context's stream is being captured",
        [STF_ERROR_IN_HOST_TASK] = "stf was called from a host task or an error callback",
        [STF_ERROR_HOST_TASK] = "a host task reported failure",
        [STF_ERROR_CUDA] = "a CUDA call failed",
        [STF_ERROR_DEVICE_FAULT] = "the device has faulted",
        [STF_ERROR_STREAM_TASK] = "a stream task reported failure",
        [STF_ERROR_NOT_CAPTURABLE] = "a stream task's work cannot be captured",
        [STF_ERROR_BLOCK] = "a region is open and must not be, or is not and must be",
        [STF_ERROR_COMPILE] = "a loop does not compile for the device",
        [STF_ERROR_FILE] = "a file cannot be opened or written",
        [STF_ERROR_UNDECLARED_WRITE] = "a task changed data that it declared read-only",
        [STF_ERROR_OUT_OF_RANGE] = "an index is out of range",
        [STF_ERROR_DATA_RACE] = "a point of a loop touched an element that another point writes",
        [STF_ERROR_FROZEN] = "data is used while frozen, or unfrozen while not",
        [STF_ERROR_RECORDING] = "a recording is open and must not be, or is not and must be",
    };
    return (size_t)status < sizeof texts / sizeof *texts ? texts[status] : "unknown status";
}

void stfi_error_append(struct stfi_error *error, const char *format, ...) {
    const size_t length = strlen(error->message);
    va_list args;
    va_start(args, format);
    (void)vsnprintf(error->message + length, sizeof error->message - length, format, args);
    va_end(args);
}

enum { MAX_FILE = 120 };

struct stfi_name stfi_name(const char *noun, size_t number, stf_site site) {
    char digits[24] = "";
    char quoted[104] = "";
    char place[MAX_FILE + 20] = "";
    if (number != 0)
        (void)snprintf(digits, sizeof digits, " %zu", number);
    if (site.name)
        (void)snprintf(quoted, sizeof quoted, " '%.100s'", site.name);
    if (site.file) {
        /* The end of a long path says more than its start. */
        size_t length = strlen(site.file);
        const char *tail = site.file + (length > MAX_FILE ? length - MAX_FILE : 0);
        (void)snprintf(place, sizeof place, " (%.*s:%d)", MAX_FILE, tail, site.line);
    }
    struct stfi_name name;
    (void)snprintf(name.text, sizeof name.text, "%.16s%s%s%s", noun, digits, quoted, place);
    return name;
}
