#include "device.h"

#include "call.h"
#include "stream.h"

#include <limits.h>
#include <string.h>

static struct {
    size_t used_bytes;
    size_t graph_bytes;
    size_t held_graph_bytes; /* of those */
} devices[SIM_MAX_DEVICES];

bool sim_is_device(int device) {
    return device >= 0 && device < sim_settings()->device_count && device < SIM_MAX_DEVICES;
}

bool sim_are_peers(int a, int b) {
    const int group = sim_settings()->peer_group;
    return a != b && (group == 0 || a / group == b / group);
}

static size_t free_bytes(int device) {
    size_t total = sim_settings()->device_bytes;
    return devices[device].used_bytes < total ? total - devices[device].used_bytes : 0;
}

bool sim_device_charge(int device, size_t bytes) {
    if (bytes > free_bytes(device))
        return false;
    devices[device].used_bytes += bytes;
    return true;
}

void sim_device_refund(int device, size_t bytes) {
    devices[device].used_bytes -= bytes;
}

bool sim_device_reserve_for_graph(int device, size_t bytes) {
    bytes += devices[device].held_graph_bytes;
    if (bytes <= devices[device].graph_bytes)
        return true;
    if (!sim_device_charge(device, bytes - devices[device].graph_bytes))
        return false;
    devices[device].graph_bytes = bytes;
    return true;
}

void sim_device_hold_graph_bytes(int device, size_t bytes) {
    devices[device].held_graph_bytes += bytes;
}

void sim_device_share_graph_bytes(int device, size_t bytes) {
    devices[device].held_graph_bytes -= bytes;
}

void sim_device_usage(struct sim_usage *usage) {
    for (int device = 0; device < SIM_MAX_DEVICES; device++) {
        usage->device_bytes += devices[device].used_bytes;
        usage->graph_bytes += devices[device].graph_bytes;
    }
}

void sim_reset_devices(void) {
    memset(devices, 0, sizeof devices);
}

static cudaError_t trim_graph_memory(int device) {
    if (!sim_is_device(device))
        return cudaErrorInvalidDevice;
    size_t needed = sim_queued_graph_bytes(device) + devices[device].held_graph_bytes;
    if (needed < devices[device].graph_bytes) {
        sim_device_refund(device, devices[device].graph_bytes - needed);
        devices[device].graph_bytes = needed;
    }
    return cudaSuccess;
}

static cudaError_t report(int *out, int value) {
    if (out)
        *out = value;
    return cudaSuccess;
}

static cudaError_t describe(struct cudaDeviceProp *properties, int device) {
    if (!sim_is_device(device))
        return cudaErrorInvalidDevice;
    const struct sim_settings *settings = sim_settings();
    *properties = (struct cudaDeviceProp){
        .name = "Simulated GPU",
        .major = settings->capability / 10,
        .minor = settings->capability % 10,
        .totalGlobalMem = settings->device_bytes,
        .warpSize = 32,
        .l2CacheSize = 1 << 20,
        .multiProcessorCount =
            SIM_MULTIPROCESSORS >> (device != 0 && device == settings->smaller_device),
        .maxBlocksPerMultiProcessor = SIM_BLOCKS_PER_MULTIPROCESSOR,
        .maxThreadsPerMultiProcessor = SIM_THREADS_PER_MULTIPROCESSOR,
        .maxThreadsPerBlock = SIM_THREADS_PER_BLOCK,
        .maxThreadsDim = {SIM_THREADS_PER_BLOCK, SIM_THREADS_PER_BLOCK, SIM_MAX_BLOCK_Z},
        .maxGridSize = {INT_MAX, SIM_MAX_GRID_YZ, SIM_MAX_GRID_YZ},
        .sharedMemPerBlock = SIM_SHARED_BYTES,
        .sharedMemPerBlockOptin = SIM_SHARED_BYTES_OPT_IN,
        .sharedMemPerMultiprocessor = SIM_SHARED_BYTES_OPT_IN,
        .unifiedAddressing = 1,
        .canMapHostMemory = 1,
        .managedMemory = 1,
        .streamPrioritiesSupported = 1,
        .cooperativeLaunch = !settings->no_cooperative_launch,
        .clusterLaunch = !settings->no_clusters,
        .memoryPoolsSupported = !settings->no_memory_pools,
        .concurrentManagedAccess = !settings->no_concurrent_managed_access,
    };
    return cudaSuccess;
}

static cudaError_t report_memory(size_t *available, size_t *total) {
    *available = free_bytes(sim_current_device());
    *total = sim_settings()->device_bytes;
    return cudaSuccess;
}

static cudaError_t report_priorities(int *least, int *greatest) {
    report(least, 0);
    return report(greatest, SIM_GREATEST_PRIORITY);
}

/* It answers whatever the state of the driver. */
cudaError_t cudaDriverGetVersion(int *driverVersion) {
    return report(driverVersion, sim_settings()->no_driver ? 0 : sim_settings()->driver_version);
}

cudaError_t cudaGetDeviceCount(int *count) {
    return SIM_QUERY_CALL(report(count, sim_settings()->device_count));
}

cudaError_t cudaGetDevice(int *device) {
    return SIM_QUERY_CALL(report(device, sim_current_device()));
}

static cudaError_t report_attribute(int *value, enum cudaDeviceAttr attribute) {
    if (attribute == cudaDevAttrKernelExecTimeout)
        return report(value, sim_settings()->has_watchdog);
#if CUDART_VERSION >= 13000
    if (attribute == cudaDevAttrHostMemoryPoolsSupported)
#else
    if (attribute == cudaDevAttrHostNumaMemoryPoolsSupported)
#endif
        return report(value, !sim_settings()->no_host_pools);
    return sim_violate(cudaErrorNotSupported, "attribute %d is not simulated", (int)attribute);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device) {
    return SIM_QUERY_CALL(sim_is_device(device) ? report_attribute(value, attr)
                                                : cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceCanAccessPeer(int *canAccessPeer, int device, int peerDevice) {
    return SIM_QUERY_CALL(sim_is_device(device) && sim_is_device(peerDevice)
                              ? report(canAccessPeer, sim_are_peers(device, peerDevice))
                              : cudaErrorInvalidDevice);
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
    return SIM_QUERY_CALL(describe(prop, device));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority) {
    return SIM_CALL(report_priorities(leastPriority, greatestPriority));
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    return SIM_CALL(report_memory(free, total));
}

cudaError_t cudaDeviceGraphMemTrim(int device) {
    return SIM_FINAL_CALL(trim_graph_memory(device));
}
