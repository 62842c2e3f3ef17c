/* stf: sequential task flow for CUDA graphs.
 *
 * Declare your data, record tasks in program order with what each reads and writes, and call
 * stf_submit. The results are those of running the tasks one at a time in that order.
 *
 * The headers use these terms:
 *
 * - A datum (plural: data) is an array that stf tracks, and copies between host and device.
 * - A task is one unit of work: a kernel, a loop, a library call, a copy or a host function.
 * - To record a task is to add it to a context. By default it does not run until it is submitted.
 * - An epoch is the tasks between two submits. The pending epoch is the one being recorded.
 * - A region is a repeat, while or if inside an epoch.
 * - A back end runs epochs: as CUDA graphs, on CUDA streams, or on the host.
 *
 * Start with context.h, data.h and arg.h, and then kernel.h or loop.h. api.h has the conventions of
 * all the headers, and status.h explains errors. */
#ifndef STF_STF_H
#define STF_STF_H

#include <stf/api.h>
#include <stf/arg.h>
#include <stf/box.h>
#include <stf/cache.h>
#include <stf/compile.h>
#include <stf/context.h>
#include <stf/control.h>
#include <stf/data.h>
#include <stf/event.h>
#include <stf/export.h>
#include <stf/host.h>
#include <stf/interop.h>
#include <stf/kernel.h>
#include <stf/launch.h>
#include <stf/loop.h>
#include <stf/memory.h>
#include <stf/optimiser.h>
#include <stf/place.h>
#include <stf/recording.h>
#include <stf/shape.h>
#include <stf/status.h>
#include <stf/stream.h>
#include <stf/tiles.h>
#include <stf/transfer.h>
#include <stf/type.h>
#include <stf/watch.h>

#endif
