#include "control.h"

extern "C" __global__ void stf_control(const stfi_control control) {
    const unsigned runs = stfi_control_step(&control);
    if (control.steers)
        cudaGraphSetConditional(control.handle, runs);
}
