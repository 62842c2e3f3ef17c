// What is measured: a way to run a program's epochs.
#ifndef BENCH_LAUNCH_SYSTEM_HPP
#define BENCH_LAUNCH_SYSTEM_HPP

#include "program.hpp"

#include <memory>
#include <optional>
#include <string>

namespace bench::launch {

// An entry in a table of buffers. Every system is given memory that is laid out alike.
struct Address {
    Word *device; // temporaries alternate between two buffers, for systems that have no allocator
    Word *pinned; // null unless a host task names the buffer; the result is then read from here
};

using Addresses = std::vector<Address>;

struct CacheCounts {
    std::uint64_t hits;
    std::uint64_t misses;
    std::uint64_t patched_nodes;
    std::string miss_reason;
    bool automatic; // the system ends its epochs where it likes, so they are not the program's
};

// Making a system sets up its context and data, and runs the program's primer to its end.
// Destroying it leaves the results in the memory it was given.
class System {
  public:
    System() = default;
    System(const System &) = delete;
    System &operator=(const System &) = delete;
    virtual ~System() = default;

    // Epochs are numbered from 0 and come in order.
    virtual void submit(unsigned epoch) = 0;
    virtual void wait() = 0;

    // For systems whose cache is checked.
    virtual std::optional<CacheCounts> cache_counts() { return std::nullopt; }
};

// The program and the addresses outlive the system.
using MakeSystem = std::unique_ptr<System>(const Program &, const Addresses &);

} // namespace bench::launch

#endif
