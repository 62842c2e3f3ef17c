#include "calls.hpp"

#include "kernels.hpp"

namespace bench::launch {
namespace {

void *kernel_of(Kind kind) {
    switch (kind) {
    case Kind::update:
        return reinterpret_cast<void *>(update);
    case Kind::update_slowly:
        return reinterpret_cast<void *>(update_slowly);
    case Kind::mix1:
        return reinterpret_cast<void *>(mix1);
    case Kind::mix2:
        return reinterpret_cast<void *>(mix2);
    case Kind::mix3:
        return reinterpret_cast<void *>(mix3);
    case Kind::mix_page:
        return reinterpret_cast<void *>(mix_page);
    case Kind::host:
        break;
    }
    return nullptr;
}

Copy copy_from(bool host, const Address &address, size_t bytes) {
    if (host)
        return {address.device, address.pinned, bytes, cudaMemcpyHostToDevice};
    return {address.pinned, address.device, bytes, cudaMemcpyDeviceToHost};
}

} // namespace

std::vector<Call> make_calls(const Program &program, const std::vector<Task> &tasks,
                             const Address *set) {
    std::vector<Call> calls;
    for (const Task &task : tasks) {
        const bool host = task.kind == Kind::host;
        const auto pointer = [&](Buffer b) { return host ? set[b].pinned : set[b].device; };
        Call call{kernel_of(task.kind), 0, {pointer(task.output)}, {}};
        call.value = host ? host_value(calls.size()) : kernel_value(program, calls.size(), 0);
        for (unsigned i = 0; i < input_count(task.kind); i++)
            call.pointers[i + 1] = pointer(task.inputs[i]);
        if (task.sends_output)
            call.copy = copy_from(host, set[task.output], program.words * sizeof(Word));
        calls.push_back(call);
    }
    return calls;
}

void run_host_call(void *call) {
    const Call &self = *static_cast<const Call *>(call);
    mix_page_on_host(self.value, self.pointers[0], self.pointers[1]);
}

} // namespace bench::launch
